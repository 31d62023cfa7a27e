import { sha256 } from '@noble/hashes/sha2.js'
import { bytesToHex, hexToBytes } from '@noble/hashes/utils.js'
import { fixedBytes } from '../self-tests.ts'
import { COUNTS_OFFSET, HINTS_OFFSET } from './hints.ts'
import { ML_DSA_65 } from './interface.ts'
import type { MlDsa } from './interface.ts'

/** A digest of the whole key. Its first 32 bytes are only a hash of the seed, and wouldn't test the arithmetic. */
const PUBLIC_KEY_SHA256 = 'e933697f7a3d671b8c294452465230d4d433d337afd25b99dba884175541a855'

/**
 * A hedged signature has no known answer. So `verify` is held to a signature that is known to
 * be good, and `sign` is held to `verify`. The two can't pass by being wrong in the same way.
 */
export async function selfTest (mlDsa: MlDsa): Promise<boolean> {
  const message = fixedBytes(56, 2)
  const otherMessage = fixedBytes(56, 3)
  const known = knownSignature()
  const pair = await mlDsa.importKeyPair(fixedBytes(ML_DSA_65.seedLength, 1))

  try {
    return bytesToHex(sha256(pair.publicKey)) === PUBLIC_KEY_SHA256 &&
      await mlDsa.verify(pair.publicKey, message, await pair.sign(message)) === true &&
      await mlDsa.verify(known.publicKey, message, known.signature) === true &&
      await mlDsa.verify(known.publicKey, otherMessage, known.signature) === false
  } finally {
    pair.destroy()
  }
}

/**
 * A signature over `fixedBytes(56, 2)` that is short to write down. FIPS 204's signing made it with the secret
 * vectors s1 = s2 = 0, so the response z is the signer's own mask, for which one repeated byte was chosen.
 * The key's t1 is 31 and then zeros, which is as much as hints can make up for. A verifier still needs every
 * step to accept it: the context prefix, the matrix, the challenge and the hints.
 */
export function knownSignature (): { publicKey: Uint8Array, signature: Uint8Array } {
  const commitmentHash = hexToBytes('07eaec9321fbc1edd0269709fc42bb03007a26aa8505b16cc63e112afc27b5a3501c4fe162e672c288f2aaee95421f04')
  const hints = hexToBytes('0016252c2e3235364d5a5b62666f81a0c4c6d9dcfb')
  const publicKey = new Uint8Array(ML_DSA_65.publicKeyLength)
  const signature = new Uint8Array(ML_DSA_65.signatureLength)

  publicKey.set(fixedBytes(32, 1))
  publicKey[32] = 31

  signature.set(commitmentHash)
  signature.fill(0x5a, commitmentHash.length, HINTS_OFFSET)
  signature.set(hints, HINTS_OFFSET)
  signature.fill(hints.length, COUNTS_OFFSET)

  return { publicKey, signature }
}
