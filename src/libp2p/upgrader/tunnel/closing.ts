import { raceSignal } from 'race-signal'
import { endTurnBefore } from '../../stream/layers.ts'
import { discard } from './native-streams.ts'
import type { NativeStreams } from './native-streams.ts'
import type { NodeSecurity } from '../../node-security.ts'
import type { FrameConsumer } from '../../stream/raw-frame-source.ts'
import type { AbortOptions, MessageStream, MultiaddrConnection, Startable, Stream } from '@libp2p/interface'

export const WEBRTC_MUXER = '/webrtc'

/** How long a closed tunnel goes on delivering. A native WebRTC stream waits equally long for its last bytes. */
const LINGER_MS = 10_000

/** libp2p's default for closing a connection. */
const CLOSE_MS = 1000

/** How long `stop()` waits for tunnels. A peer that is gone uses up all of it, and a container is killed after 10 seconds. */
const STOP_MS = 3000

/** libp2p's `close` and `abort` change a connection's status, and have the transport do the rest with these. */
interface Outer extends MultiaddrConnection {
  sendClose(options?: AbortOptions): Promise<void>
  sendReset(): void
  writeStatus: string
}

export interface Layers {
  /** The transport's connection, which is the one that libp2p closes and watches. */
  outer: MultiaddrConnection

  /** The transport's streams, and the one of them that carries the tunnel. */
  native: NativeStreams
  stream: Stream

  /** The decrypted tunnel, beneath the node's muxer. */
  inner: MessageStream & Pick<FrameConsumer, 'onRawEvent'>
}

/**
 * Ties the tunnel to the transport's connection, so that each ends when the other does. It resolves when both have ended.
 *
 * Ending the transport's connection drops the bytes in flight, so the tunnel's stream is closed first. An abort is treated
 * alike, because libp2p aborts a connection that is slow to close. The delivery then goes on without libp2p's knowledge.
 */
export async function endTogether ({ outer: connection, native, stream, inner }: Layers): Promise<void> {
  const outer = connection as Outer
  const { sendClose } = outer
  const { muxer } = native
  const allRead = Promise.withResolvers<void>()
  let lingering: Promise<void> | undefined

  async function closeStream (signal: AbortSignal): Promise<void> {
    // The node's muxer has closed, but it still reads. It would acknowledge data, and it would abort at a late pong, so both
    // are ignored. It also gets no drain event, because a waiting write would then count as sent.
    inner.send = inner.abort = inner.onRawEvent = () => false

    // The transport's muxer may write to its connection.
    outer.writeStatus = 'writable'

    async function close (each: Stream): Promise<void> {
      each.close({ signal }).catch(() => {})
      await whenClosed(each)
    }

    const wasOpen = stream.status === 'open'
    const endings = [close(stream)]

    // Only WebRTC acknowledges the end of a stream. On other transports we open an empty stream, and the peer resets it once
    // it has read everything.
    if (muxer.protocol !== WEBRTC_MUXER && wasOpen) {
      // After an abort, the muxer may refuse to open it.
      endings.push(native.open().then(close, () => {}))
    }

    await raceSignal(Promise.all(endings), signal)
  }

  /** Takes the streams off the muxer's list. Otherwise the muxer would end them when libp2p announces the close. */
  function hideStreams (): void {
    muxer.streams.length = 0
  }

  async function linger (): Promise<void> {
    lingering ??= closeStream(AbortSignal.timeout(LINGER_MS))
      .catch(err => { stream.abort(err) })
      .then(async () => sendClose.call(outer))
      .catch(() => {})

    return lingering
  }

  function onStreamEnd (error?: Error): void {
    allRead.resolve()

    if (error == null) {
      outer.close().catch(() => {})
    } else {
      outer.abort(error)
    }
  }

  outer.sendClose = async options => {
    await raceSignal(linger(), options?.signal ?? AbortSignal.timeout(CLOSE_MS)).catch(hideStreams)
  }

  outer.sendReset = () => {
    // No muxer listens if a gater has refused the peer. Nothing then needs to be delivered.
    if (inner.listenerCount('message') === 0) {
      discard(stream)
    }

    void linger()
    hideStreams()
  }

  // The only other stream that the peer may open is the empty one of `closeStream`. A byte on it therefore resets it.
  native.onStream = other => {
    other.maxReadBufferLength = 0
    void allRead.promise.then(() => { discard(other) })
  }

  endTurnBefore(outer, 'abort')
  stream.addEventListener('remoteCloseWrite', () => { onStreamEnd() })
  void whenClosed(stream).then(onStreamEnd)

  if (stream.remoteWriteStatus === 'closed') {
    onStreamEnd()
  }

  await whenClosed(outer)

  // The application's streams don't wait for the delivery, and nothing that the peer sends meanwhile reaches them.
  inner.safeDispatchEvent('close')
  inner.dispatchEvent = () => true
  await lingering
}

/** Delays the transports' stop until the tunnels have ended. A WebRTC listener would otherwise close their connections at once. */
export function waitBeforeStop (node: NodeSecurity, transportManager: Startable, endings: Set<Promise<void>>): void {
  const { stop } = transportManager

  transportManager.stop = async () => {
    if (endings.size > 0) {
      node.isStopping = true
      await raceSignal(Promise.all(endings), AbortSignal.timeout(STOP_MS)).catch(() => {})
      node.isStopping = false
    }

    await stop.call(transportManager)
  }
}

/** Resolves to the error, if there was one. */
export async function whenClosed (stream: MessageStream): Promise<Error | undefined> {
  if (stream.timeline.close == null) {
    return new Promise(resolve => { stream.addEventListener('close', ({ error }) => { resolve(error) }) })
  }
}
