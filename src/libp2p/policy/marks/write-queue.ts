import { Key } from 'interface-datastore'
import PQueue from 'p-queue'
import pRetry from 'p-retry'
import { utf8 } from '../../../noise/bytes.ts'
import { withDeadline } from '../../deadline.ts'
import { chunks, forEachPaced } from './pace.ts'
import type { MarkDatastore } from '../interface.ts'

// Many stores commit a batch one entry after another, so several small batches run side by side.
const BATCH_SIZE = 16
const COMMITS_AT_ONCE = 16
const COMMIT_TIMEOUT_MS = 4000
const BACKOFF = { retries: Infinity, minTimeout: 1000, maxTimeout: 60_000 }

interface Change {
  key: string
  /** `undefined` deletes the key. */
  value: Uint8Array | undefined
  written: boolean
  failures: number
  /** How many commits of this key are still running. Commits of its older values count too. */
  openCommits: number
}

export interface WriteListener {
  /** A commit failed or timed out. `keys` lists its keys that failed for the first time, without deletions. */
  onFailure(err: unknown, keys: string[]): void

  /** A pass has succeeded. `hadFailed` says whether any write has failed since the last call. */
  onWritten(hadFailed: boolean): Promise<void>
}

/**
 * Writes changes to a datastore in passes. A pass writes all that is queued, and reads each key back. A commit fails if it takes
 * over 4 seconds. After a failure the pass is repeated, with a delay that doubles from a second up to a minute.
 */
export class WriteQueue {
  /** The newest change to each key. It stays until it is written and all older commits of that key have ended. */
  readonly changes = new Map<string, Change>()
  readonly #datastore: MarkDatastore
  readonly #listener: WriteListener
  readonly #passes = new PQueue({ concurrency: 1 })
  #lastPass: Promise<void> = Promise.resolve()
  #retries: AbortController | undefined
  #hasFailed = false

  constructor (datastore: MarkDatastore, listener: WriteListener) {
    this.#datastore = datastore
    this.#listener = listener
  }

  /** Queues a record, or a deletion. `flush` writes it. */
  set (key: string, record: object | undefined): void {
    const value = record == null ? undefined : utf8(JSON.stringify(record))

    this.changes.set(key, { key, value, written: false, failures: 0, openCommits: this.changes.get(key)?.openCommits ?? 0 })
  }

  /** Cancels the retry that is waiting. If `allowed` is false, later flushes are not retried. */
  resetRetries (allowed: boolean): void {
    this.#retries?.abort()
    this.#retries = allowed ? new AbortController() : undefined
  }

  /** Writes all that is queued, and rejects if any of it fails. The retries go on in the background. */
  async flush (): Promise<void> {
    const pass = this.#nextPass()

    if (this.#retries != null) {
      this.resetRetries(true)
      pRetry(async attempt => {
        // p-retry would give up on a TypeError, or on a thrown value that is no Error.
        await (attempt === 1 ? pass : this.#nextPass()).catch(cause => { throw new Error('a write failed', { cause }) })
      }, { ...BACKOFF, signal: this.#retries.signal }).catch(() => {})
    }

    return pass
  }

  /** For a caller that doesn't wait. A failure goes to `onFailure`. */
  flushInBackground (): void {
    // If a pass is already waiting to start, it will write this change too.
    if (this.#passes.size === 0) {
      this.flush().catch(() => {})
    }
  }

  /** Callers share the pass that is waiting to start, so that a burst of changes goes in batches. */
  async #nextPass (): Promise<void> {
    if (this.#passes.size === 0) {
      this.#lastPass = this.#passes.add(async () => this.#writeAll())
    }

    return this.#lastPass
  }

  async #writeAll (): Promise<void> {
    const changes = [...this.changes.values()]
    const untried = changes.filter(change => change.failures === 0 && !change.written)

    if (untried.length > 1) {
      await this.#writeInRounds(untried, BATCH_SIZE).catch(() => {})
    }

    // What is left is written one key at a time, so that a bad key can't fail a batch. Keys that failed most often go last.
    await this.#writeInRounds(this.#stillToWrite(changes).sort((a, b) => a.failures - b.failures), 1)

    if (changes.length > 0) {
      const hadFailed = this.#hasFailed

      this.#hasFailed = false
      await this.#listener.onWritten(hadFailed)
    }
  }

  async #writeInRounds (changes: Change[], batchSize: number): Promise<void> {
    let firstFailure: PromiseRejectedResult | undefined

    await forEachPaced(chunks(changes, batchSize * COMMITS_AT_ONCE), async round => {
      const commits = chunks(this.#stillToWrite(round), batchSize).map(async batch => this.#commitInTime(batch))
      const failures = (await Promise.allSettled(commits)).filter(result => result.status === 'rejected')

      firstFailure ??= failures[0]

      // A whole round failed, so the store is down. Trying the other rounds would only delay a stop.
      if (failures.length === COMMITS_AT_ONCE) {
        throw firstFailure.reason
      }
    })

    if (firstFailure != null) {
      throw firstFailure.reason
    }
  }

  /** Skips the changes that were written since the pass began, and takes the newest value of the others. */
  #stillToWrite (changes: Change[]): Change[] {
    return changes.map(({ key }) => this.changes.get(key)).filter((change): change is Change => change?.written === false)
  }

  async #commitInTime (changes: Change[]): Promise<void> {
    try {
      await withDeadline(COMMIT_TIMEOUT_MS, async () => this.#commit(changes))
    } catch (err) {
      this.#hasFailed = true
      this.#listener.onFailure(err, changes.filter(change => change.value != null && change.failures === 0).map(({ key }) => key))
      changes.forEach(change => { change.failures++ })

      throw err
    }
  }

  /** The commit gets no abort signal. An aborted store may still write, and we would not learn when it had. */
  async #commit (changes: Change[]): Promise<void> {
    const batch = this.#datastore.batch()

    for (const { key, value } of changes) {
      if (value == null) {
        batch.delete(new Key(key))
      } else {
        batch.put(new Key(key), value)
      }
    }

    try {
      changes.forEach(change => { change.openCommits++ })
      await batch.commit()
      await Promise.all(changes.map(async change => this.#readBack(change)))
      changes.forEach(change => { change.written = true })
    } finally {
      changes.forEach(change => { this.#onAnswered(change) })
    }
  }

  /** datastore-idb can report success for a batch that failed. */
  async #readBack ({ key, value }: Change): Promise<void> {
    if (await this.#datastore.has(new Key(key)) !== (value != null) && this.changes.get(key)?.value === value) {
      throw new Error('the datastore took a write and does not show it')
    }
  }

  #onAnswered ({ key, value }: Change): void {
    const newest = this.changes.get(key) as Change

    newest.openCommits--

    if (newest.value !== value) {
      // This older commit may have overwritten the newest value, so that value is written again.
      this.changes.set(key, { ...newest, written: false })
      this.flushInBackground()
    } else if (newest.written && newest.openCommits === 0) {
      this.changes.delete(key)
    }
  }
}
