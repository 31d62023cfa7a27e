import { withDeadline } from '../../deadline.ts'
import { HYBRID_PROTOCOL } from '../../protocols.ts'
import { chunks, forEachPaced } from './pace.ts'
import type { MarkStore, MarkStoreInit } from './mark-store.ts'
import type { Mark } from './mark.ts'
import type { Presence } from './stored-peers.ts'

/** How long a new mark waits for each read of the store. If the read fails or is late, the mark is placed without it. */
const READ_WAIT_MS = 1000
const READS_AT_ONCE = 16

export interface Arrival {
  mark: Mark

  /** Whether the connection used the best protocol that the peer has. Only then may it change the mark's `protocol`. */
  isBest: boolean
}

/** Stores the mark of each peer that connects post-quantum, if the quota allows. A stranger is a peer that has only dialed in. */
export class Marker {
  /** The peers whose marks wait for the store. They count as marked meanwhile. */
  readonly arrivals = new Map<string, Arrival>()
  readonly #store: MarkStore
  readonly #init: MarkStoreInit
  readonly #tasks = new Set<Promise<void>>()
  readonly #onPlaced: (name: string) => Promise<void>
  #leaving = 0
  #running = new AbortController()
  #census: Promise<void> | undefined

  /** `onPlaced` is called after each arrival, even if its mark was not stored. `settle` waits for those calls too. */
  constructor (store: MarkStore, init: MarkStoreInit, onPlaced: (name: string) => Promise<void>) {
    this.#store = store
    this.#init = init
    this.#onPlaced = onPlaced
  }

  start (): void {
    this.#running = new AbortController()
  }

  /** Stops waiting for the listing, and places the waiting marks by what is in memory. */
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

    const task = this.#place(name, arrival).then(async () => this.#onPlaced(name)).finally(() => this.#tasks.delete(task))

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
    const presence = await briefly(async signal => this.#learnOf(name, arrival.mark, signal))

    if (!marks.names.has(name)) {
      await this.#learnOfRoom(arrival.mark)
    }

    // A later connection has replaced this arrival, or the mark was cleared meanwhile.
    if (this.arrivals.get(name) !== arrival) {
      return
    }

    this.arrivals.delete(name)

    if (rollbacks.names.has(name)) {
      return
    }

    if (!marks.names.has(name)) {
      await this.#insert(name, arrival.mark, presence != null)
    } else if (presence == null || (presence === 'missing' && arrival.mark.dialed === true)) {
      // Another node may have cleared or evicted the mark that memory has.
      this.#store.put(name, forBlindWrite(arrival.mark))
    } else {
      this.#update(name, arrival)
    }
  }

  async #learnOf (name: string, { dialed }: Mark, signal: AbortSignal): Promise<Presence> {
    const store = this.#store
    const presence = await store.loadOne(name, signal)

    if (presence === 'absent') {
      await store.loadUnmarked(name, signal)
    } else if (presence === 'stored' && dialed === true) {
      await store.valueOf(name, signal)
    }

    return presence
  }

  async #learnOfRoom ({ dialed }: Mark): Promise<void> {
    const store = this.#store
    const { signal } = this.#running

    // A stranger waits for the whole listing, which shows whether there is room. A dialed peer waits briefly, and may pass the limit.
    if (dialed !== true) {
      await store.loader.load(signal).catch(() => {})
    }

    await briefly(async () => {
      await store.loader.load(signal)
      await this.#readValues(signal)
    })
  }

  /** Reads the value of every mark for the quota. That is slow, so it is done only from half the limit on. */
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

  /** Updates an existing mark. An inbound connection doesn't read the stored value, so it updates only a value that is in memory. */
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

  async #insert (name: string, mark: Mark, wasRead: boolean): Promise<void> {
    const { fits, evict } = this.#store.quota.findRoom(mark, this.#total)
    const wasCleared = this.#store.wasCleared(name)

    if (fits) {
      this.#store.put(name, wasRead && this.#store.loader.isLoaded ? mark : forBlindWrite(mark), evict != null)
    }

    if (!fits || evict != null) {
      this.#onFull()
    }

    if (evict != null) {
      await this.#evict(evict, wasCleared)
    }
  }

  /** The ledger's count must not fall. So if the new mark replaced a cleared mark's record, the evicted mark leaves such a record. */
  async #evict (name: string, leavesRecord: boolean): Promise<void> {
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
    } else if (leavesRecord) {
      this.#store.clear(name)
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

/** A mark that is written without a read may overwrite a dialed peer's mark. So it never says `dialed: false`, which allows eviction. */
function forBlindWrite (mark: Mark): Mark {
  return mark.dialed === true ? mark : { protocol: mark.protocol, since: mark.since }
}

export async function briefly <T> (read: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
  return withDeadline(READ_WAIT_MS, read).catch(() => undefined)
}
