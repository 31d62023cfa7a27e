import { reasonOf } from '../../../errors.ts'
import { printable } from '../../../options/warn.ts'
import { withDeadline } from '../../deadline.ts'
import { Ledger } from './ledger.ts'
import { Loader } from './loader.ts'
import { Quota } from './quota.ts'
import { StoredPeers } from './stored-peers.ts'
import { WriteQueue } from './write-queue.ts'
import type { Mark } from './mark.ts'
import type { MarkDatastore } from '../interface.ts'

// The marks have keys of their own, since the peer store expires peers and overwrites their metadata.
const MARKS = '/libp2p-noise-hfs/post-quantum-peers/v1/'
const ROLLBACKS = '/libp2p-noise-hfs/rollback-peers/v1/'

/** How long a change waits for a read that would let it be made better. It is made whatever comes of the read. */
export const READ_WAIT_MS = 1000

export interface MarkStoreInit {
  datastore: MarkDatastore
  limit: number
  /** Only the first warning of each `kind` needs to be shown. */
  warn(message: string, kind: string): void
  onUnsaved(marks: number, reason: string): void
}

/**
 * Keeps memory and the datastore in step. Other nodes may use the same store, so what it has counts at once. A mark that it
 * lacks counts until the ledger shows that someone has removed marks. docs/downgrade.md has the stored format.
 */
export class MarkStore {
  readonly marks: StoredPeers
  readonly rollbacks: StoredPeers
  readonly quota: Quota
  readonly loader: Loader
  readonly #init: MarkStoreInit
  readonly #writes: WriteQueue
  readonly #ledger: Ledger

  constructor (init: MarkStoreInit) {
    const { datastore, warn } = init

    function onStray (key: string): void {
      warn(`the datastore key ${printable(key, 160)} names no peer, so it and any like it are skipped`, 'stray key')
    }

    this.#init = init
    this.#writes = new WriteQueue(datastore, {
      onFailure (err, keys) {
        init.onUnsaved(keys.filter(key => key.startsWith(MARKS)).length, reasonOf(err))
        warn(`the policy could not write to the datastore, and will try again: ${reasonOf(err)}`, 'write')
      },
      onWritten: () => { this.#count() }
    })
    this.#ledger = new Ledger(datastore, this.#writes)
    this.marks = new StoredPeers(MARKS, datastore, this.#writes, onStray)
    this.rollbacks = new StoredPeers(ROLLBACKS, datastore, this.#writes, onStray)
    this.quota = new Quota(init.limit)
    this.loader = new Loader(async (signal, onProgress) => this.#loadAll(signal, onProgress), err => {
      warn(`the policy could not load its marks, and refuses classical connections while it can't read them: ${reasonOf(err)}`, 'load')
    })
  }

  async open (): Promise<void> {
    this.#writes.resetRetries(true)
    await this.#unload()
  }

  async close (): Promise<void> {
    this.#writes.resetRetries(false)

    try {
      await this.#writes.flush()
      // The count follows the marks.
      await this.#writes.flush()
      await this.#writes.secure()
    } catch (err) {
      this.#init.warn(`the node stopped with marks that the datastore did not take: ${reasonOf(err)}`, 'stop')
    }

    await this.#unload()
  }

  /** Writes all that is queued, and rejects if any of it fails. */
  async flush (): Promise<void> {
    return this.#writes.flush()
  }

  /** Brings memory up to date for one peer. */
  async loadOne (name: string, signal: AbortSignal): Promise<void> {
    const [lacksMark, lacksRollback] = await Promise.all([this.marks.loadOne(name, signal), this.rollbacks.loadOne(name, signal)])

    if (lacksRollback) {
      this.rollbacks.names.delete(name)
    }

    if (lacksMark) {
      await this.#onMissing([name], signal)
    }
  }

  /** The value of a mark. The store is asked only once. */
  async valueOf (name: string, signal: AbortSignal): Promise<Mark | undefined> {
    const mark = this.quota.get(name) ?? await this.marks.readValue(name, signal)

    if (mark != null && this.marks.names.has(name) && this.quota.get(name) == null) {
      this.quota.set(name, mark)
    }

    return this.quota.get(name)
  }

  put (name: string, mark: Mark): void {
    this.marks.put(name, mark)
    this.quota.set(name, mark)
    this.#writes.flushInBackground()
  }

  /** It must come before `remove`, and never rejects. */
  async prepareRemoval (): Promise<void> {
    await withDeadline(READ_WAIT_MS, async signal => this.#ledger.othersHaveRemoved(signal)).catch(() => {})
  }

  remove (name: string): void {
    this.#ledger.noteRemoval()
    this.marks.delete(name)
    this.quota.delete(name)
    this.#writes.flushInBackground()
  }

  /** The store may change while the node is stopped, so only the peers that it doesn't have yet are kept. */
  async #unload (): Promise<void> {
    await this.loader.reset()
    this.marks.unload()
    this.rollbacks.unload()
    this.quota.clear()
  }

  async #loadAll (signal: AbortSignal, onProgress: () => void): Promise<void> {
    const expected = await this.#ledger.audit(async () => {
      await this.#onMissing(await this.marks.load(signal, onProgress), signal)
    }, signal)
    const found = this.marks.names.size

    for (const name of await this.rollbacks.load(signal, onProgress)) {
      this.rollbacks.names.delete(name)
    }

    if (found < expected) {
      this.#init.warn(
        `the datastore had ${expected} marks and now has ${found}, so the other peers may connect classically until they are marked again`, 'count'
      )
    }

    // A peer in rollback may have been marked while that could not be read.
    for (const name of this.rollbacks.names) {
      if (this.marks.names.has(name)) {
        this.remove(name)
      }
    }

    // It writes what the last stop could not.
    this.#writes.flushInBackground()
  }

  async #onMissing (names: string[], signal: AbortSignal): Promise<void> {
    const wereRemoved = names.length > 0 && await this.#ledger.othersHaveRemoved(signal)

    for (const name of names.filter(name => this.marks.names.has(name))) {
      if (wereRemoved) {
        this.marks.names.delete(name)
        this.quota.delete(name)
      } else {
        this.put(name, this.quota.get(name) ?? {})
        this.#init.warn('the datastore has lost marks while the node ran, so the policy writes again those that it misses', 'lost')
      }
    }
  }

  #count (): void {
    if (this.loader.isLoaded && this.#ledger.noteCount(this.marks.names.size)) {
      this.#writes.flushInBackground()
    }
  }
}
