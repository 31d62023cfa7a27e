// A write that fails on a full disk damages LevelDB's log. The database still accepts later writes, but drops them when it is next
// opened. We can't always see the failure, since other code writes to the same database. So we start a new log after our writes, at
// most every 10 seconds. We also start one at a stop, and when our own writes work again after a failure.
import { withDeadline } from '../../deadline.ts'
import { storesIn } from './datastores.ts'
import type { MarkDatastore } from '../interface.ts'

/** Each save makes a file that LevelDB has to merge, so a busy node saves no more often than this. */
const SAVE_EVERY_MS = 10_000
const SAVE_TIMEOUT_MS = 4000

interface Level {
  compactRange(start: string, end: string): Promise<void>
}

/** Has datastore-level save what it holds in memory, and start a new log. It does nothing for other stores. */
export class LevelLog {
  readonly #databases: Level[]
  #pause: ReturnType<typeof setTimeout> | undefined
  #hasUnsaved = false
  #saving: Promise<unknown> | undefined

  constructor (datastore: MarkDatastore) {
    this.#databases = storesIn(datastore).map(store => Reflect.get(store, 'db')).filter(db => db?.compactRange != null)
  }

  /** Call it after a write. */
  saveSoon (): void {
    this.#hasUnsaved = this.#databases.length > 0

    if (this.#hasUnsaved && this.#pause == null) {
      void this.save()

      this.#pause = setTimeout(() => {
        this.#pause = undefined

        if (this.#hasUnsaved) {
          this.saveSoon()
        }
      }, SAVE_EVERY_MS).unref()
    }
  }

  /** It never rejects. */
  async save (): Promise<void> {
    // No key lies in this range, so nothing else is rewritten.
    const compact = async (): Promise<unknown> => Promise.all(this.#databases.map(async db => db.compactRange('\uffff', '\uffff')))

    this.#hasUnsaved = false
    this.#saving = withDeadline(SAVE_TIMEOUT_MS, compact).catch(() => {})
    await this.#saving
  }

  /** Saves what is left, and leaves no timer. */
  async settle (): Promise<void> {
    clearTimeout(this.#pause)
    this.#pause = undefined
    await (this.#hasUnsaved ? this.save() : this.#saving)
  }
}
