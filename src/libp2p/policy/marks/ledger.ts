import { hasKey, readRecord } from './datastores.ts'
import { CHECK, CLEARING, COUNT } from './format.ts'
import type { WriteQueue } from './write-queue.ts'
import type { MarkDatastore } from '../interface.ts'

/** The latest `clearKnownPeers` on the store. There is no token if nobody has called it. */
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
 * Counts the store's entries, which are its marks and its records of single cleared marks. An eviction swaps one
 * entry for another, so only a clearing of all marks makes them fewer. A count holds until the next such clearing.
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
    // A store that was reopened may have lost its count too, which this process still knows.
    const remembered = this.#token === clearing.token ? this.#entriesWritten : 0

    return { clearing, expected: Math.max(stored, remembered) }
  }

  /** Starts the count from a listing. */
  adopt ({ clearing, expected }: Reading, entries: number): void {
    this.#token = clearing.token
    this.#entries = entries
    this.#entriesWritten = expected
  }

  /** Whether the store shows a clearing that memory doesn't reflect. A store that fails shows none. */
  async hasNewClearing (signal: AbortSignal): Promise<boolean> {
    const known = this.#token
    const { token } = await this.#readClearing(signal)

    return token != null && token !== known && token !== this.#token
  }

  /** Other nodes must see the clearing before its first mark goes, and again when its last has gone. */
  noteClearing (running: boolean): void {
    this.#token = crypto.getRandomValues(new Uint32Array(2)).join('-')
    this.#entries = this.#entriesWritten = 0
    this.#writes.set(CLEARING, { token: this.#token, running })
  }

  addEntry (): void {
    this.#entries++
  }

  /** Call it only when every entry is written. It says whether there was a new count to queue. */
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

  /** A store with marks has a count, and one without them is given a check. */
  async isShown (signal: AbortSignal): Promise<boolean> {
    return await hasKey(this.#datastore, COUNT, signal) || hasKey(this.#datastore, CHECK, signal)
  }

  /** Says whether the check was not queued already. */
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
