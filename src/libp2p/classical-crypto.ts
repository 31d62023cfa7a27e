import { CHACHA_POLY } from '../crypto/chacha-poly.ts'
import { DhHandle, copySecretKey } from '../crypto/key-handle.ts'
import { encodeNonce } from '../crypto/parameters.ts'
import { X25519 } from '../crypto/x25519.ts'
import { InvalidConfigError } from '../noise/errors.ts'
import type { Cipher, Dh, DhKeyPair, Hash } from '../noise/primitives.ts'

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

/** That interface doesn't say who owns a result, so secrets are copied before the engine wipes them. */
export function fromClassicalCrypto (crypto: ClassicalCrypto): { dh: Dh, cipher: Cipher, hash: Hash } {
  const missing = METHODS.find(method => typeof crypto[method] !== 'function')
  const provider = 'ICryptoInterface'

  if (missing != null) {
    throw new InvalidConfigError(`crypto has no ${missing} method`)
  }

  const nonceOf = (nonce: bigint): Uint8Array => encodeNonce(nonce, true).slice()
  const pair = (keys: RawKeyPair): DhKeyPair => new DhHandle(
    keys.publicKey,
    new Uint8Array(keys.privateKey),
    (privateKey, publicKey) => new Uint8Array(crypto.generateX25519SharedKey(privateKey, publicKey).subarray(0, 32))
  )

  return {
    dh: {
      ...X25519,
      provider,
      generateKeyPair: () => pair(crypto.generateX25519KeyPair()),
      importKeyPair: secretKey => pair(crypto.generateX25519KeyPairFromSeed(copySecretKey(secretKey, 32)))
    },
    cipher: {
      name: CHACHA_POLY.name,
      provider,
      encrypt: (key, nonce, ad, plaintext) => crypto.chaCha20Poly1305Encrypt(plaintext, nonceOf(nonce), ad, key).subarray(),
      decrypt (key, nonce, ad, ciphertext) {
        try {
          return crypto.chaCha20Poly1305Decrypt(ciphertext, nonceOf(nonce), ad, key).subarray()
        } catch {
          return undefined
        }
      }
    },
    hash: {
      name: 'SHA256',
      provider,
      hashLength: 32,
      hash: data => new Uint8Array(crypto.hashSHA256(data)),
      hkdf: (chainingKey, inputKeyMaterial, outputs) => crypto.getHKDF(chainingKey, inputKeyMaterial).slice(0, outputs).map(output => new Uint8Array(output))
    }
  }
}
