import { X25519, X25519_MLKEM768 } from '../../key-exchange.ts'
import type { KeyExchange } from '../../key-exchange.ts'

export function tlsAtBest (): KeyExchange {
  return tlsOffersPostQuantum() ? X25519_MLKEM768 : X25519
}

/**
 * Whether this runtime's TLS offers a post-quantum group. That decides the dial order and the warnings,
 * and never the verdict on a connection.
 */
export function tlsOffersPostQuantum (): boolean {
  try {
    const { DEFAULT_ECDH_CURVE: groups, createSecureContext } = globalThis.process.getBuiltinModule('node:tls')

    // It throws before OpenSSL 3.5. The empty `ca` saves loading the root certificates.
    createSecureContext({ ecdhCurve: 'X25519MLKEM768', ca: [] })

    // @libp2p/tls has no option for the groups, so it gets the process's. A group after a minus is left out.
    const added = groups.split(/[:/]/).filter(group => !group.startsWith('-'))
    const hasDefaults = added.some(group => /^(auto|DEFAULT)$/.test(group)) && !/-X25519MLKEM768/i.test(groups)

    return hasDefaults || added.some(group => /MLKEM/i.test(group))
  } catch {
    return false
  }
}

/** What to tell a user whose TLS is classical. */
export const CLASSICAL_TLS_CURE = 'let TLS offer X25519MLKEM768, as Node does with OpenSSL 3.5 unless tls.DEFAULT_ECDH_CURVE leaves it out'
