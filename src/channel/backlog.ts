import { concatAll } from '../noise/bytes.ts'

/** Shorter chunks are joined, since each costs some hundred bytes besides its own. */
const SHORT = 1024

/** Plaintext that waits for the reader. Its memory is in proportion to its bytes, however short the frames. */
export class Backlog {
  #chunks: Uint8Array[] = []
  /** The newest chunks, which together are still short. */
  #short: Uint8Array[] = []
  #shortBytes = 0

  get isEmpty (): boolean {
    return this.#chunks.length === 0 && this.#short.length === 0
  }

  push (chunk: Uint8Array): void {
    if (chunk.length >= SHORT) {
      this.#joinShort()
      this.#chunks.push(chunk)

      return
    }

    this.#short.push(chunk)
    this.#shortBytes += chunk.length

    if (this.#shortBytes >= SHORT) {
      this.#joinShort()
    }
  }

  /** The oldest chunk, which is no longer than a frame's plaintext. */
  take (): Uint8Array | undefined {
    if (this.#chunks.length === 0) {
      this.#joinShort()
    }

    return this.#chunks.shift()
  }

  takeAll (): Uint8Array {
    this.#joinShort()

    return concatAll(this.#chunks.splice(0))
  }

  clear (): void {
    this.#chunks = []
    this.#short = []
    this.#shortBytes = 0
  }

  #joinShort (): void {
    if (this.#short.length > 0) {
      this.#chunks.push(this.#short.length === 1 ? this.#short[0] : concatAll(this.#short))
      this.#short = []
      this.#shortBytes = 0
    }
  }
}
