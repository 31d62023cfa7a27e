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
}

export function registerConnectionMetrics (metrics: Metrics | undefined): ConnectionMetrics | undefined {
  const label = 'encryption'

  return metrics && {
    open: metrics.registerMetricGroup('libp2p_noise_connections', { label, help: 'Connections that are open' }),
    opened: metrics.registerCounterGroup('libp2p_noise_connections_opened_total', { label, help: 'Connections that opened' })
  }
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
    classicalPeers: metrics.registerMetric('libp2p_noise_classical_peers', { help: 'Peers whose latest connection was classical' })
  }
}
