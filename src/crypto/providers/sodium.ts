import { allocUnsafe } from 'uint8arrays/alloc'
import { DhHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce } from '../parameters.ts'
import type { Cipher, Dh, DhKeyPair } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, Verifier } from '../parameters.ts'

interface Sodium {
  randombytes_buf(out: Uint8Array): void
  crypto_scalarmult_base(out: Uint8Array, secretKey: Uint8Array): void
  crypto_scalarmult(out: Uint8Array, secretKey: Uint8Array, publicKey: Uint8Array): void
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

  return {
    name,
    encrypt (key, nonce, ad, plaintext, out) {
      sodium.crypto_aead_chacha20poly1305_ietf_encrypt(out, plaintext, ad.length > 0 ? ad : null, null, encodeNonce(nonce, littleEndian), key)

      return out
    },
    decrypt (key, nonce, ad, ciphertext) {
      const plaintext = allocUnsafe(ciphertext.length - 16)

      try {
        sodium.crypto_aead_chacha20poly1305_ietf_decrypt(plaintext, null, ciphertext, ad.length > 0 ? ad : null, encodeNonce(nonce, littleEndian), key)
      } catch {
        return undefined
      }

      return plaintext
    }
  }
}

export function sodiumEd25519 (): Verifier {
  const sodium = loadSodium()

  return {
    name: 'Ed25519',
    verify: (publicKey, message, signature) => sodium.crypto_sign_verify_detached(signature, message, publicKey)
  }
}
