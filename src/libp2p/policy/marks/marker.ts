import { withDeadline } from '../../deadline.ts'
import { HYBRID_PROTOCOL } from '../../protocols.ts'
import { chunks, forEachPaced } from './pace.ts'
import type { MarkStore, MarkStoreInit } from './mark-store.ts'
import type { Mark } from './mark.ts'

/** How long a new mark waits for a read that would place it better. It is written whatever comes of the read. */
const READ_WAIT_MS = 1000
const READS_AT_ONCE = 16

export interface Arrival {
  mark: Mark

  /** Whether the connection showed the peer's best protocol. */
  isBest: boolean
}

/** Stores the mark of each peer that connects post-quantum, as far as the quota allows. */
export class Marker {
  /** The peers whose marks wait for the store. They count as marked meanwhile. */
  readonly arrivals = new Map<string, Arrival>()
  readonly #store: MarkStore
  readonly #init: MarkStoreInit
  readonly #tasks = new Set<Promise<void>>()
  #leaving = 0
  #running = new AbortController()
  #census: Promise<void> | undefined

  constructor (store: MarkStore, init: MarkStoreInit) {
    this.#store = store
    this.#init = init
  }

  start (): void {
    this.#running = new AbortController()
  }

  /** Places the arrivals by what is known now. */
  async stop (): Promise<void> {
    this.#running.abort()
    await this.settle()
  }

  async settle (): Promise<void> {
    await Promise.all(this.#tasks)
  }

  add (name: string, arrival: Arrival): void {
    const isStranger = arrival.mark.dialed !== true

    if (isStranger && this.arrivals.has(name)) {
      return
    }

    if (isStranger && !this.#store.loader.isLoaded && this.arrivals.size >= this.#init.limit) {
      this.#onFull()

      return
    }

    this.arrivals.set(name, arrival)

    const task = this.#place(name, arrival).finally(() => this.#tasks.delete(task))

    this.#tasks.add(task)
  }

  warnIfFull (): void {
    if (this.#total >= this.#init.limit) {
      this.#warn()
    }
  }

  get #total (): number {
    return this.#store.marks.names.size - this.#leaving
  }

  async #place (name: string, arrival: Arrival): Promise<void> {
    const { marks, rollbacks } = this.#store

    await this.#learnOf(name, arrival.mark)

    // A later connection has taken its place, or the mark was cleared meanwhile.
    if (this.arrivals.get(name) !== arrival) {
      return
    }

    this.arrivals.delete(name)

    if (!rollbacks.names.has(name)) {
      await (marks.names.has(name) ? this.#update(name, arrival) : this.#insert(name, arrival.mark))
    }
  }

  async #learnOf (name: string, { dialed }: Mark): Promise<void> {
    const store = this.#store
    const { signal } = this.#running

    await briefly(async deadline => {
      await store.loadOne(name, deadline)

      if (!store.marks.names.has(name)) {
        await store.loadUnmarked(name, deadline)
      } else if (dialed === true) {
        await store.valueOf(name, deadline)
      }
    })

    if (store.marks.names.has(name)) {
      return
    }

    // Only the whole list shows whether a stranger fits. A peer that we dialed is worth going over the limit.
    if (dialed !== true) {
      await store.loader.load(signal).catch(() => {})
    }

    await briefly(async () => {
      await store.loader.load(signal)
      await this.#readValues(signal)
    })
  }

  /** The quota needs the marks' values only near a limit, and reading them all is slow. */
  async #readValues (signal: AbortSignal): Promise<void> {
    const { marks, quota } = this.#store

    if (this.#total < quota.tlsLimit || quota.size >= this.#total) {
      return
    }

    this.#census ??= forEachPaced(chunks([...marks.names], READS_AT_ONCE), async names => {
      await Promise.all(names.map(async name => this.#store.valueOf(name, signal)))
    }, signal).finally(() => { this.#census = undefined })

    await this.#census
  }

  /** Only a dial reads the value. If that fails, the mark counts as one that says nothing. */
  #update (name: string, { mark, isBest }: Arrival): void {
    const old = this.#store.quota.get(name) ?? (mark.dialed === true ? {} : undefined)

    if (old == null) {
      return
    }

    const moved = isBest && mark.protocol !== (old.protocol ?? HYBRID_PROTOCOL) ? { protocol: mark.protocol, since: mark.since } : undefined
    const dialed = old.dialed === false && mark.dialed === true ? { dialed: true, host: mark.host } : undefined

    if (moved != null || dialed != null) {
      this.#store.put(name, { ...old, ...moved, ...dialed })
    }
  }

  async #insert (name: string, mark: Mark): Promise<void> {
    const { fits, evict } = this.#store.quota.findRoom(mark, this.#total)

    if (fits) {
      // Without the list this may overwrite the mark of a dialed peer, so it must not become a stranger's.
      const isSure = mark.dialed === true || this.#store.loader.isLoaded

      this.#store.put(name, isSure ? mark : { protocol: mark.protocol, since: mark.since }, evict != null)
    }

    if (!fits || evict != null) {
      this.#onFull()
    }

    if (evict != null) {
      await this.#evict(evict)
    }
  }

  async #evict (name: string): Promise<void> {
    const { marks, quota } = this.#store
    const wasDialed = quota.get(name)?.dialed

    quota.delete(name)
    this.#leaving++

    const stored = await briefly(async signal => marks.readValue(name, signal))
    const latest = quota.get(name) ?? stored

    this.#leaving--

    // This node, or another on the store, may have dialed the peer since its value was read.
    if (wasDialed === false && latest?.dialed === true) {
      quota.set(name, latest)
    } else {
      this.#store.evict(name)
    }
  }

  #onFull (): void {
    this.#init.onUnsaved(1, `the limit of ${this.#init.limit} marks is reached`)
    this.#warn()
  }

  #warn (): void {
    this.#init.warn(`the limit of ${this.#init.limit} marks, or of half as many on TLS, is reached, so some peers go unmarked: raise maxKnownPeers`, 'limit')
  }
}

async function briefly <T> (read: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
  return withDeadline(READ_WAIT_MS, read).catch(() => undefined)
}
