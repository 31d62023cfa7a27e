import { raceSignal } from 'race-signal'
import { attemptOfConnection } from '../../attempt.ts'
import { withDeadline } from '../../deadline.ts'
import { endTurnBefore } from '../../stream/layers.ts'
import type { NodeSecurity } from '../../node-security.ts'
import type { AbortOptions, MessageStream, MultiaddrConnection, Startable, Stream } from '@libp2p/interface'

/** As long as a native WebRTC stream waits to hear that its last bytes have arrived. */
const LINGER_MS = 10_000

/** libp2p's default for closing a connection. */
const STOP_MS = 1000

/** libp2p's `close` marks a connection as closing, and then has the transport do it with this. */
type Outer = MultiaddrConnection & { sendClose(options?: AbortOptions): Promise<void> }

export interface Layers {
  /** The transport's connection, which is the one that libp2p closes and watches. */
  outer: MultiaddrConnection

  /** The stream of it that carries the tunnel. */
  stream: Stream

  /** The decrypted tunnel, beneath the node's muxer. */
  inner: MessageStream

  /** Whether the stream's `close` waits until the peer has all of it. WebRTC's does. */
  isAcknowledged: boolean
}

/** Makes the end of either layer end the other. Closing the outer one drops what is in flight, so the stream is closed first. */
export function endTogether ({ outer, stream, inner, isAcknowledged }: Layers): void {
  const { close, sendClose } = outer as Outer
  const outerClosed = whenClosed(outer)
  const streamClosed = whenClosed(stream)

  async function closeStream (signal: AbortSignal): Promise<void> {
    // The end that answers a close can't tell when its last bytes have arrived, but the other end can.
    const peerClosesOuter = !isAcknowledged && stream.remoteWriteStatus === 'closed'

    // The muxer has closed, but still acknowledges what it reads. If that threw, it would abort us.
    inner.send = () => true
    stream.close({ signal }).catch(() => {})

    await (peerClosesOuter ? outerClosed : streamClosed)
  }

  function onStreamEnd (error?: Error): void {
    if (error == null) {
      void outer.close()
    } else {
      outer.abort(error)
    }
  }

  (outer as Outer).sendClose = async () => {
    await withDeadline(LINGER_MS, closeStream)
    await sendClose.call(outer)
  }

  // When the caller's time is up the delivery goes on, as it does on a TCP socket. A rejection would make libp2p abort it.
  outer.close = async options => {
    const closing = close.call(outer).catch(err => { outer.abort(err) })

    await raceSignal(closing, options?.signal).catch(() => {})
  }

  endTurnBefore(outer, 'abort')
  stream.addEventListener('remoteCloseWrite', () => { onStreamEnd() })
  void streamClosed.then(onStreamEnd)

  if (stream.remoteWriteStatus === 'closed') {
    onStreamEnd()
  }
}

/** A WebRTC Direct listener that stops drops what is in flight. libp2p closes the connections meanwhile, and the tunnels get its time for that. */
export function closeBeforeStop ({ connections }: NodeSecurity, transportManager: Startable): void {
  const { stop } = transportManager

  transportManager.stop = async () => {
    const tunnels = [...connections.open].filter(connection => attemptOfConnection(connection).tunnelProtocols != null)

    if (tunnels.length > 0) {
      await withDeadline(STOP_MS, async () => Promise.all(tunnels.map(whenClosed))).catch(() => {})
    }

    await stop.call(transportManager)
  }
}

/** Resolves to the error, if there was one. */
export async function whenClosed (stream: Pick<MessageStream, 'timeline' | 'addEventListener'>): Promise<Error | undefined> {
  if (stream.timeline.close == null) {
    return new Promise(resolve => { stream.addEventListener('close', ({ error }) => { resolve(error) }) })
  }
}
