import type { HmacHash } from './noble-hmac.ts'
import type { Hash } from '@noble/hashes/utils.js'

/** A native hash function that takes its whole input at once. */
export interface OneShotHash {
  blockLen: number
  outputLen: number
  digest(out: Uint8Array, data: Uint8Array): void
}

/** Gives it noble's interface. Gathering the input first makes one native call of each digest, where a stream takes four. */
export function buffered (hash: OneShotHash): HmacHash {
  return { blockLen: hash.blockLen, outputLen: hash.outputLen, create: () => new BufferedHash(hash) }
}

class BufferedHash implements Hash<BufferedHash> {
  readonly canXOF = false
  readonly blockLen: number
  readonly outputLen: number
  readonly #hash: OneShotHash
  #input: Uint8Array
  #length = 0

  constructor (hash: OneShotHash) {
    this.blockLen = hash.blockLen
    this.outputLen = hash.outputLen
    this.#hash = hash
    this.#input = new Uint8Array(2 * hash.blockLen)
  }

  update (data: Uint8Array): this {
    const length = this.#length + data.length

    if (length > this.#input.length) {
      const larger = new Uint8Array(length)

      larger.set(this.#input)
      this.#input.fill(0)
      this.#input = larger
    }

    this.#input.set(data, this.#length)
    this.#length = length

    return this
  }

  digestInto (out: Uint8Array): void {
    this.#hash.digest(out, this.#input.subarray(0, this.#length))
  }

  digest (): Uint8Array<ArrayBuffer> {
    const out = new Uint8Array(this.outputLen)

    this.digestInto(out)
    this.destroy()

    return out
  }

  destroy (): void {
    this.#input.fill(0, 0, this.#length)
    this.#length = 0
  }

  _cloneInto (to = new BufferedHash(this.#hash)): BufferedHash {
    if (to.#length > 0) {
      to.destroy()
    }

    return this.#length === 0 ? to : to.update(this.#input.subarray(0, this.#length))
  }

  clone (): BufferedHash {
    return this._cloneInto()
  }
}
