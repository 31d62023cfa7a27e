/** Bytes at which lengths, varints and text change their meaning. */
const EDGE_BYTES = [0, 1, 2, 16, 31, 32, 33, 127, 128, 254, 255]

/** Makes new inputs from a corpus, with the usual edits of AFL and libFuzzer. */
export class Mutator {
  readonly #words: Buffer[]
  #state: number

  constructor (seed: number, words: string[] = []) {
    this.#state = seed
    this.#words = words.map(word => Buffer.from(word))
  }

  next (corpus: Buffer[], maxLength: number): Buffer {
    let input = this.#pick(corpus)

    for (let edits = 1 << this.#below(3); edits > 0; edits--) {
      input = this.#edit(input, corpus)
    }

    return input.subarray(0, maxLength)
  }

  #edit (input: Buffer, corpus: Buffer[]): Buffer {
    const at = this.#below(input.length + 1)
    const replace = (count: number, bytes: ArrayLike<number>): Buffer => Buffer.concat([input.subarray(0, at), Uint8Array.from(bytes), input.subarray(at + count)])

    switch (this.#below(this.#words.length > 0 ? 10 : 8)) {
      case 0: return replace(1, [input[at] ^ (1 << this.#below(8))])
      case 1: return replace(1, [input[at] + this.#below(9) - 4])
      case 2: return replace(1, [this.#pick(EDGE_BYTES)])
      case 3: return replace(1, [this.#below(256)])
      case 4: return replace(0, Array.from({ length: this.#span() }, () => this.#below(256)))
      case 5: return replace(this.#span(), [])
      case 6: return replace(0, new Uint8Array(this.#span()).fill(this.#pick(EDGE_BYTES)))
      case 7: {
        const other = this.#pick(corpus)
        const start = this.#below(other.length + 1)

        return replace(this.#below(2) * this.#span(), other.subarray(start, start + this.#span()))
      }
      case 8: return replace(this.#below(2) * this.#span(), this.#pick(this.#words))
      // A run of one word reaches limits on counts, which no single step gives a sign of.
      default: return replace(0, Buffer.concat(new Array(this.#span()).fill(this.#pick(this.#words))))
    }
  }

  /** Mostly a few bytes, and at times up to 128. */
  #span (): number {
    return 1 + this.#below(1 << this.#below(8))
  }

  #pick <T> (items: T[]): T {
    return items[this.#below(items.length)]
  }

  /** A linear congruential generator, of which only the high bits are used. */
  #below (limit: number): number {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0

    return Math.floor(this.#state / 2 ** 32 * limit)
  }
}
