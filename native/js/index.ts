import { cipher } from './cipher.ts'
import { hash } from './hash.ts'
import { dh, kem } from './key-exchange.ts'
import { mlDsa } from './ml-dsa.ts'
import { verifier } from './verifier.ts'

/**
 * X25519, ML-KEM-768, ChaCha20-Poly1305, SHA-256, Ed25519 verification and ML-DSA-65 from AWS-LC, as libp2p-noise-hfs takes them.
 *
 * @example
 *
 * ```ts
 * const connectionEncrypters = [noiseHFS({ crypto: native }), noise({ crypto: native })]
 * const suite = await suiteFromName('Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256', native)
 * ```
 */
export const native = Object.freeze({ dh, kem, cipher, hash, verifier, mlDsa })
