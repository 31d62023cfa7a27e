import { NO_PROTECTION_YET } from './metrics.ts'
import type { Protection } from './key-exchange.ts'
import type { CounterGroup } from '@libp2p/interface'

/** A metrics backend takes too long to be called for each message, so it is told of all that passed in this time. */
const METRIC_DELAY_MS = 10

/** The bytes that the application has sent and received, by the protection of their connection. */
export class ByteCounts {
  readonly #totals = { ...NO_PROTECTION_YET }
  readonly #metric: CounterGroup | undefined
  #published = { ...NO_PROTECTION_YET }
  #isScheduled = false

  constructor (metric: CounterGroup | undefined) {
    this.#metric = metric
  }

  add (protection: Protection, byteLength: number): void {
    this.#totals[protection] += byteLength

    if (this.#metric != null && !this.#isScheduled) {
      this.#isScheduled = true
      setTimeout(() => {
        this.#isScheduled = false
        this.publish()
      }, METRIC_DELAY_MS)
    }
  }

  /** Brings the metric up to date, and gives the totals. */
  publish (): Record<Protection, number> {
    const totals = { ...this.#totals }

    for (const protection of Object.keys(totals) as Protection[]) {
      this.#metric?.increment({ [protection]: totals[protection] - this.#published[protection] })
    }

    this.#published = totals

    return totals
  }
}
