// Stands in for fallback.ts, since browsers have no TLS for libp2p.
import type * as fallback from './fallback.ts'

export const attachRedials: typeof fallback.attachRedials = () => undefined
export const withTlsFallback: typeof fallback.withTlsFallback = async (upgrader, negotiate) => negotiate(upgrader)
