import { NO_PROTECTION_YET } from './metrics.ts'
import type { Protection } from './key-exchange.ts'
import type { CounterGroup } from '@libp2p/interface'

/** Calling a metrics backend for each message is too slow, so the bytes are added up for this long first. */
const METRIC_DELAY_MS = 10

/** The bytes that the application has sent and received, by the protection of their connection. */
export class ByteCounts {
  readonly #totals = { ...NO_PROTECTION_YET }
  readonly #metric: CounterGroup | undefined
  #unpublished: Record<string, number> | undefined

  constructor (metric: CounterGroup | undefined) {
    this.#metric = metric
  }

  add (protection: Protection, byteLength: number): void {
    this.#totals[protection] += byteLength

    if (this.#metric != null) {
      if (this.#unpublished == null) {
        this.#unpublished = { ...NO_PROTECTION_YET }
        setTimeout(() => this.publish(), METRIC_DELAY_MS)
      }

      this.#unpublished[protection] += byteLength
    }
  }

  /** Brings the metric up to date, and gives the totals. */
  publish (): Readonly<Record<Protection, number>> {
    this.#metric?.increment(this.#unpublished ?? {})
    this.#unpublished = undefined

    return this.#totals
  }
}
