// Each test compares with a known answer for fixed inputs, and then runs what has
// no fixed answer. The answers are the first 16 bytes of the result, in hex.
import { equalBytes } from '@noble/curves/utils.js'
import { bytesToHex } from '@noble/hashes/utils.js'
import { EMPTY, inThisRealm } from '../noise/bytes.ts'
import type { Cipher, Dh, Hash, Kem, KemKeyPair } from '../noise/primitives.ts'

export function fixedBytes (length: number, first: number): Uint8Array {
  return new Uint8Array(length).map((_, i) => first + i)
}

export function testDh (answer: string) {
  return async (dh: Dh): Promise<boolean> => {
    const fixed = await dh.importKeyPair?.(fixedBytes(dh.publicKeyLength, 1))
    const fresh = await dh.generateKeyPair()

    return fixed != null &&
      startsWith(fixed.publicKey, answer) &&
      equalBytes(await fixed.dh(fresh.publicKey), await fresh.dh(fixed.publicKey))
  }
}

/** The answer is for a ciphertext that is rejected, which tells ML-KEM from Kyber. */
export function testKem (answer: string) {
  return async (kem: Kem): Promise<boolean> => {
    const fixed = await kem.importKeyPair?.(fixedBytes(64, 1))

    return fixed != null &&
      startsWith(fixed.publicKey, answer.slice(0, 32)) &&
      startsWith(await fixed.decapsulate(fixedBytes(kem.ciphertextLength, 2)), answer.slice(32)) &&
      await agrees(kem, fixed) &&
      agrees(kem, await kem.generateKeyPair())
  }
}

/** Whether `pair` recovers a secret that `kem` encapsulates to it. */
export async function agrees (kem: Kem, pair: KemKeyPair): Promise<boolean> {
  const { ciphertext, sharedSecret } = await kem.encapsulate(pair.publicKey)

  return equalBytes(inThisRealm(await pair.decapsulate(ciphertext)), inThisRealm(sharedSecret))
}

/** The answer is the tag. */
export function testCipher (answer: string) {
  return (cipher: Cipher): boolean => {
    const key = fixedBytes(32, 1)
    const ad = fixedBytes(32, 2)
    const plaintext = fixedBytes(100, 3)
    const nonce = 0xf102_0304_0506_0708n
    const out = fixedBytes(116, 3)
    const sealed = cipher.encrypt(key, nonce, ad, out.subarray(0, 100), out)
    const empty = cipher.encrypt(key, 0n, EMPTY, EMPTY, new Uint8Array(16))

    return startsWith(sealed.subarray(100), answer) &&
      equalBytes(cipher.decrypt(key, nonce, ad, sealed) ?? EMPTY, plaintext) &&
      cipher.decrypt(key, 0n, EMPTY, empty)?.length === 0 &&
      cipher.decrypt(key, 1n, EMPTY, empty) == null &&
      cipher.decrypt(key, nonce, EMPTY, sealed) == null
  }
}

/** The answer is the third HKDF output, which depends on everything before it. */
export function testHash (answer: string) {
  return (hash: Hash): boolean => startsWith(hash.hkdf(hash.hash(fixedBytes(200, 1)), EMPTY, 3)[2], answer)
}

function startsWith (bytes: Uint8Array, answer: string): boolean {
  return bytesToHex(bytes.subarray(0, 16)) === answer
}
