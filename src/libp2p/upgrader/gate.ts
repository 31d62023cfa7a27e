import type { ConnectionAttempt } from '../policy/interface.ts'
import type { MessageStream, MultiaddrConnection, PeerId } from '@libp2p/interface'

/** A connection that is being set up, as the upgrader has it. */
export interface Attempt extends ConnectionAttempt {
  stream: MessageStream

  /** Who the address names or, once `verified`, who the handshake proved. */
  peerId: PeerId | undefined
  verified: boolean
  signal: AbortSignal | undefined
}

/** What stands before the muxer of every connection. */
export interface Gate {
  /** Rejects to refuse. It is asked before the handshake and after it, and within it if that first names the peer. */
  admit(attempt: Attempt): Promise<void>

  /** Whether `admit` is sure to refuse. It doesn't wait for an answer that needs I/O, and reports nothing. */
  wouldRefuse(attempt: Attempt): Promise<boolean>

  /** Whether the peer has connected post-quantum before. */
  knows(peerId: PeerId | undefined): boolean
}

/** libp2p hands an upgrade's options on to the encrypter, but a protector's stream need not have the address. */
export const REMOTE_ADDR = Symbol('remoteAddr')

export type AttemptOptions = { signal?: AbortSignal, remotePeer?: PeerId, [REMOTE_ADDR]?: Attempt['remoteAddr'] }

export function attemptOf (stream: MessageStream, protocol: string, direction: Attempt['direction'], options: AttemptOptions): Attempt {
  const remoteAddr = options[REMOTE_ADDR] ?? (stream as MultiaddrConnection).remoteAddr

  return { stream, protocol, direction, remoteAddr, peerId: options.remotePeer, verified: false, signal: options.signal }
}
