// Stands in for runtime.ts, since browsers have no TLS for libp2p.
export function tlsAtBest (): undefined {}

export const CLASSICAL_TLS_CURE = 'remove tls()'
