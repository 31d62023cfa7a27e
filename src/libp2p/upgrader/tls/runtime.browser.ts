// Stands in for runtime.ts, since browsers have no TLS for libp2p.
export function tlsOffersPostQuantum (): boolean {
  return false
}

export const CLASSICAL_TLS_CURE = 'remove tls()'
