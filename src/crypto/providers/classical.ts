import { equalBytes } from '@noble/curves/utils.js'
import { InvalidConfigError } from '../../errors.ts'
import { inThisRealm, unshared } from '../../noise/bytes.ts'
import { TAG_LENGTH } from '../../noise/primitives.ts'
import { CHACHA_POLY } from '../chacha-poly.ts'
import { DhHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce, shapeOf } from '../parameters.ts'
import { X25519 } from '../x25519.ts'
import type { Cipher, Dh, DhKeyPair, Hash } from '../../noise/primitives.ts'

/** A `Uint8Array`, or a `Uint8ArrayList` of any version. */
export interface ByteSequence {
  /** The bytes in one piece. */
  subarray(): Uint8Array
}

/** An X25519 key pair as bytes. */
export interface RawKeyPair {
  /** 32 bytes. */
  publicKey: Uint8Array

  /** 32 bytes. */
  privateKey: Uint8Array
}

/** The `ICryptoInterface` of `@libp2p/noise` and `@chainsafe/libp2p-noise`, such as their `pureJsCrypto`. */
export interface ClassicalCrypto {
  /** SHA-256. */
  hashSHA256(data: Uint8Array): Uint8Array

  /** Noise's HKDF, with three outputs. */
  getHKDF(chainingKey: Uint8Array, inputKeyMaterial: Uint8Array): [Uint8Array, Uint8Array, Uint8Array]

  /** A random X25519 key pair. */
  generateX25519KeyPair(): RawKeyPair

  /** The X25519 key pair of a private key. */
  generateX25519KeyPairFromSeed(seed: Uint8Array): RawKeyPair

  /** X25519. */
  generateX25519SharedKey(privateKey: Uint8Array, publicKey: Uint8Array): Uint8Array

  /** ChaCha20-Poly1305. */
  chaCha20Poly1305Encrypt(plaintext: Uint8Array, nonce: Uint8Array, ad: Uint8Array, key: Uint8Array): ByteSequence

  /** ChaCha20-Poly1305. It throws if the tag is wrong. */
  chaCha20Poly1305Decrypt(ciphertext: Uint8Array, nonce: Uint8Array, ad: Uint8Array, key: Uint8Array): ByteSequence
}

const METHODS = [
  'hashSHA256', 'getHKDF', 'generateX25519KeyPair', 'generateX25519KeyPairFromSeed', 'generateX25519SharedKey',
  'chaCha20Poly1305Encrypt', 'chaCha20Poly1305Decrypt'
] as const

export function isClassicalCrypto (crypto: object): crypto is ClassicalCrypto {
  return METHODS.some(method => method in Object(crypto))
}

const provider = 'ICryptoInterface'

/**
 * That interface doesn't say who owns a result, and its results are often views of a larger buffer.
 * So they are copied before the engine wipes them or hands them on.
 */
export function fromClassicalCrypto (crypto: ClassicalCrypto): { dh: Dh, cipher: Cipher, hash: Hash } {
  const missing = METHODS.find(method => typeof crypto[method] !== 'function')

  if (missing != null) {
    throw new InvalidConfigError(`crypto has no ${missing} method`)
  }

  return { dh: classicalDh(crypto), cipher: classicalCipher(crypto), hash: classicalHash(crypto) }
}

function classicalDh (crypto: ClassicalCrypto): Dh {
  const pair = (keys: RawKeyPair): DhKeyPair => new DhHandle(
    new Uint8Array(keys.publicKey),
    new Uint8Array(keys.privateKey),
    (privateKey, publicKey) => new Uint8Array(crypto.generateX25519SharedKey(privateKey, publicKey).subarray(0, 32))
  )

  return {
    ...shapeOf(X25519),
    provider,
    generateKeyPair: () => pair(crypto.generateX25519KeyPair()),
    importKeyPair: secretKey => pair(crypto.generateX25519KeyPairFromSeed(copySecretKey(secretKey, 32)))
  }
}

function classicalCipher (crypto: ClassicalCrypto): Cipher {
  const run = (method: 'chaCha20Poly1305Encrypt' | 'chaCha20Poly1305Decrypt') =>
    (key: Uint8Array, nonce: bigint, ad: Uint8Array, input: Uint8Array): Uint8Array =>
      unshared(crypto[method](inThisRealm(input), encodeNonce(nonce, true).slice(), inThisRealm(ad), inThisRealm(key)).subarray())

  const encrypt = run('chaCha20Poly1305Encrypt')
  const decrypt = run('chaCha20Poly1305Decrypt')

  /**
   * The interface throws alike for a wrong tag and for a failure of its own, so this finds out which it was.
   * Encrypting a stream cipher's output gives its input back, and encrypting that gives the tag that is due.
   */
  function hasRightTag (key: Uint8Array, nonce: bigint, ad: Uint8Array, ciphertext: Uint8Array): boolean {
    const opened = encrypt(key, nonce, ad, ciphertext.subarray(0, -TAG_LENGTH))
    const resealed = encrypt(key, nonce, ad, opened.subarray(0, -TAG_LENGTH))
    const isRight = equalBytes(inThisRealm(resealed), inThisRealm(ciphertext))

    // Two tags under one nonce would let their reader forge a third.
    opened.fill(0)
    resealed.fill(0)

    return isRight
  }

  return {
    name: CHACHA_POLY.name,
    provider,
    encrypt,
    decrypt (key, nonce, ad, ciphertext) {
      try {
        return decrypt(key, nonce, ad, ciphertext)
      } catch (err) {
        if (hasRightTag(key, nonce, ad, ciphertext)) {
          throw err
        }

        return undefined
      }
    }
  }
}

function classicalHash (crypto: ClassicalCrypto): Hash {
  return {
    name: 'SHA256',
    provider,
    hashLength: 32,
    hash: data => new Uint8Array(crypto.hashSHA256(inThisRealm(data))),
    hkdf: (chainingKey, inputKeyMaterial, outputs) =>
      crypto.getHKDF(inThisRealm(chainingKey), inThisRealm(inputKeyMaterial)).slice(0, outputs).map(output => new Uint8Array(output))
  }
}
