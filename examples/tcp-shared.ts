// What the TCP client and server agree on.

export const HOST = '127.0.0.1'

/** Keeps this application's handshakes apart from any other that uses the same keys. */
export const PROLOGUE = new TextEncoder().encode('echo example 1')

export const PROTOCOLS = new Map([
  ['XXhfs', 'Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256'],
  ['pqXX', 'Noise_pqXX_MLKEM768_ChaChaPoly_SHA256'],
  ['XX', 'Noise_XX_25519_ChaChaPoly_SHA256']
])
