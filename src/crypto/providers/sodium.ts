import { EMPTY, concat } from '../../noise/bytes.ts'
import { hkdfFrom, nobleHmac } from '../hkdf.ts'
import { DhHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce, shapeOf } from '../parameters.ts'
import { rethrowUnlessBadTag } from './provider.ts'
import type { Provider } from './provider.ts'
import type { Cipher, Dh, DhKeyPair, Hash } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, Verifier } from '../parameters.ts'
import type { CHash } from '@noble/hashes/utils.js'

interface Sodium {
  randombytes_buf(out: Uint8Array): void
  crypto_scalarmult_base(out: Uint8Array, secretKey: Uint8Array): void
  crypto_scalarmult(out: Uint8Array, secretKey: Uint8Array, publicKey: Uint8Array): void
  crypto_hash_sha256(out: Uint8Array, data: Uint8Array): void
  crypto_sign_verify_detached(signature: Uint8Array, message: Uint8Array, publicKey: Uint8Array): boolean
  crypto_aead_chacha20poly1305_ietf_encrypt(
    out: Uint8Array, plaintext: Uint8Array, ad: Uint8Array | null, secretNonce: null, nonce: Uint8Array, key: Uint8Array
  ): number
  crypto_aead_chacha20poly1305_ietf_decrypt(
    out: Uint8Array, secretNonce: null, ciphertext: Uint8Array, ad: Uint8Array | null, nonce: Uint8Array, key: Uint8Array
  ): number
}

export const sodium: Provider<'sodium-native'> = {
  name: 'sodium-native',
  dh: algorithm => algorithm.name === '25519' ? [sodiumX25519(loadAddon(), algorithm)] : [],
  cipher: algorithm => algorithm.name === 'ChaChaPoly' ? [sodiumChaChaPoly(loadAddon(), algorithm)] : [],
  hash: ({ name }) => name === 'SHA256' ? [sodiumSha256(loadAddon(), name)] : [],
  verifier: () => [sodiumEd25519(loadAddon())]
}

let loaded: { addon: Sodium } | { failure: unknown } | undefined

/** The addon is tried once, since failing is slow too. */
function loadAddon (): Sodium {
  try {
    loaded ??= { addon: requireAddon() }
  } catch (failure) {
    loaded = { failure }
  }

  if ('failure' in loaded) {
    throw loaded.failure
  }

  return loaded.addon
}

/** Bundlers don't follow this call. */
function requireAddon (): Sodium {
  const { process } = globalThis

  if (process?.getBuiltinModule == null) {
    throw new Error('there is no process.getBuiltinModule, which came in Node 22.3')
  }

  // sodium-native would load all of its JavaScript before it found this out.
  if (process.execArgv.includes('--no-addons')) {
    throw new Error('addons are disabled by --no-addons')
  }

  return process.getBuiltinModule('node:module').createRequire(import.meta.url)('sodium-native')
}

function sodiumX25519 (addon: Sodium, parameters: DhParameters): Dh {
  function agree (secretKey: Uint8Array, publicKey: Uint8Array): Uint8Array {
    const secret = new Uint8Array(32)
    addon.crypto_scalarmult(secret, secretKey, publicKey)

    return secret
  }

  function pair (secretKey: Uint8Array): DhKeyPair {
    const publicKey = new Uint8Array(32)
    addon.crypto_scalarmult_base(publicKey, secretKey)

    return new DhHandle(publicKey, secretKey, agree)
  }

  return {
    ...shapeOf(parameters),
    generateKeyPair () {
      const secretKey = new Uint8Array(32)
      addon.randombytes_buf(secretKey)

      return pair(secretKey)
    },
    importKeyPair: secretKey => pair(copySecretKey(secretKey, 32))
  }
}

function sodiumChaChaPoly (addon: Sodium, { name, littleEndian }: CipherParameters): Cipher {
  const orNull = (ad: Uint8Array): Uint8Array | null => ad.length === 0 ? null : ad

  return {
    name,
    encrypt (key, nonce, ad, plaintext, out) {
      addon.crypto_aead_chacha20poly1305_ietf_encrypt(out, plaintext, orNull(ad), null, encodeNonce(nonce, littleEndian), key)

      return out
    },
    decrypt (key, nonce, ad, ciphertext) {
      if (ciphertext.length < 16) {
        return undefined
      }

      const plaintext = new Uint8Array(ciphertext.length - 16)

      try {
        addon.crypto_aead_chacha20poly1305_ietf_decrypt(plaintext, null, ciphertext, orNull(ad), encodeNonce(nonce, littleEndian), key)
      } catch (err) {
        return rethrowUnlessBadTag(err, /could not verify/)
      }

      return plaintext
    }
  }
}

function sodiumSha256 (addon: Sodium, name: string): Hash {
  // SPEED: allocating a state's input costs more than hashing it, so each is wiped and used again.
  const spareInputs: Uint8Array[] = []

  // The addon has no HMAC-SHA256, so its SHA-256 is given the methods that noble's HMAC calls.
  // SPEED: the input is gathered for one call into the addon. With node.ts's digest, that is 5% of a handshake.
  class Sha256 {
    readonly blockLen = 64
    readonly outputLen = 32
    #input: Uint8Array = spareInputs.pop() ?? new Uint8Array(128)
    #length = 0

    update (data: Uint8Array): this {
      if (this.#length + data.length > this.#input.length) {
        const larger = concat(this.#input, data)

        this.#input.fill(0)
        this.#input = larger
      }

      this.#input.set(data, this.#length)
      this.#length += data.length

      return this
    }

    digestInto (out: Uint8Array): void {
      addon.crypto_hash_sha256(out, this.#input.subarray(0, this.#length))
    }

    destroy (): void {
      if (this.#input !== EMPTY) {
        spareInputs.push(this.#input.fill(0))
      }

      this.#input = EMPTY
      this.#length = 0
    }
  }

  // noble takes only a function for a hash, although its HMAC never calls it.
  const asNobleHash = Object.assign(() => {}, { blockLen: 64, outputLen: 32, create: () => new Sha256() }) as unknown as CHash

  return {
    name,
    hashLength: 32,
    hash (data) {
      const digest = new Uint8Array(32)
      addon.crypto_hash_sha256(digest, data)

      return digest
    },
    hkdf: hkdfFrom(nobleHmac(asNobleHash), 32)
  }
}

function sodiumEd25519 (addon: Sodium): Verifier {
  return {
    name: 'Ed25519',
    verify: (publicKey, message, signature) => addon.crypto_sign_verify_detached(signature, message, publicKey)
  }
}
