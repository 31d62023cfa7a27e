import { HELP } from './metric-help.ts'
import type { Protection } from './key-exchange.ts'
import type { Counter, CounterGroup, MetricGroup, Metrics } from '@libp2p/interface'

// The first five have the same names as in `@libp2p/noise`, and count handshakes and packets of every suite.
const COUNTERS = [
  'xxhandshake_successes', 'xxhandshake_error', 'encrypted_packets', 'decrypted_packets', 'decrypt_errors',
  'truncated_packets', 'post_quantum_handshake_successes', 'post_quantum_handshake_error', 'security_protocol_downgrades'
] as const

export type Counters = Record<typeof COUNTERS[number], Counter>

const registered = new WeakMap<Metrics, Counters>()

/** A node's encrypters share these, since some metrics backends drop a counter whose name is registered again. */
export function countersOf (metrics: Metrics | undefined): Counters | undefined {
  if (metrics == null) {
    return undefined
  }

  const counters = registered.get(metrics) ?? Object.fromEntries(
    COUNTERS.map(name => [name, metrics.registerCounter(`libp2p_noise_${name}_total`, { help: HELP[name] })])
  ) as Counters

  registered.set(metrics, counters)

  return counters
}

// No label below holds a peer's id or address, since peers could then make series without limit.

export interface ConnectionMetrics {
  open: MetricGroup
  opened: CounterGroup
  openByProtection: MetricGroup
  bytes: CounterGroup
}

export const NO_PROTECTION_YET: Record<Protection, number> = { 'post-quantum': 0, classical: 0, unverified: 0 }

export function registerConnectionMetrics (metrics: Metrics | undefined): ConnectionMetrics | undefined {
  if (metrics == null) {
    return undefined
  }

  const groups = {
    open: metrics.registerMetricGroup('libp2p_noise_connections', { label: 'encryption', help: HELP.connections }),
    opened: metrics.registerCounterGroup('libp2p_noise_connections_opened_total', { label: 'encryption', help: HELP.connections_opened }),
    openByProtection: metrics.registerMetricGroup('libp2p_noise_connections_by_protection', { label: 'protection', help: HELP.connections_by_protection }),
    bytes: metrics.registerCounterGroup('libp2p_noise_application_bytes_total', { label: 'protection', help: HELP.application_bytes })
  }

  // Each series starts at 0, so that a dashboard shows a share of 0 and not missing data.
  groups.openByProtection.increment(NO_PROTECTION_YET)
  groups.bytes.increment(NO_PROTECTION_YET)

  return groups
}
