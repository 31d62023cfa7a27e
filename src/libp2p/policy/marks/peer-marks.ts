import { raceSignal } from 'race-signal'
import { withDeadline } from '../../deadline.ts'
import { HYBRID_PROTOCOL } from '../../protocols.ts'
import { isInMemory } from './datastores.ts'
import { MarkStore } from './mark-store.ts'
import { nameOf } from './mark.ts'
import { Marker } from './marker.ts'
import { PeerPins } from './peer-pins.ts'
import type { MarkStoreInit } from './mark-store.ts'
import type { Arrival } from './marker.ts'
import type { PeerId } from '@libp2p/interface'

/** How long a start waits for the marks to load, so that a small store gives its warnings by then. The load goes on afterwards. */
const START_WAIT_MS = 200

/** How long a dial waits for each read that only plans its proposals. Such a read saves at most a round trip, so the wait is short. */
export const DIAL_WAIT_MS = 50

export interface PeerMarksInit extends MarkStoreInit {
  /** The option `rollbacks`: peers that count as unmarked, whatever the store says. */
  rollbacks: PeerId[]

  /** The option `pins`, by each peer's name in the store. */
  pins: ReadonlyMap<string, readonly string[]>

  /** Whether the node checks ML-DSA proofs, without which it can't hold a peer to a pin. */
  seesProofs(): boolean
}

/** The peers that have connected post-quantum, and those that may roll back. */
export class PeerMarks {
  readonly pins: PeerPins
  readonly #init: PeerMarksInit
  readonly #store: MarkStore
  readonly #marker: Marker
  readonly #setAside: Set<string>

  constructor (init: PeerMarksInit) {
    this.#init = init
    this.#store = new MarkStore(init)
    this.#marker = new Marker(this.#store, init, async name => this.pins.storeClaim(name))
    this.#setAside = new Set(init.rollbacks.map(nameOf))
    this.pins = new PeerPins({ ...init, store: this.#store, marker: this.#marker, configured: init.pins, setAside: this.#setAside })
  }

  async start (): Promise<void> {
    await this.#store.open()
    this.#marker.start()

    // The node starts even if the load fails. The store warns, and connections that need the marks are refused.
    await withDeadline(START_WAIT_MS, async () => {
      await this.#store.loader.load()
      this.#marker.warnIfFull()

      if (this.#store.pins.names.size > 0 && !this.#init.seesProofs()) {
        this.#init.warn('the datastore has pins, which this node ignores since it checks no proofs: give it noiseHFS({ identity: mlDsaIdentity() })', 'pins')
      }
    }).catch(() => {})
  }

  async stop (): Promise<void> {
    await this.#marker.stop()
    await this.#store.close()
  }

  /** Warns if the store is lost at a restart. Call it when the rule depends on the marks. */
  warnIfForgetful (): void {
    if (isInMemory(this.#init.datastore)) {
      this.#init.warn('the policy keeps its marks in memory, so it forgets every peer at a restart: give the node a persistent datastore', 'memory')
    }
  }

  /** Whether memory has a mark for the peer. Call `lookUp` before you trust an answer of false. */
  has (peer: PeerId): boolean {
    return this.#has(nameOf(peer))
  }

  /** Asks the store about one peer. It rejects if that leaves open whether the peer is marked. */
  async lookUp (peer: PeerId, signal = new AbortController().signal): Promise<void> {
    const name = nameOf(peer)

    if (this.#setAside.has(name)) {
      return
    }

    try {
      // A failing store can't remove a mark from memory. So only an unmarked peer needs the check that the store works.
      await Promise.all([this.#has(name) || this.#store.checkReadable(signal), this.#loadOne(name, signal)])
    } catch (err) {
      if (!this.#has(name)) {
        throw err
      }
    }
  }

  /** Reads a peer's mark again, if the store answers in time for a dial. */
  async confirm (peer: PeerId): Promise<void> {
    await withDeadline(DIAL_WAIT_MS, async signal => this.#store.loadOne(nameOf(peer), signal)).catch(() => {})
  }

  add (peer: PeerId, arrival: Arrival): void {
    const name = nameOf(peer)

    if (!this.#setAside.has(name)) {
      this.#marker.add(name, arrival)
    }
  }

  /** The protocol on which a marked peer is expected, or the hybrid if the store doesn't tell in time. */
  async protocolOf (peer: PeerId): Promise<string> {
    const name = nameOf(peer)
    const mark = await withDeadline(DIAL_WAIT_MS, async signal => this.#store.valueOf(name, signal)).catch(() => undefined)

    return (mark ?? this.#marker.arrivals.get(name)?.mark)?.protocol ?? HYBRID_PROTOCOL
  }

  async list (signal?: AbortSignal): Promise<PeerId[]> {
    const { marks, pins } = this.#store

    await this.#catchUp(signal)

    // A pin outlives a mark that was evicted.
    return marks.toPeerIds([...new Set([...marks.names, ...pins.names])].filter(name => !this.#mayRollBack(name)), signal)
  }

  async listRollbacks (signal?: AbortSignal): Promise<PeerId[]> {
    const { rollbacks } = this.#store

    await this.#catchUp(signal)

    return rollbacks.toPeerIds([...new Set([...rollbacks.names, ...this.#setAside])], signal)
  }

  async delete (peer: PeerId, signal?: AbortSignal): Promise<void> {
    await this.#change(signal, () => { this.#unmark(nameOf(peer)) })
  }

  async clear (signal?: AbortSignal): Promise<void> {
    await this.#catchUp(signal)
    await this.#change(signal, async () => this.#store.clearAll())
  }

  async allowRollback (peer: PeerId, signal?: AbortSignal): Promise<void> {
    await this.#change(signal, () => {
      this.#store.rollbacks.put(nameOf(peer), { since: new Date().toISOString() })
      this.#unmark(nameOf(peer))
    })
  }

  async endRollback (peer: PeerId, signal?: AbortSignal): Promise<void> {
    await this.#change(signal, () => { this.#store.rollbacks.delete(nameOf(peer)) })
  }

  #has (name: string): boolean {
    return this.#hasMark(name) && !this.#mayRollBack(name)
  }

  #mayRollBack (name: string): boolean {
    return this.#store.rollbacks.names.has(name) || this.#setAside.has(name)
  }

  #hasMark (name: string): boolean {
    return this.#store.marks.names.has(name) || this.#marker.arrivals.has(name)
  }

  /** Reads a marked peer's rollback entry too. A node whose store was failing or slow may have marked a peer in rollback. */
  async #loadOne (name: string, signal: AbortSignal): Promise<void> {
    await this.#store.loadOne(name, signal)

    if (this.#hasMark(name)) {
      await this.#store.rollbacks.follow(name, signal)
    }
  }

  #unmark (name: string): void {
    this.#marker.arrivals.delete(name)
    this.pins.dropClaim(name)
    this.#store.pins.clear(name)
    this.#store.clear(name)
  }

  /** The store is listed anew, since other nodes may have changed it. */
  async #catchUp (signal: AbortSignal | undefined): Promise<void> {
    await this.#store.loader.reload(signal)
    await raceSignal(this.#marker.settle(), signal)
  }

  /** The change holds in memory before it is written, and stays queued if the store fails or the signal fires. */
  async #change (signal: AbortSignal | undefined, change: () => void | Promise<void>): Promise<void> {
    signal?.throwIfAborted()
    await raceSignal(Promise.resolve(change()), signal)
    await raceSignal(this.#store.flush(), signal)
  }
}
