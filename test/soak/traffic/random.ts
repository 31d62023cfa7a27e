import { hash } from 'node:crypto'

/** Choices that the seed fixes. */
export class Random {
  readonly #seed: string
  #draws = 0

  constructor (seed: string) {
    this.#seed = seed
  }

  below (limit: number): number {
    return hash('sha256', `${this.#seed}/${this.#draws++}`, 'buffer').readUInt32BE() % limit
  }

  pick <T> (items: readonly T[]): T {
    return items[this.below(items.length)]
  }
}
