// Stands in for noble-modules.ts, with static imports.
import { chacha20poly1305 } from '@noble/ciphers/chacha.js'
import { ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'
import type { NobleAead, NobleKem } from './parameters.ts'

export function importMlKem768 (): NobleKem {
  return mlKem768
}

export function importChaChaPoly (): NobleAead {
  return chacha20poly1305
}
