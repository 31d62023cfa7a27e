import type { RefusalReason } from './interface.ts'
import type { Counter, CounterGroup, Metric, Metrics } from '@libp2p/interface'

export interface PolicyMetrics {
  refusals: CounterGroup
  dryRunRefusals: CounterGroup
  unsavedMarks: Counter
  classicalPeers: Metric
}

// A series that first appears at 1 shows no increase, so each starts at 0.
const NO_REFUSALS: Record<RefusalReason, 0> = {
  'always-required': 0, 'known-peer': 0, 'required-of-peer': 0, 'pin-mismatch': 0, 'not-pinned': 0, undecided: 0, 'marks-unreadable': 0
}

export function registerPolicyMetrics (metrics: Metrics | undefined): PolicyMetrics | undefined {
  const label = 'reason'
  const registered = metrics && {
    refusals: metrics.registerCounterGroup('libp2p_noise_policy_refusals_by_reason_total', { label, help: 'Connections refused by the post-quantum policy' }),
    dryRunRefusals: metrics.registerCounterGroup('libp2p_noise_policy_dry_run_refusals_total', { label, help: 'Connections that the policy would have refused' }),
    unsavedMarks: metrics.registerCounter('libp2p_noise_policy_unsaved_marks_total', { help: 'Post-quantum peers that could not be marked' }),
    classicalPeers: metrics.registerMetric('libp2p_noise_classical_peers', { help: 'Peers with a classical or unverified connection that is open, or was their latest' })
  }

  registered?.refusals.increment(NO_REFUSALS)
  registered?.dryRunRefusals.increment(NO_REFUSALS)

  return registered
}
