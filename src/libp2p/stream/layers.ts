// libp2p ends a connection by the streams beneath the encrypted one, and tells the encrypter only afterwards.
import { raceSignal } from 'race-signal'
import { endTurn } from '../../framing/end-of-turn.ts'
import type { AbortOptions, MessageStream } from '@libp2p/interface'

/** A stream beneath an encrypter, with what libp2p's classes have beyond the interface. */
export type Layer = MessageStream & {
  writeStatus?: string
  /** The connection beneath pnet's stream. */
  maConn?: Layer
  /** The muxer's stream beneath a relayed connection. */
  stream?: Layer
}

/** Is told that `layer` is about to close, which waits if this returns a promise. */
export type BeforeClose = (layer: Layer, options?: AbortOptions) => Promise<void> | undefined

/** Lets whatever has been accepted reach `raw`, its `transport` and each layer beneath that, before one of them ends. */
export function flushBeforeEnd (raw: Layer, transport: Layer, beforeClose: BeforeClose): void {
  const layers = new Set([raw])

  // A set is iterated in order, with what is added meanwhile.
  for (const layer of layers) {
    const above = [...layers].slice(0, -1)
    const beneath = layer.maConn ?? layer.stream

    layers.add(beneath?.send == null ? transport : beneath)
    delayClose(layer, above, beforeClose)
    endTurnBefore(layer, 'abort', 'onRemoteReset', 'onTransportClosed')
  }
}

/**
 * Makes every connection send what it has gathered before one of these methods runs. All must, since one may be relayed over
 * another.
 */
export function endTurnBefore (target: object, ...names: string[]): void {
  const methods = target as Record<string, ((...args: unknown[]) => unknown) | undefined>

  for (const name of names) {
    const method = methods[name]

    methods[name] &&= (...args) => {
      endTurn()

      return method?.apply(target, args)
    }
  }
}

function delayClose (layer: Layer, above: Layer[], beforeClose: BeforeClose): void {
  const { close } = layer

  layer.close = async options => {
    endTurn()

    const flushing = beforeClose(layer, options)

    // With nothing to wait for, the layer starts to close in this very call, as it does without us.
    if (flushing != null) {
      await flushing
    }

    try {
      // A layer's `close` waits only for its own queue, so the queues of the layers above are awaited here.
      for (const upper of above) {
        while (upper.writeBufferLength > 0 && upper.writeStatus !== 'closed') {
          await raceSignal(idleOrClosed(upper), options?.signal)
        }
      }
    } finally {
      // The layer closes even if the signal has fired, since the encrypter takes no more writes.
      await close.call(layer, options)
    }
  }
}

async function idleOrClosed (stream: MessageStream): Promise<unknown> {
  return new Promise(resolve => {
    stream.addEventListener('idle', resolve, { once: true })
    stream.addEventListener('close', resolve, { once: true })
  })
}
