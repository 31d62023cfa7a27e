import { hasKey, readRecord } from './datastores.ts'
import { CHECK, CLEARING, COUNT } from './format.ts'
import type { WriteQueue } from './write-queue.ts'
import type { MarkDatastore } from '../interface.ts'

/** The latest call of `clearKnownPeers` by any node on the store. It has no token if there has been no call. */
interface Clearing {
  token?: string
  running?: boolean
}

/** What the ledger said before the store was listed. */
export interface Reading {
  clearing: Clearing

  /** The least number of entries that the store should have. */
  expected: number
}

/**
 * Keeps a count of the entries in the store, so that a start can warn if some were lost. An entry is a mark, or the record of a
 * cleared mark. Evicting or clearing one mark swaps one entry for another, so the count never falls. Only `clearKnownPeers`
 * resets it. A store that is wiped or restored as a whole loses the count too, and then nothing shows the loss.
 */
export class Ledger {
  readonly #datastore: MarkDatastore
  readonly #writes: WriteQueue
  /** The token of the last clearing that memory reflects. */
  #token: string | undefined
  #entries = 0
  #entriesWritten = 0

  constructor (datastore: MarkDatastore, writes: WriteQueue) {
    this.#datastore = datastore
    this.#writes = writes
  }

  async read (signal: AbortSignal): Promise<Reading> {
    const count = await readRecord(this.#datastore, COUNT, signal)
    const clearing = await this.#readClearing(signal)
    const stored = count?.clearing === clearing.token ? count?.entries ?? 0 : 0
    // A store may have lost its count while the node was stopped. This process still remembers the count.
    const remembered = this.#token === clearing.token ? this.#entriesWritten : 0

    return { clearing, expected: Math.max(stored, remembered) }
  }

  /** Starts the count from a listing. */
  adopt ({ clearing, expected }: Reading, entries: number): void {
    this.#token = clearing.token
    this.#entries = entries
    this.#entriesWritten = expected
  }

  /** Whether another node has cleared all marks since this node last loaded them. */
  async hasNewClearing (signal: AbortSignal): Promise<boolean> {
    const known = this.#token
    const { token } = await this.#readClearing(signal)

    return token != null && token !== known && token !== this.#token
  }

  /** Writes a new token. Call it before the first mark is deleted and again after the last, so that other nodes notice both. */
  noteClearing (running: boolean): void {
    this.#token = crypto.getRandomValues(new Uint32Array(2)).join('-')
    this.#entries = this.#entriesWritten = 0
    this.#writes.set(CLEARING, { token: this.#token, running })
  }

  addEntry (): void {
    this.#entries++
  }

  /** Queues the count if it has changed, and says whether it did. Call it only when every entry has been written. */
  queueCount (): boolean {
    if (this.#entries === this.#entriesWritten) {
      return false
    }

    this.#entriesWritten = this.#entries
    this.#writes.set(COUNT, { entries: this.#entries, clearing: this.#token })

    return true
  }

  /** Resolves if the store takes a record and then shows it. */
  async checkStore (): Promise<void> {
    this.queueCheck()
    await this.#writes.flush()
  }

  /** Whether the store shows the count or the check record. Finding either proves that the store can be read. */
  async isShown (signal: AbortSignal): Promise<boolean> {
    return await hasKey(this.#datastore, COUNT, signal) || hasKey(this.#datastore, CHECK, signal)
  }

  /** Queues the check record. It returns false if that was queued already. */
  queueCheck (): boolean {
    const isNew = !this.#writes.changes.has(CHECK)

    if (isNew) {
      this.#writes.set(CHECK, {})
    }

    return isNew
  }

  async #readClearing (signal: AbortSignal): Promise<Clearing> {
    return this.#writes.changes.has(CLEARING) ? { token: this.#token } : await readRecord(this.#datastore, CLEARING, signal) ?? {}
  }
}
