import { ed25519 } from '@noble/curves/ed25519.js'
import { randomBytes } from '@noble/hashes/utils.js'
import { allocUnsafe } from 'uint8arrays/alloc'
import { hkdfFrom } from '../hkdf.ts'
import { DhHandle, KemHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce } from '../parameters.ts'
import { nobleHmac, recycling } from './noble-hmac.ts'
import type { Cipher, Dh, DhKeyPair, Hash, Kem, KemKeyPair } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, KemParameters, Verifier } from '../parameters.ts'
import type { chacha20poly1305 } from '@noble/ciphers/chacha.js'
import type { x25519 } from '@noble/curves/ed25519.js'
import type { CHash } from '@noble/hashes/utils.js'
import type { ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'

export type NobleKem = typeof mlKem768

export function nobleDh (parameters: DhParameters, curve: typeof x25519): Dh {
  const pair = (secretKey: Uint8Array): DhKeyPair => new DhHandle(curve.getPublicKey(secretKey), secretKey, curve.getSharedSecret)

  return {
    ...parameters,
    generateKeyPair: () => pair(randomBytes(parameters.secretKeyLength)),
    importKeyPair: secretKey => pair(copySecretKey(secretKey, parameters.secretKeyLength))
  }
}

export function nobleKem (parameters: KemParameters, kem: NobleKem): Kem {
  function pair (seed: Uint8Array): KemKeyPair {
    const { publicKey, secretKey } = kem.keygen(seed)
    seed.fill(0)

    return new KemHandle(publicKey, secretKey, (key, ciphertext) => kem.decapsulate(ciphertext, key))
  }

  return {
    ...parameters,
    generateKeyPair: () => pair(randomBytes(parameters.secretKeyLength)),
    importKeyPair: seed => pair(copySecretKey(seed, parameters.secretKeyLength)),
    encapsulate (publicKey) {
      const { cipherText, sharedSecret } = kem.encapsulate(publicKey)

      return { ciphertext: cipherText, sharedSecret }
    }
  }
}

export type NobleAead = (key: Uint8Array, nonce: Uint8Array, ad: Uint8Array) => ReturnType<typeof chacha20poly1305>

export function nobleCipher ({ name, littleEndian }: CipherParameters, aead: NobleAead, takesOutput: boolean): Cipher {
  return {
    name,
    encrypt (key, nonce, ad, plaintext, out) {
      const cipher = aead(key, encodeNonce(nonce, littleEndian), ad)

      return takesOutput ? cipher.encrypt(plaintext, out) : cipher.encrypt(plaintext)
    },
    decrypt (key, nonce, ad, ciphertext) {
      const cipher = aead(key, encodeNonce(nonce, littleEndian), ad)

      try {
        return takesOutput ? cipher.decrypt(ciphertext, allocUnsafe(ciphertext.length - 16)) : cipher.decrypt(ciphertext)
      } catch {
        return undefined
      }
    }
  }
}

export function nobleHash (name: string, hash: CHash): Hash {
  const { create } = recycling(hash)

  return {
    name,
    hashLength: hash.outputLen,
    hash: data => create().update(data).digest(),
    hkdf: hkdfFrom(nobleHmac(hash), hash.outputLen)
  }
}

export function nobleEd25519 (): Verifier {
  return {
    name: 'Ed25519',
    verify: (publicKey, message, signature) => ed25519.verify(signature, message, publicKey, { zip215: false })
  }
}
