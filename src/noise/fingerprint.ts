import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import { InvalidUsageError } from '../errors.ts'
import { concat, isBytes, utf8 } from './bytes.ts'
import { longKeyName } from './kem-names.ts'

const LABEL = 'noise-key-fingerprint'

/** 160 bits, so that a quantum search for a second key takes 2^80 steps. */
const LENGTH = 20

/**
 * A short name for a public key, which is safe to pin: 40 hex digits in lower case.
 * For a static key, `algorithm` is `suite.keyAlgorithm.name`.
 */
export function fingerprint (algorithm: string, publicKey: Uint8Array): string {
  // A zero byte ends the name, so the name can't have one.
  if (typeof algorithm !== 'string' || !/^[!-~]+$/.test(algorithm) || !isBytes(publicKey)) {
    throw new InvalidUsageError('fingerprint takes the name of an algorithm, such as suite.keyAlgorithm.name, and the bytes of a public key')
  }

  const digest = sha256(concat(utf8(`${LABEL}\0${longKeyName(algorithm)}\0`), publicKey))

  return bytesToHex(digest.subarray(0, LENGTH))
}
