// The noble packages, in plain JavaScript. Each algorithm brings its own noble module, so a bundle has only those that it uses.
import { ed25519 } from '@noble/curves/ed25519.js'
import { randomBytes } from '@noble/hashes/utils.js'
import { inThisRealm } from '../../noise/bytes.ts'
import { hkdfFrom, nobleHmac } from '../hkdf.ts'
import { DhHandle, KemHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce, shapeOf } from '../parameters.ts'
import { rethrowUnlessBadTag } from './provider.ts'
import type { Provider } from './provider.ts'
import type { Cipher, Dh, DhKeyPair, Hash, Kem, KemKeyPair } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, HashParameters, KemParameters, NobleAead, NobleKem, Verifier } from '../parameters.ts'

export const noble: Provider<'noble'> = {
  name: 'noble',
  dh: algorithm => [nobleDh(algorithm)],
  kem: async algorithm => [nobleKem(algorithm, await algorithm.noble())],
  cipher: async algorithm => [nobleCipher(algorithm, await algorithm.noble())],
  hash: algorithm => [nobleHash(algorithm)],
  verifier: () => [nobleEd25519]
}

function nobleDh (algorithm: DhParameters): Dh {
  const { noble: curve, secretKeyLength } = algorithm
  const pair = (secretKey: Uint8Array): DhKeyPair => new DhHandle(curve.getPublicKey(secretKey), secretKey, curve.getSharedSecret)

  return {
    ...shapeOf(algorithm),
    generateKeyPair: () => pair(randomBytes(secretKeyLength)),
    importKeyPair: secretKey => pair(copySecretKey(secretKey, secretKeyLength))
  }
}

function nobleKem (algorithm: KemParameters, kem: NobleKem): Kem {
  function pair (seed: Uint8Array): KemKeyPair {
    const { publicKey, secretKey } = kem.keygen(seed)
    seed.fill(0)

    return new KemHandle(publicKey, secretKey, (key, ciphertext) => kem.decapsulate(ciphertext, key))
  }

  return {
    ...shapeOf(algorithm),
    generateKeyPair: () => pair(randomBytes(algorithm.secretKeyLength)),
    importKeyPair: seed => pair(copySecretKey(seed, algorithm.secretKeyLength)),
    encapsulate (publicKey) {
      const { cipherText, sharedSecret } = kem.encapsulate(inThisRealm(publicKey))

      return { ciphertext: cipherText, sharedSecret }
    }
  }
}

function nobleCipher ({ name, littleEndian }: CipherParameters, aead: NobleAead): Cipher {
  // noble's ChaChaPoly can write to a given array, and its AES-GCM can't.
  const writesInPlace = name === 'ChaChaPoly'
  const keyed = (key: Uint8Array, nonce: bigint, ad: Uint8Array): ReturnType<NobleAead> =>
    aead(inThisRealm(key), encodeNonce(nonce, littleEndian), inThisRealm(ad))

  return {
    name,
    encrypt (key, nonce, ad, plaintext, out) {
      const ciphertext = keyed(key, nonce, ad).encrypt(inThisRealm(plaintext), writesInPlace ? inThisRealm(out) : undefined)

      return writesInPlace ? out : ciphertext
    },
    decrypt (key, nonce, ad, ciphertext) {
      try {
        return ciphertext.length < 16 ? undefined : keyed(key, nonce, ad).decrypt(inThisRealm(ciphertext))
      } catch (err) {
        return rethrowUnlessBadTag(err, /invalid tag/)
      }
    }
  }
}

function nobleHash ({ name, noble: hash }: HashParameters): Hash {
  return {
    name,
    hashLength: hash.outputLen,
    hash: data => hash(inThisRealm(data)),
    hkdf: hkdfFrom(nobleHmac(hash), hash.outputLen)
  }
}

export const nobleEd25519: Verifier = {
  name: 'Ed25519',
  verify: (publicKey, message, signature) => ed25519.verify(signature, message, publicKey, { zip215: false })
}
