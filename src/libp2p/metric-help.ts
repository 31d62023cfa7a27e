/** What Prometheus shows beside each metric, by its name without the prefix and `_total`. */
export const HELP: Partial<Record<string, string>> = {
  xxhandshake_successes: 'Noise handshakes that succeeded',
  xxhandshake_error: 'Noise handshakes that failed',
  encrypted_packets: 'Noise frames encrypted',
  decrypted_packets: 'Noise frames decrypted',
  decrypt_errors: 'Noise frames that failed to decrypt',
  truncated_packets: 'Noise frames that were cut short',
  post_quantum_handshake_successes: 'Post-quantum Noise handshakes that succeeded',
  post_quantum_handshake_error: 'Post-quantum Noise handshakes that failed',
  security_protocol_downgrades: 'Handshakes that showed a downgrade',
  connections: 'Connections that are open',
  connections_opened: 'Connections that opened',
  connections_by_protection: 'Connections that are open',
  application_bytes: 'Bytes sent and received on streams'
}
