// NOISE_HFS_SPEC.md, section 11, "The key".
import { hkdf } from '@noble/hashes/hkdf.js'
import { sha256 } from '@noble/hashes/sha2.js'
import { ML_DSA_65 } from '../crypto/ml-dsa/interface.ts'
import { utf8 } from '../noise/bytes.ts'
import { fingerprint } from '../noise/fingerprint.ts'
import type { MlDsa, MlDsaKeyPair } from '../crypto/ml-dsa/interface.ts'

const LABEL = utf8('noise-libp2p-ml-dsa-65-key')

export async function deriveKeyPair (mlDsa: MlDsa, secret: Uint8Array): Promise<MlDsaKeyPair> {
  const xi = hkdf(sha256, secret, undefined, LABEL, ML_DSA_65.seedLength)

  try {
    return await mlDsa.importKeyPair(xi)
  } finally {
    xi.fill(0)
  }
}

export function fingerprintOfKey (publicKey: Uint8Array): string {
  return fingerprint(ML_DSA_65.name, publicKey)
}
