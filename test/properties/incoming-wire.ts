import { Uint8ArrayList } from 'uint8arraylist'
import { equals } from 'uint8arrays/equals'
import { concat, flipBit } from '../fixtures/bytes.ts'

/** The peer's bytes on their way, and the model of what a reader must make of those that arrived. */
export class IncomingWire {
  /** Where each frame ends, and how much plaintext there is up to there. */
  readonly #frames: Array<{ end: number, plaintext: number }> = []
  readonly #lent: Array<[chunk: Uint8Array, copy: Uint8Array]> = []
  #queue: Uint8Array = new Uint8Array(0)
  #corruptAt = Infinity
  arrived = 0

  get queued (): number {
    return this.#queue.length
  }

  get corrupted (): boolean {
    return this.#corruptAt < this.arrived
  }

  /** Whether the damage is in a frame that arrived whole, and not in its length, which can make it look unfinished. */
  get corruptedInWholeFrame (): boolean {
    const index = this.#frames.findIndex(({ end }) => end > this.#corruptAt)

    return this.#frames[index]?.end <= this.arrived && this.#corruptAt >= (this.#frames[index - 1]?.end ?? 0) + 2
  }

  get insideFrame (): boolean {
    return this.arrived > 0 && !this.#frames.some(({ end }) => end === this.arrived)
  }

  /** The plaintext in the frames that arrived whole, before any damage. */
  get intactPlaintext (): number {
    return this.#frames.findLast(({ end }) => end <= Math.min(this.arrived, this.#corruptAt))?.plaintext ?? 0
  }

  /** Whether that many frames arrived whole and undamaged. */
  hasIntact (frames: number): boolean {
    return this.#frames[frames - 1]?.end <= Math.min(this.arrived, this.#corruptAt)
  }

  add (frame: Uint8Array, plaintextLength = 0): void {
    this.#queue = concat([this.#queue, frame])
    this.#frames.push({ end: this.arrived + this.queued, plaintext: (this.#frames.at(-1)?.plaintext ?? 0) + plaintextLength })
  }

  corrupt (offset: number): void {
    if (this.queued > 0 && this.#corruptAt === Infinity) {
      this.#corruptAt = this.arrived + offset % this.queued
      this.#queue = flipBit(this.#queue, offset % this.queued)
    }
  }

  take (count: number, asList: boolean): Uint8Array | Uint8ArrayList {
    const chunk = this.#queue.subarray(0, count)

    this.#queue = this.#queue.subarray(chunk.length)
    this.arrived += chunk.length

    return this.lend(chunk, asList)
  }

  /** Notes a buffer that the encrypter is about to be given, for `buffersUnchanged`. */
  lend (chunk: Uint8Array, asList: boolean): Uint8Array | Uint8ArrayList {
    this.#lent.push([chunk, new Uint8Array(chunk)])

    return asList ? new Uint8ArrayList(chunk.subarray(0, 1), chunk.subarray(1, 7), chunk.subarray(7)) : chunk
  }

  get buffersUnchanged (): boolean {
    return this.#lent.every(([chunk, copy]) => equals(chunk, copy))
  }
}
