import { Key } from 'interface-datastore'
import { withDeadline } from '../deadline.ts'
import { forEachPaced } from './pace.ts'
import type { MarkDatastore } from './interface.ts'

// Many stores commit a batch one entry after another, so several small batches run side by side.
const BATCH_SIZE = 16
const BATCHES_AT_ONCE = 16
const COMMIT_TIMEOUT_MS = 4000
const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 60_000

interface Change {
  /** `undefined` deletes the key. */
  value: Uint8Array | undefined
  failures: number
}

type Entry = [key: string, change: Change]

/** Changes on their way to a datastore. One that fails stays queued until it is written or replaced. */
export class WriteQueue {
  readonly #datastore: MarkDatastore
  readonly #onFailure: (err: unknown, unsaved: number) => void
  readonly #pending = new Map<string, Change>()
  /** For each commit that has not settled, the newest change to each of its keys. */
  readonly #unsettled = new Set<Map<string, Change>>()
  #running: Promise<unknown> = Promise.resolve()
  #next: Promise<void> | undefined
  #retries = false
  #retryMs = FIRST_RETRY_MS
  #retryTimer: ReturnType<typeof setTimeout> | undefined

  /** `onFailure` is told how many values have now failed for the first time. */
  constructor (datastore: MarkDatastore, onFailure: (err: unknown, unsaved: number) => void) {
    this.#datastore = datastore
    this.#onFailure = onFailure
  }

  /** Queues a value, or a deletion. `flush` writes it. */
  set (key: string, value: Uint8Array | undefined): void {
    const change = { value, failures: 0 }

    this.#pending.set(key, change)

    for (const newest of this.#unsettled) {
      if (newest.has(key)) {
        newest.set(key, change)
      }
    }
  }

  /** Whether the key's deletion is queued. */
  deletes (key: string): boolean {
    return this.#pending.has(key) && this.#pending.get(key)?.value == null
  }

  /** The keys whose deletions are queued. */
  deletions (): Set<string> {
    return new Set([...this.#pending.keys()].filter(key => this.deletes(key)))
  }

  /** The keys whose values are queued. */
  unwritten (): string[] {
    return [...this.#pending.keys()].filter(key => !this.deletes(key))
  }

  /** Writes all that is queued now. The calls that come during one pass share the next. */
  async flush (): Promise<void> {
    if (this.#next == null) {
      this.#next = this.#running.then(async () => {
        this.#next = undefined
        await this.#writeAll()
        this.#retryMs = FIRST_RETRY_MS
      })
      this.#running = this.#next.catch(() => { this.#retryLater() })
    }

    return this.#next
  }

  /** For a caller that doesn't wait. A failure goes to `onFailure`. */
  async flushQuietly (): Promise<void> {
    await this.flush().catch(() => {})
  }

  /** No timer may keep a stopped node's process alive. */
  setRetrying (retries: boolean): void {
    this.#retries = retries
    clearTimeout(this.#retryTimer)
  }

  #retryLater (): void {
    clearTimeout(this.#retryTimer)

    if (this.#retries) {
      this.#retryTimer = setTimeout(() => { void this.flushQuietly() }, this.#retryMs)
      this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS)
    }
  }

  /**
   * New changes go in batches, and whatever is left goes singly: a store may be too slow for a batch, or refuse one
   * key of it. Those that have failed least go first, so that keys which always fail hold up no others.
   */
  async #writeAll (): Promise<void> {
    const entries = [...this.#pending]
    const untried = entries.filter(([, { failures }]) => failures === 0)
    const batched = untried.length > 1 && await this.#writeInBatches(untried, BATCH_SIZE).then(() => true, () => false)
    // Without those that were written, or a round could hold one bad key alone and pass for a store that is down.
    const left = entries.filter(([key, { failures }]) => this.#pending.has(key) && (!batched || failures > 0))

    await this.#writeInBatches(left.sort(([, one], [, other]) => one.failures - other.failures), 1)
  }

  async #writeInBatches (entries: Entry[], size: number): Promise<void> {
    let failure: PromiseRejectedResult | undefined

    await forEachPaced(chunks(entries, size * BATCHES_AT_ONCE), async round => {
      // Since the pass began, a key may have been written, or changed again.
      const due = round.map(([key]) => [key, this.#pending.get(key)]).filter((entry): entry is Entry => entry[1] != null)
      const results = await Promise.allSettled([...chunks(due, size)].map(async batch => this.#commit(batch)))
      const failures = results.filter(result => result.status === 'rejected')

      failure ??= failures[0]

      // A store that takes nothing is down, and waiting for it in every round would hold up a stop.
      if (failures.length > 0 && failures.length === results.length) {
        throw failures[0].reason
      }
    })

    if (failure != null) {
      throw failure.reason
    }
  }

  async #commit (entries: Entry[]): Promise<void> {
    try {
      await withDeadline(COMMIT_TIMEOUT_MS, async signal => this.#write(entries, signal))
    } catch (err) {
      this.#onFailure(err, entries.filter(([, { value, failures }]) => value != null && failures === 0).length)
      entries.forEach(([, change]) => { change.failures++ })

      throw err
    }
  }

  async #write (entries: Entry[], signal: AbortSignal): Promise<void> {
    const newest = new Map(entries)
    const batch = this.#datastore.batch()

    for (const [key, { value }] of entries) {
      if (value == null) {
        batch.delete(new Key(key))
      } else {
        batch.put(new Key(key), value)
      }
    }

    this.#unsettled.add(newest)

    try {
      // With the signal, a store would stop waiting but still write, and we could not learn when.
      await batch.commit()

      // Also after the deadline, or a slow store would be given the same entries for ever.
      for (const [key, change] of entries) {
        if (this.#pending.get(key) === change) {
          this.#pending.delete(key)
        }
      }
    } finally {
      this.#unsettled.delete(newest)

      // A commit that was given up on may have undone a later one.
      for (const [key, change] of signal.aborted ? entries : []) {
        if (newest.get(key)?.value !== change.value) {
          this.set(key, newest.get(key)?.value)
          void this.flushQuietly()
        }
      }
    }
  }
}

function * chunks <T> (items: T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) {
    yield items.slice(start, start + size)
  }
}
