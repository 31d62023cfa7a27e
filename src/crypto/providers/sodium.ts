import { allocUnsafe } from 'uint8arrays/alloc'
import { isBytes } from '../../noise/bytes.ts'
import { hkdfFrom } from '../hkdf.ts'
import { DhHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce } from '../parameters.ts'
import { buffered } from './buffered-hash.ts'
import { nobleHmac } from './noble-hmac.ts'
import type { Cipher, Dh, DhKeyPair, Hash } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, Verifier } from '../parameters.ts'

interface Sodium {
  randombytes_buf(out: Uint8Array): void
  crypto_scalarmult_base(out: Uint8Array, secretKey: Uint8Array): void
  crypto_scalarmult(out: Uint8Array, secretKey: Uint8Array, publicKey: Uint8Array): void
  crypto_hash_sha256(out: Uint8Array, data: Uint8Array): void
  crypto_sign_verify_detached(signature: Uint8Array, message: Uint8Array, publicKey: Uint8Array): boolean
  crypto_aead_chacha20poly1305_ietf_encrypt(out: Uint8Array, plaintext: Uint8Array, ad: Uint8Array | null, secretNonce: null, nonce: Uint8Array, key: Uint8Array): number
  crypto_aead_chacha20poly1305_ietf_decrypt(out: Uint8Array, secretNonce: null, ciphertext: Uint8Array, ad: Uint8Array | null, nonce: Uint8Array, key: Uint8Array): number
}

let addon: Sodium | null | undefined

/** Loaded by a call that bundlers don't follow, and tried once, since failing is slow too. */
function loadSodium (): Sodium {
  if (addon === undefined) {
    addon = null
    addon = addonsAreDisabled() ? null : globalThis.process.getBuiltinModule('node:module').createRequire(import.meta.url)('sodium-native')
  }

  if (addon == null) {
    throw new Error('sodium-native did not load')
  }

  return addon
}

/** Under `--no-addons`, sodium-native would load all of its JavaScript before it found out. */
function addonsAreDisabled (): boolean {
  return globalThis.process.execArgv.includes('--no-addons')
}

export function sodiumX25519 (parameters: DhParameters): Dh {
  const sodium = loadSodium()

  function agree (secretKey: Uint8Array, publicKey: Uint8Array): Uint8Array {
    const secret = new Uint8Array(32)
    sodium.crypto_scalarmult(secret, secretKey, publicKey)

    return secret
  }

  function pair (secretKey: Uint8Array): DhKeyPair {
    const publicKey = new Uint8Array(32)
    sodium.crypto_scalarmult_base(publicKey, secretKey)

    return new DhHandle(publicKey, secretKey, agree)
  }

  return {
    ...parameters,
    generateKeyPair () {
      const secretKey = new Uint8Array(32)
      sodium.randombytes_buf(secretKey)

      return pair(secretKey)
    },
    importKeyPair: secretKey => pair(copySecretKey(secretKey, 32))
  }
}

export function sodiumChaChaPoly ({ name, littleEndian }: CipherParameters): Cipher {
  const sodium = loadSodium()
  const handshakeHash = new Uint8Array(32)

  /** V8 moves a short array out of its heap when an addon first sees it. A hash is used once, so a copy is cheaper. */
  function associatedData (ad: Uint8Array): Uint8Array | null {
    // `set` would take a string too, and sodium refuses one.
    if (ad.length !== handshakeHash.length || !isBytes(ad)) {
      return ad.length > 0 ? ad : null
    }

    handshakeHash.set(ad)

    return handshakeHash
  }

  return {
    name,
    encrypt (key, nonce, ad, plaintext, out) {
      sodium.crypto_aead_chacha20poly1305_ietf_encrypt(out, plaintext, associatedData(ad), null, encodeNonce(nonce, littleEndian), key)

      return out
    },
    decrypt (key, nonce, ad, ciphertext) {
      const plaintext = allocUnsafe(ciphertext.length - 16)

      try {
        sodium.crypto_aead_chacha20poly1305_ietf_decrypt(plaintext, null, ciphertext, associatedData(ad), encodeNonce(nonce, littleEndian), key)
      } catch {
        return undefined
      }

      return plaintext
    }
  }
}

export function sodiumSha256 (name: string): Hash {
  const sodium = loadSodium()
  const hash = buffered({ blockLen: 64, outputLen: 32, digest: (out, data) => { sodium.crypto_hash_sha256(out, data) } })

  return {
    name,
    hashLength: hash.outputLen,
    hash (data) {
      const digest = new Uint8Array(hash.outputLen)
      sodium.crypto_hash_sha256(digest, data)

      return digest
    },
    hkdf: hkdfFrom(nobleHmac(hash), hash.outputLen)
  }
}

export function sodiumEd25519 (): Verifier {
  const sodium = loadSodium()

  return {
    name: 'Ed25519',
    verify: (publicKey, message, signature) => sodium.crypto_sign_verify_detached(signature, message, publicKey)
  }
}
