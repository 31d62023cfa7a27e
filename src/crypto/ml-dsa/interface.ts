import type { Awaitable, KeyHandle, Primitive } from '../../noise/primitives.ts'

/** The lengths of ML-DSA-65 (FIPS 204, table 2). */
export const ML_DSA_65 = { name: 'MLDSA65', seedLength: 32, publicKeyLength: 1952, signatureLength: 3309 } as const

/** An ML-DSA key pair. */
export interface MlDsaKeyPair extends KeyHandle {
  /** Signs with pure ML-DSA and an empty context string. */
  sign(message: Uint8Array): Awaitable<Uint8Array>
}

/** ML-DSA-65 (FIPS 204), named `MLDSA65`. */
export interface MlDsa extends Primitive {
  /** Makes the key pair of a 32-byte seed, as `ML-DSA.KeyGen_internal` does. It keeps no reference to `seed`, which is wiped afterwards. */
  importKeyPair(seed: Uint8Array): Awaitable<MlDsaKeyPair>

  /** Whether `signature` is the key's signature over `message`. Bad input gives `false`. */
  verify(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): Awaitable<boolean>
}
