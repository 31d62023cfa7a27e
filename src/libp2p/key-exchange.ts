import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL } from './protocols.ts'
import type { SuiteParts } from '../noise/layout.ts'

/** How a connection's keys were agreed. Every verdict on a connection follows from this. */
export interface KeyExchange {
  /** As TLS names its groups, such as `X25519MLKEM768`. */
  readonly name: string
  readonly postQuantum: boolean
}

/** A connection is `unverified` if its key exchange was not seen. */
export type Protection = 'post-quantum' | 'classical' | 'unverified'

export const X25519: KeyExchange = { name: 'X25519', postQuantum: false }
export const X25519_MLKEM768: KeyExchange = { name: 'X25519MLKEM768', postQuantum: true }

/** A standard Noise id fixes the suite, whichever package runs it: both ends hash the suite's name into their keys. */
export const STANDARD_KEY_EXCHANGES = new Map([
  [CLASSICAL_PROTOCOL, X25519],
  [HYBRID_PROTOCOL, X25519_MLKEM768],
  [IDENTITY_BOUND_PROTOCOL, X25519_MLKEM768]
])

export function keyExchangeOf ({ dh, kem }: SuiteParts): KeyExchange {
  // Noise calls X25519 and X448 by their numbers alone.
  const curve = dh?.name.replace(/^(?=\d)/, 'X')

  return { name: `${curve ?? ''}${kem?.name ?? ''}`, postQuantum: kem != null }
}

export function protectionOf (keyExchange: KeyExchange | undefined): Protection {
  if (keyExchange == null) {
    return 'unverified'
  }

  return keyExchange.postQuantum ? 'post-quantum' : 'classical'
}
