import { InvalidUsageError, callProvider, checkResult } from '../errors.ts'
import { EMPTY, concat, isBytes, utf8 } from './bytes.ts'
import { CipherState } from './cipher-state.ts'
import { TAG_LENGTH } from './primitives.ts'
import type { Suite } from './suite.ts'

// SPEED: allocating MixHash's input costs more than hashing it, so one array serves all that fit. It is always wiped.
const SCRATCH = /* @__PURE__ */ new Uint8Array(2048)

/** InitializeSymmetric gives the same `h` for every handshake of a suite. */
const initialHashes = /* @__PURE__ */ new WeakMap<Suite, Uint8Array>()

/** The chaining key and the handshake hash (5.2). */
export class SymmetricState {
  /** It is replaced and never changed, so a caller may keep it. */
  h: Uint8Array
  readonly #suite: Suite
  #ck: Uint8Array | undefined
  #cipherState: CipherState | undefined

  constructor (suite: Suite) {
    this.#suite = suite
    this.h = initialHashes.get(suite) ?? this.#hashName()
    this.#ck = new Uint8Array(this.h)
  }

  mixKey (inputKeyMaterial: Uint8Array): void {
    const [ck, k] = this.#hkdf(inputKeyMaterial, 2)

    this.#replaceKeys(ck, k)
  }

  mixHash (data: Uint8Array): void {
    const length = this.h.length + data.length
    const input = length <= SCRATCH.length ? SCRATCH.subarray(0, length) : new Uint8Array(length)

    input.set(this.h)
    input.set(data, this.h.length)

    try {
      this.h = this.#hash(input)
    } finally {
      input.fill(0)
    }
  }

  mixKeyAndHash (inputKeyMaterial: Uint8Array): void {
    const [ck, tempH, k] = this.#hkdf(inputKeyMaterial, 3)

    this.#replaceKeys(ck, k)

    try {
      this.mixHash(tempH)
    } finally {
      tempH.fill(0)
    }
  }

  encryptAndHash (plaintext: Uint8Array): Uint8Array {
    // After `destroy` there is no key, which must not mean "send in clear".
    this.#chainingKey()

    const ciphertext = this.#cipherState?.encryptWithAd(this.h, plaintext, new Uint8Array(plaintext.length + TAG_LENGTH)) ?? plaintext
    this.mixHash(ciphertext)

    return ciphertext
  }

  decryptAndHash (ciphertext: Uint8Array): Uint8Array {
    this.#chainingKey()

    const plaintext = this.#cipherState?.decryptWithAd(this.h, ciphertext) ?? ciphertext
    this.mixHash(ciphertext)

    return plaintext
  }

  split (): CipherState[] {
    return this.#hkdf(EMPTY, 2).map(key => new CipherState(this.#suite.cipher, key))
  }

  destroy (): void {
    this.#ck?.fill(0)
    this.#cipherState?.destroy()
    this.#ck = undefined
    this.#cipherState = undefined
  }

  #hashName (): Uint8Array {
    const name = utf8(this.#suite.name)
    const padding = this.#suite.hash.hashLength - name.length
    const h = padding >= 0 ? concat(name, new Uint8Array(padding)) : this.#hash(name)

    initialHashes.set(this.#suite, h)

    return h
  }

  #replaceKeys (ck: Uint8Array, k: Uint8Array): void {
    this.destroy()
    this.#ck = ck
    this.#cipherState = new CipherState(this.#suite.cipher, k)
  }

  #chainingKey (): Uint8Array {
    if (this.#ck == null) {
      throw new InvalidUsageError('the handshake was destroyed')
    }

    return this.#ck
  }

  #hash (data: Uint8Array): Uint8Array {
    const { hash } = this.#suite

    return this.#checked(callProvider(hash, () => hash.hash(data)))
  }

  #hkdf (inputKeyMaterial: Uint8Array, count: 2 | 3): Uint8Array[] {
    const { hash } = this.#suite
    const outputs = callProvider(hash, () => hash.hkdf(this.#chainingKey(), inputKeyMaterial, count))

    return (count === 2 ? [0, 1] : [0, 1, 2]).map(index => this.#checked(outputs?.[index]))
  }

  #checked (output: Uint8Array): Uint8Array {
    checkResult(this.#suite.hash, 'an output', isBytes(output, this.#suite.hash.hashLength))

    return output
  }
}
