import type { Protection } from './key-exchange.ts'
import type { Counter, CounterGroup, Metric, MetricGroup, Metrics } from '@libp2p/interface'

// The first five are the classical package's, and count every suite.
const COUNTERS = {
  handshakes: ['xxhandshake_successes', 'Noise handshakes that succeeded'],
  handshakeErrors: ['xxhandshake_error', 'Noise handshakes that failed'],
  encryptedPackets: ['encrypted_packets', 'Noise frames encrypted'],
  decryptedPackets: ['decrypted_packets', 'Noise frames decrypted'],
  decryptErrors: ['decrypt_errors', 'Noise frames that failed to decrypt'],
  truncatedPackets: ['truncated_packets', 'Noise frames that were cut short'],
  postQuantumHandshakes: ['post_quantum_handshake_successes', 'Post-quantum Noise handshakes that succeeded'],
  postQuantumHandshakeErrors: ['post_quantum_handshake_error', 'Post-quantum Noise handshakes that failed'],
  downgrades: ['security_protocol_downgrades', 'Handshakes that showed a downgrade'],
  policyUnsavedMarks: ['policy_unsaved_marks', 'Post-quantum peers that could not be marked']
}

export type Counters = Record<keyof typeof COUNTERS, Counter>

const registered = new WeakMap<Metrics, Counters>()

/** One set for a node, since some metrics backends drop a counter whose name is registered again. */
export function countersOf (metrics: Metrics | undefined): Counters | undefined {
  if (metrics == null) {
    return undefined
  }

  const counters = registered.get(metrics) ?? Object.fromEntries(
    Object.entries(COUNTERS).map(([key, [name, help]]) => [key, metrics.registerCounter(`libp2p_noise_${name}_total`, { help })])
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
    open: metrics.registerMetricGroup('libp2p_noise_connections', { label: 'encryption', help: 'Connections that are open' }),
    opened: metrics.registerCounterGroup('libp2p_noise_connections_opened_total', { label: 'encryption', help: 'Connections that opened' }),
    openByProtection: metrics.registerMetricGroup('libp2p_noise_connections_by_protection', { label: 'protection', help: 'Connections that are open' }),
    bytes: metrics.registerCounterGroup('libp2p_noise_application_bytes_total', { label: 'protection', help: 'Bytes sent and received on streams' })
  }

  // So that a post-quantum share reads as 0, and not as missing.
  groups.openByProtection.increment(NO_PROTECTION_YET)
  groups.bytes.increment(NO_PROTECTION_YET)

  return groups
}

export interface PolicyMetrics {
  refusals: CounterGroup
  dryRunRefusals: CounterGroup
  classicalPeers: Metric
}

export function registerPolicyMetrics (metrics: Metrics | undefined): PolicyMetrics | undefined {
  const label = 'reason'

  return metrics && {
    refusals: metrics.registerCounterGroup('libp2p_noise_policy_refusals_by_reason_total', { label, help: 'Connections refused by the post-quantum policy' }),
    dryRunRefusals: metrics.registerCounterGroup('libp2p_noise_policy_dry_run_refusals_total', { label, help: 'Connections that the policy would have refused' }),
    classicalPeers: metrics.registerMetric('libp2p_noise_classical_peers', { help: 'Peers with a classical or unverified connection that is open, or was their latest' })
  }
}
