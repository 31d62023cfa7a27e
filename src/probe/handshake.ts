import type { KeyExchange } from '../libp2p/key-exchange.ts'
import type { MessageStream, PeerId, PrivateKey } from '@libp2p/interface'

/** What a completed handshake showed. */
export interface Handshake {
  protocol: string
  peerId: PeerId

  /** The attempt's, and so `undefined` if it could not be read. */
  keyExchange: KeyExchange | undefined

  /** Of the ML-DSA key that the peer proved, if it proved one. */
  fingerprint?: string
  muxers: string[]

  /** The peer's signed list of security protocols, if it sent a transcript binding. */
  signedProtocols: string[] | undefined
  milliseconds: number

  /** Whether the peer went on to send something under the new keys. */
  confirmed: boolean
}

export interface HandshakeOptions {
  privateKey: PrivateKey

  /** If it ends the handshake, the error is an `AbortError`. */
  signal: AbortSignal

  /** Takes the encrypted stream, in place of the check that the peer has the same keys. */
  use?(stream: MessageStream): Promise<void>

  /** Whether TLS gives up with a `ClassicalGroupError` at a classical group, before it has named the probe. */
  postQuantumOnly?: boolean
}

/** Runs one protocol's handshake on a connection that has accepted it. */
export type Handshaker = (connection: MessageStream, options: HandshakeOptions) => Promise<Handshake>

/** The peer itself ended a handshake. Silence, and bytes that make no sense, are no refusal. */
export class RefusalError extends Error {
  /** Set if the peer had named itself by then. */
  handshake: Handshake | undefined

  /** Set if TLS had agreed on a post-quantum group by then, so that the key exchange was not what the peer refused. */
  wasPostQuantum = false
}

export class ClassicalGroupError extends Error {}
