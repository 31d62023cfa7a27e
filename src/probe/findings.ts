import { protectionOf } from '../libp2p/key-exchange.ts'
import type { Handshake, RefusalError } from './handshake.ts'

/** What one listener did. */
export interface Findings {
  accepted: string[]
  declined: string[]

  /** Those that it answered by hanging up, which is some listeners' way to decline. */
  hungUpOn: string[]

  /** In the order of the proposals, as are the failures. */
  handshakes: Handshake[]

  /** The standard protocols that it accepted and then did not complete. */
  failures: Failure[]

  /** Why its best protocol failed. A dialer doesn't try another after that, so no other handshake can make up for it. */
  fault?: string

  /** The accepted protocols that got no handshake, because of the `fault`. */
  untried: string[]

  /** Set if it accepts TLS and the probe can't check that in full. */
  tlsLimit?: string

  /** Why some protocols were never answered for. */
  interruption?: string

  /** Set if `--strict` went on to offer it classical connections. */
  strict?: StrictFindings

  /** What the user should know of the way to it. */
  note?: string
}

export interface Failure {
  protocol: string
  reason: string

  /** Set if the peer itself ended the handshake. */
  refusal: RefusalError | undefined
}

/** How it met classical connections. */
export interface StrictFindings {
  refused: string[]
  admitted: string[]

  /** Why there may be more that it admits. */
  doubts: string[]
}

export function noFindings (interruption?: string): Findings {
  return { accepted: [], declined: [], hungUpOn: [], handshakes: [], failures: [], untried: [], interruption }
}

/** The completed handshakes, and those that the peer refused after it had named itself. */
export function everyHandshake ({ handshakes, failures }: Findings): Handshake[] {
  return [...handshakes, ...failures.flatMap(({ refusal }) => refusal?.handshake ?? [])]
}

export function isPostQuantum ({ keyExchange }: Handshake): boolean {
  return protectionOf(keyExchange) === 'post-quantum'
}

export function isClassical ({ keyExchange }: Handshake): boolean {
  return protectionOf(keyExchange) === 'classical'
}
