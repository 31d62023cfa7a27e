import type { KeyExchange } from '../libp2p/key-exchange.ts'
import type { MessageStream, PeerId } from '@libp2p/interface'

/** What a completed handshake showed. */
export interface Handshake {
  protocol: string
  peerId: PeerId

  /** The attempt's, and so `undefined` if it could not be read. */
  keyExchange: KeyExchange | undefined
  muxers: string[]

  /** The peer's signed list of security protocols, if it sent a transcript binding. */
  signedProtocols: string[] | undefined
  milliseconds: number

  /** Whether the peer went on to send something under the new keys. */
  confirmed: boolean
}

/** Runs one protocol's handshake on a connection that has accepted it. If `signal` ends it, the error is an `AbortError`. */
export type Handshaker = (connection: MessageStream, signal: AbortSignal) => Promise<Handshake>
