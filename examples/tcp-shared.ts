// What the TCP client and server agree on.

export const HOST = '127.0.0.1'

/** Keeps this application's handshakes apart from any other that uses the same keys. */
export const PROLOGUE = new TextEncoder().encode('echo example 1')

/** Both authenticate post-quantum. XXhfs would authenticate only classically, even with a pinned key. */
export const PROTOCOLS = new Map([
  ['hybridXX', 'Noise_hybridXX_25519+MLKEM768_ChaChaPoly_SHA256'],
  ['hybridIK', 'Noise_hybridIK_25519+MLKEM768_ChaChaPoly_SHA256']
])
