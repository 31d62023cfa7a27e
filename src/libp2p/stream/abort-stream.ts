import type { MessageStream } from '@libp2p/interface'

/** Aborts a stream for good, and never throws, since it runs while another failure is reported. */
export function abortStream (stream: MessageStream, err: Error): void {
  try {
    // @libp2p/websockets resets with the close code 1006, which no WebSocket accepts, so its abort leaves the socket open.
    (stream as { websocket?: { close(): void } }).websocket?.close()
    stream.abort(err)
  } catch {
    // The first failure is the one to report.
  }
}
