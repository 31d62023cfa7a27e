import { reasonOf } from '../../../errors.ts'
import { printable } from '../../../options/warn.ts'
import { CLEARED_MARKS, MARKS, ROLLBACKS } from './format.ts'
import { Ledger } from './ledger.ts'
import { LevelLog } from './level-log.ts'
import { Loader } from './loader.ts'
import { forEachPaced } from './pace.ts'
import { Quota } from './quota.ts'
import { StoredPeers } from './stored-peers.ts'
import { StoredPins } from './stored-pins.ts'
import { WriteQueue } from './write-queue.ts'
import type { Mark } from './mark.ts'
import type { Presence } from './stored-peers.ts'
import type { MarkDatastore } from '../interface.ts'

export interface MarkStoreInit {
  datastore: MarkDatastore
  limit: number
  /** Only the first warning of each `kind` needs to be shown. */
  warn(message: string, kind: string): void
  onUnsaved(marks: number, reason: string): void
}

/**
 * Keeps the marks in memory in step with the datastore, which other nodes may share. A mark that is found in the store counts at
 * once. A mark that is missing there stays in memory until the store shows that it was cleared, since a failing store may deny
 * having it. format.ts describes the stored entries.
 */
export class MarkStore {
  readonly marks: StoredPeers
  readonly rollbacks: StoredPeers
  readonly pins: StoredPins
  readonly quota: Quota
  readonly loader: Loader
  /** The peers whose marks were cleared one by one, and that have no new mark. */
  readonly #cleared: StoredPeers
  readonly #init: MarkStoreInit
  readonly #writes: WriteQueue
  readonly #ledger: Ledger
  readonly #levelLog: LevelLog
  #isCounting = false

  constructor (init: MarkStoreInit) {
    const { datastore, warn } = init

    function onStray (key: string): void {
      warn(`the datastore key ${printable(key, 160)} names no peer, so it and any like it are skipped`, 'stray key')
    }

    this.#init = init
    this.#levelLog = new LevelLog(datastore)
    this.#writes = new WriteQueue(datastore, {
      onFailure (err, keys) {
        init.onUnsaved(keys.filter(key => key.startsWith(MARKS)).length, reasonOf(err))
        warn(`the policy could not write to the datastore, and will try again: ${reasonOf(err)}`, 'write')
      },
      onWritten: async hadFailed => this.#onWritten(hadFailed)
    })
    this.#ledger = new Ledger(datastore, this.#writes)
    this.marks = new StoredPeers(MARKS, datastore, this.#writes, onStray)
    this.rollbacks = new StoredPeers(ROLLBACKS, datastore, this.#writes, onStray)
    this.#cleared = new StoredPeers(CLEARED_MARKS, datastore, this.#writes, onStray)
    this.pins = new StoredPins(datastore, this.#writes, onStray)
    this.quota = new Quota(init.limit)
    this.loader = new Loader({
      list: async (signal, onProgress) => this.#loadAll(signal, onProgress),
      check: async () => this.#ledger.checkStore(),
      onFailure (err) {
        warn(`the policy could not load its marks, and refuses the connections that depend on them while it can't read them: ${reasonOf(err)}`, 'load')
      }
    })
  }

  async open (): Promise<void> {
    this.#writes.resetRetries(true)
    await this.#unload()
  }

  /** Tries once more to write what is queued. The datastore must still be open. */
  async close (): Promise<void> {
    this.#writes.resetRetries(false)

    try {
      await this.#writes.flush()
      // Writing the marks queues a new count, which needs a second flush.
      await this.#writes.flush()
    } catch (err) {
      this.#init.warn(`the node stopped with marks that the datastore did not take: ${reasonOf(err)}`, 'stop')
    }

    await this.#levelLog.settle()
    await this.#unload()
  }

  /** Writes all that is queued, and rejects if any of it fails. */
  async flush (): Promise<void> {
    return this.#writes.flush()
  }

  /** Rejects if the store can't be read. A failing store may just deny every key, so it must show a ledger record or give a listing. */
  async checkReadable (signal: AbortSignal): Promise<void> {
    if (!this.loader.isLoaded) {
      await this.loader.checkReadable(signal)
    } else if (!await this.#ledger.isShown(signal)) {
      await this.loader.checkReadable(signal)

      if (this.#ledger.queueCheck()) {
        this.#writes.flushInBackground()
      }
    }
  }

  /** Brings memory up to date for one peer's mark. */
  async loadOne (name: string, signal: AbortSignal): Promise<Presence> {
    const presence = await this.marks.loadOne(name, signal)

    if (presence === 'missing') {
      await this.loadUnmarked(name, signal)

      const allWereCleared = await this.#ledger.hasNewClearing(signal)

      this.#onMissing(name, allWereCleared)

      if (allWereCleared) {
        this.loader.reload().catch(() => {})
      }
    }

    return presence
  }

  /** Brings memory up to date for one peer's pin. */
  async loadPin (name: string, signal: AbortSignal): Promise<void> {
    if (await this.pins.loadOne(name, signal) === 'missing') {
      const allWereCleared = await this.#ledger.hasNewClearing(signal)

      await this.pins.onMissing(name, allWereCleared, signal)

      if (allWereCleared) {
        this.loader.reload().catch(() => {})
      }
    }

    if (this.pins.names.has(name)) {
      await this.rollbacks.follow(name, signal)
    }
  }

  /** Reads whether an unmarked peer is in rollback or was cleared. Call it before marking the peer. */
  async loadUnmarked (name: string, signal: AbortSignal): Promise<void> {
    await Promise.all([this.rollbacks.follow(name, signal), this.#cleared.follow(name, signal)])
  }

  /** The value of a mark. The store is asked only once. */
  async valueOf (name: string, signal: AbortSignal): Promise<Mark | undefined> {
    const mark = this.quota.get(name) ?? await this.marks.readValue(name, signal)

    if (mark != null && this.marks.names.has(name) && this.quota.get(name) == null) {
      this.quota.set(name, mark)
    }

    return this.quota.get(name)
  }

  wasCleared (name: string): boolean {
    return this.#cleared.names.has(name)
  }

  /** Stores a mark. If `replacesAnother` is set, the caller will evict another mark, so the count stays the same. */
  put (name: string, mark: Mark, replacesAnother = false): void {
    if (this.wasCleared(name)) {
      this.#cleared.delete(name)
    } else if (!this.marks.names.has(name) && !replacesAnother) {
      this.#ledger.addEntry()
    }

    this.marks.put(name, mark)
    this.quota.set(name, mark)
    this.#writes.flushInBackground()
  }

  evict (name: string): void {
    this.marks.delete(name)
    this.quota.delete(name)
    this.#writes.flushInBackground()
  }

  clear (name: string): void {
    this.#cleared.put(name, {})
    this.evict(name)
  }

  async clearAll (): Promise<void> {
    this.#ledger.noteClearing(true)
    await forEachPaced([...this.marks.names], name => { this.evict(name) })
    await forEachPaced([...this.#cleared.names], name => { this.#cleared.delete(name) })
    await this.pins.clearAll()

    try {
      await this.#writes.flush()
    } finally {
      this.#ledger.noteClearing(false)
      this.#writes.flushInBackground()
    }
  }

  /** Forgets all but the unwritten changes, since the store may change while the node is stopped. */
  async #unload (): Promise<void> {
    await this.loader.reset()
    this.#isCounting = false
    this.marks.unload()
    this.rollbacks.unload()
    this.#cleared.unload()
    this.pins.unload()
    this.quota.clear()
  }

  async #loadAll (signal: AbortSignal, onProgress: () => void): Promise<void> {
    const reading = await this.#ledger.read(signal)
    const missing = await this.marks.load(signal, onProgress)
    const listed = this.marks.names.size - missing.length
    // Pins are read before rollbacks. Otherwise a rollback could end between the two reads, and we would clear the peer's new pin.
    const missingPins = await this.pins.load(signal, onProgress)

    await this.#cleared.followAll(signal, onProgress)
    await this.rollbacks.followAll(signal, onProgress)

    const allWereCleared = await this.#ledger.hasNewClearing(signal)

    missing.forEach(name => { this.#onMissing(name, allWereCleared) })

    for (const name of missingPins) {
      await this.pins.onMissing(name, allWereCleared, signal)
      onProgress()
    }

    // A peer can have both a mark and the record of a cleared one. It counts once.
    const entries = listed + [...this.#cleared.names].filter(name => !this.marks.names.has(name)).length

    // The ledger is read again, since another node may have begun to clear all marks during the listing.
    if (!this.loader.isLoaded && entries < reading.expected && (await this.#ledger.read(signal)).expected >= reading.expected) {
      this.#init.warn(`the datastore has lost ${reading.expected - entries} marks, so those peers may connect classically until they are marked again`, 'count')
    }

    if (!this.loader.isLoaded || (allWereCleared && reading.clearing.running !== true)) {
      this.#ledger.adopt(reading, entries)
      this.#isCounting = true
    }

    // A node that could not read a peer's rollback entry may have marked or pinned that peer.
    for (const name of this.rollbacks.names) {
      if (this.marks.names.has(name)) {
        this.clear(name)
      }

      if (this.pins.names.has(name)) {
        this.pins.clear(name)
      }
    }

    // This writes the changes that were still queued when the node last stopped.
    this.#writes.flushInBackground()
    this.#queueCount()
  }

  /** Handles a mark that is in memory but not in the store. A cleared mark is forgotten, and a lost one is written again. */
  #onMissing (name: string, allWereCleared: boolean): void {
    // From half the limit on, another node may have evicted the mark. It then stays in memory until a restart, and is not rewritten.
    const isLost = this.marks.names.size < this.quota.tlsLimit

    if (allWereCleared || this.wasCleared(name) || this.rollbacks.names.has(name)) {
      this.marks.names.delete(name)
      this.quota.delete(name)
    } else if (isLost && this.marks.names.has(name)) {
      this.put(name, this.quota.get(name) ?? {})
      this.#init.warn('the datastore has lost marks while the node ran, so the policy writes again those that it misses', 'lost')
    }
  }

  async #onWritten (hadFailed: boolean): Promise<void> {
    this.#queueCount()

    if (hadFailed) {
      await this.#levelLog.save()
    } else {
      this.#levelLog.saveSoon()
    }
  }

  #queueCount (): void {
    if (this.#writes.changes.size === 0 && this.#isCounting && this.#ledger.queueCount()) {
      this.#writes.flushInBackground()
    }
  }
}
