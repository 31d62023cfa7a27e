import { DecryptionError, InvalidUsageError, MalformedMessageError, NonceExhaustedError, callProvider, checkResult } from '../errors.ts'
import { EMPTY, inThisRealm, isBytes, outsideHeap, unshared } from './bytes.ts'
import { TAG_LENGTH } from './primitives.ts'
import type { Cipher } from './primitives.ts'

const KEY_LENGTH = 32

export const MAX_MESSAGE_LENGTH = 65_535
export const MAX_PLAINTEXT_LENGTH = 65_519

/** 2^64 - 1, which is reserved for rekeying (5.1). */
export const MAX_NONCE = 0xffff_ffff_ffff_ffffn

/** A key and its nonce (5.1). It takes over `key`, and wipes it. */
export class CipherState {
  readonly #cipher: Cipher
  #k: Uint8Array | undefined
  #n = 0n

  constructor (cipher: Cipher, key: Uint8Array) {
    this.#cipher = cipher
    this.#k = inThisRealm(key.length === KEY_LENGTH ? key : key.subarray(0, KEY_LENGTH))
    key.fill(0, KEY_LENGTH)
  }

  get nonce (): bigint {
    return this.#n
  }

  encryptWithAd (ad: Uint8Array, plaintext: Uint8Array, out: Uint8Array, nonce = this.#n): Uint8Array {
    const key = this.#keyFor(nonce)

    // Spent before the call, since a provider that fails may have used it.
    this.#n = nonce + 1n

    const ciphertext = this.#encrypt(key, nonce, inThisRealm(ad), inThisRealm(plaintext), inThisRealm(out))

    if (ciphertext !== out) {
      out.set(ciphertext)
    }

    return out
  }

  decryptWithAd (ad: Uint8Array, ciphertext: Uint8Array, nonce = this.#n): Uint8Array {
    const key = this.#keyFor(nonce)

    if (ciphertext.length < TAG_LENGTH || ciphertext.length > MAX_MESSAGE_LENGTH) {
      throw new MalformedMessageError(
        `a message has a ${TAG_LENGTH}-byte tag and at most ${MAX_MESSAGE_LENGTH} bytes, and this one has ${ciphertext.length}`
      )
    }

    const cipher = this.#cipher
    const plaintext = callProvider(cipher, () => cipher.decrypt(key, nonce, inThisRealm(ad), inThisRealm(ciphertext)))

    if (plaintext == null) {
      throw new DecryptionError('decryption failed: the message was altered, repeated or reordered, or the two ends have different keys')
    }

    checkResult(cipher, 'a plaintext', isBytes(plaintext, ciphertext.length - TAG_LENGTH))
    this.#n = nonce + 1n

    // A view of a larger buffer, such as Node's Buffer pool, would let its holder read other connections' bytes.
    return unshared(plaintext)
  }

  /** REKEY (4.2). The nonce carries on. */
  rekey (): void {
    const key = this.#keyFor(0n)
    const out = outsideHeap(KEY_LENGTH + TAG_LENGTH)
    const next = this.#encrypt(key, MAX_NONCE, EMPTY, new Uint8Array(KEY_LENGTH), out)

    key.set(next.subarray(0, KEY_LENGTH))
    next.fill(0)
    out.fill(0)
  }

  destroy (): void {
    this.#k?.fill(0)
    this.#k = undefined
  }

  #keyFor (nonce: bigint): Uint8Array {
    if (this.#k == null) {
      throw new InvalidUsageError('the keys have been destroyed')
    }

    if (nonce >= MAX_NONCE) {
      throw new NonceExhaustedError('every nonce has been used, so a new handshake is needed')
    }

    return this.#k
  }

  /** Returns `out`, another view of it, or an array that the provider made instead. */
  #encrypt (key: Uint8Array, nonce: bigint, ad: Uint8Array, plaintext: Uint8Array, out: Uint8Array): Uint8Array {
    const ciphertext = callProvider(this.#cipher, () => this.#cipher.encrypt(key, nonce, ad, plaintext, out))
    checkResult(this.#cipher, 'a ciphertext', isBytes(ciphertext, out.length))

    return ciphertext
  }
}
