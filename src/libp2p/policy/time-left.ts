import type { Attempt } from '../attempt.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

/** Where libp2p keeps its private limits. Early releases of version 3 have none for a single address. */
export interface TimeLimits {
  upgrader: { inboundUpgradeTimeout?: number }
  connectionManager?: { dialQueue?: { dialTimeout?: number, addressDialTimeout?: number } }
}

const DEFAULT_LIMIT_MS = 10_000

/** How much longer libp2p would have let this upgrade take. Its own signal can't tell us, since that stops once the connection is open. */
export function timeLeft ({ direction, transport }: Attempt, { upgrader, connectionManager }: TimeLimits): number {
  const { dialTimeout = DEFAULT_LIMIT_MS, addressDialTimeout = dialTimeout } = connectionManager?.dialQueue ?? {}
  const limit = direction === 'outbound' ? Math.min(dialTimeout, addressDialTimeout) : upgrader.inboundUpgradeTimeout ?? DEFAULT_LIMIT_MS
  const openedAt = (transport as MultiaddrConnection | undefined)?.timeline.open ?? Date.now()

  return Math.max(0, openedAt + limit - Date.now())
}
