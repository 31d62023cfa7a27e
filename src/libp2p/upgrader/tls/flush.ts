// libp2p closes the transport and not the encrypted stream, so @libp2p/tls loses the writes that its socket still holds.
// Our dial order moves connections from Noise to TLS, and they must lose nothing by that.
import { raceSignal } from 'race-signal'
import { flushBeforeEnd } from '../../stream/layers.ts'
import type { MessageStream } from '@libp2p/interface'

/** What we use of Node's `TLSSocket`. */
interface Socket {
  writable: boolean
  writableLength: number
  write(data: Uint8Array, onWritten: () => void): void
}

/** Makes the transport's `close` wait until TLS has handed it all that `secured` accepted. */
export function flushBeforeClose (raw: MessageStream, transport: MessageStream, secured: MessageStream & { socket?: Socket }): void {
  const { socket } = secured
  const isHolding = (): boolean => socket?.writable === true && socket.writableLength + secured.writeBufferLength > 0

  async function flush (signal: AbortSignal | undefined): Promise<void> {
    // An empty write is called back after those before it, or when the socket is destroyed.
    while (isHolding()) {
      await raceSignal(new Promise<void>(resolve => { socket?.write(new Uint8Array(), resolve) }), signal)
    }
  }

  flushBeforeEnd(raw, transport, (_layer, options) => isHolding() ? flush(options?.signal) : undefined)
}
