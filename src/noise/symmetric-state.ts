import { EMPTY, concat, isBytes, utf8 } from './bytes.ts'
import { CipherState, TAG_LENGTH } from './cipher-state.ts'
import { InvalidUsageError, ProviderError, providerError } from './errors.ts'
import type { Cipher, Hash } from './primitives.ts'
import type { Suite } from './suite.ts'

// Allocating a hash's input costs more than hashing it. This fits any built-in key.
const SCRATCH_LENGTH = 2048
let scratch: Uint8Array | undefined

const initialHashes = /* @__PURE__ */ new WeakMap<Suite, Uint8Array>()

/** The chaining key and the handshake hash (5.2). */
export class SymmetricState {
  readonly #cipher: Cipher
  readonly #hash: Hash
  readonly #allocate: (length: number) => Uint8Array
  #ck: Uint8Array | undefined
  #h: Uint8Array
  #cipherState: CipherState | undefined

  constructor (suite: Suite, allocate: (length: number) => Uint8Array) {
    this.#cipher = suite.cipher
    this.#hash = suite.hash
    this.#allocate = allocate
    this.#h = initialHashes.get(suite) ?? this.#hashName(suite)
    this.#ck = new Uint8Array(this.#h)
  }

  get hasKey (): boolean {
    return this.#cipherState != null
  }

  /** It is replaced and never changed, so a caller may keep it. */
  get h (): Uint8Array {
    return this.#h
  }

  mixHash (data: Uint8Array): void {
    const length = this.#h.length + data.length
    const input = length <= SCRATCH_LENGTH ? (scratch ??= new Uint8Array(SCRATCH_LENGTH)).subarray(0, length) : new Uint8Array(length)

    input.set(this.#h)
    input.set(data, this.#h.length)

    try {
      this.#h = this.#digest(input)
    } finally {
      input.fill(0)
    }
  }

  mixKey (inputKeyMaterial: Uint8Array): void {
    const [ck, k] = this.#hkdf(inputKeyMaterial, 2)

    this.#replaceKeys(ck, k)
  }

  mixKeyAndHash (inputKeyMaterial: Uint8Array): void {
    const [ck, h, k] = this.#hkdf(inputKeyMaterial, 3)

    this.#replaceKeys(ck, k)

    try {
      this.mixHash(h)
    } finally {
      h.fill(0)
    }
  }

  /** The bytes that `length` bytes of plaintext take up in a message at this point. */
  sealedLength (length: number): number {
    return this.hasKey ? length + TAG_LENGTH : length
  }

  encryptAndHash (plaintext: Uint8Array): Uint8Array {
    // After `destroy` there is no key, which must not mean "send in clear".
    this.#chainingKey()

    const ciphertext = this.#cipherState?.encryptWithAd(this.#h, plaintext, this.#allocate(plaintext.length + TAG_LENGTH)) ?? plaintext
    this.mixHash(ciphertext)

    return ciphertext
  }

  decryptAndHash (ciphertext: Uint8Array): Uint8Array {
    this.#chainingKey()

    const plaintext = this.#cipherState?.decryptWithAd(this.#h, ciphertext) ?? ciphertext
    this.mixHash(ciphertext)

    return plaintext
  }

  split (): CipherState[] {
    return this.#hkdf(EMPTY, 2).slice(0, 2).map(key => new CipherState(this.#cipher, key))
  }

  destroy (): void {
    this.#ck?.fill(0)
    this.#cipherState?.destroy()
    this.#ck = undefined
    this.#cipherState = undefined
  }

  #hashName (suite: Suite): Uint8Array {
    const name = utf8(suite.name)
    const padding = suite.hash.hashLength - name.length
    const h = padding >= 0 ? concat(name, new Uint8Array(padding)) : this.#digest(name)
    initialHashes.set(suite, h)

    return h
  }

  #replaceKeys (ck: Uint8Array, k: Uint8Array): void {
    this.destroy()
    this.#ck = ck
    this.#cipherState = new CipherState(this.#cipher, k)
  }

  #chainingKey (): Uint8Array {
    if (this.#ck == null) {
      throw new InvalidUsageError('the handshake was destroyed')
    }

    return this.#ck
  }

  #digest (data: Uint8Array): Uint8Array {
    try {
      return this.#checked(this.#hash.hash(data))
    } catch (err) {
      throw providerError(this.#hash.name, err)
    }
  }

  #hkdf (inputKeyMaterial: Uint8Array, count: 2 | 3): Uint8Array[] {
    try {
      const outputs = this.#hash.hkdf(this.#chainingKey(), inputKeyMaterial, count)

      for (let i = 0; i < count; i++) {
        this.#checked(outputs[i])
      }

      return outputs
    } catch (err) {
      throw providerError(this.#hash.name, err)
    }
  }

  #checked (output: Uint8Array): Uint8Array {
    if (!isBytes(output, this.#hash.hashLength)) {
      throw new ProviderError(`the provider of ${this.#hash.name} returned an output of the wrong length`)
    }

    return output
  }
}
