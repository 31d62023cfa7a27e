import type { Counter, Metrics } from '@libp2p/interface'

// The first five are the classical package's, and count every suite.
const COUNTERS = {
  handshakes: ['xxhandshake_successes', 'Noise handshakes that succeeded'],
  handshakeErrors: ['xxhandshake_error', 'Noise handshakes that failed'],
  encryptedPackets: ['encrypted_packets', 'Noise frames encrypted'],
  decryptedPackets: ['decrypted_packets', 'Noise frames decrypted'],
  decryptErrors: ['decrypt_errors', 'Noise frames that failed to decrypt'],
  postQuantumHandshakes: ['post_quantum_handshake_successes', 'Post-quantum Noise handshakes that succeeded'],
  postQuantumHandshakeErrors: ['post_quantum_handshake_error', 'Post-quantum Noise handshakes that failed'],
  downgrades: ['security_protocol_downgrades', 'Handshakes whose signed lists showed a downgrade'],
  policyRefusals: ['policy_refusals', 'Connections refused by the post-quantum policy'],
  policyUnsavedMarks: ['policy_unsaved_marks', 'Post-quantum peers that could not be marked in the datastore']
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
