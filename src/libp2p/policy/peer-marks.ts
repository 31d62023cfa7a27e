import { raceSignal } from 'race-signal'
import { reasonOf } from '../../errors.ts'
import { printable } from '../../options/warn.ts'
import { withDeadline } from '../deadline.ts'
import { MarkProtocols } from './mark-protocols.ts'
import { forEachPaced } from './pace.ts'
import { StoredPeers, nameOf } from './stored-peers.ts'
import { WriteQueue } from './write-queue.ts'
import type { MarkDatastore } from './interface.ts'
import type { PeerId } from '@libp2p/interface'

// The marks have keys of their own, since the peer store expires peers and overwrites their metadata.
const MARKS = '/libp2p-noise-hfs/post-quantum-peers/v1/'
const ROLLBACKS = '/libp2p-noise-hfs/rollback-peers/v1/'

/** How long a start waits for the marks. The load then goes on, and only classical connections wait for it. */
const START_WAIT_MS = 1000

/**
 * If the datastore is silent for this long while the marks load, the load fails so that it can be tried again.
 * The limit doubles each time, since some stores scan all their keys to find those with a prefix.
 */
const FIRST_STALL_MS = 10_000

export interface PeerMarksInit {
  datastore: MarkDatastore
  limit: number
  /** Only the first warning of each `kind` needs to be shown. */
  warn(message: string, kind: string): void
  onUnsaved(marks: number, reason: string): void
}

/**
 * The peers that have connected post-quantum. They are held in memory, since some stores
 * answer `has` with false when they fail. docs/downgrade.md has the stored format.
 */
export class PeerMarks {
  readonly #init: PeerMarksInit
  readonly #writes: WriteQueue
  readonly #marks: StoredPeers
  readonly #rollbacks: StoredPeers
  readonly #protocols: MarkProtocols
  /** Peers that connected during a load. They are marked after it, when we know which are new and whether they fit. */
  readonly #early = new Map<string, string>()
  #loading: Promise<void> | undefined
  #loaded = false
  #stallMs = FIRST_STALL_MS
  #stopLoading: AbortController | undefined

  constructor (init: PeerMarksInit) {
    const onStray = (key: string): void => {
      init.warn(`the datastore key ${printable(key, 160)} names no peer, so it and any like it are skipped`, 'stray key')
    }

    this.#init = init
    this.#writes = new WriteQueue(init.datastore, (err, unsaved) => {
      init.onUnsaved(unsaved, reasonOf(err))
      init.warn(`the policy could not write to the datastore, and will try again: ${reasonOf(err)}`, 'write')
    })
    this.#marks = new StoredPeers(MARKS, this.#writes, onStray)
    this.#rollbacks = new StoredPeers(ROLLBACKS, this.#writes, onStray)
    this.#protocols = new MarkProtocols(init.datastore, MARKS)
  }

  async start (): Promise<void> {
    this.#writes.resetRetries(true)
    await this.#unload()

    // The node starts even if the load fails. `#loadAll` warns, and connections that need the marks are refused.
    await withDeadline(START_WAIT_MS, async () => this.load()).catch(() => {})
  }

  async stop (): Promise<void> {
    this.#writes.resetRetries(false)
    await this.#unload()

    await this.#writes.flush().catch(err => {
      this.#init.warn(`the node stopped with marks that the datastore did not take: ${reasonOf(err)}`, 'stop')
    })
  }

  /** Resolves once `has` can be trusted. A load that failed is tried again. */
  async load (signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted()

    if (!this.#loaded) {
      await raceSignal(this.#loading ??= this.#loadAll(), signal)
    }
  }

  has (peer: PeerId): boolean {
    const name = nameOf(peer)

    return this.#marks.names.has(name) && !this.#rollbacks.names.has(name)
  }

  add (peer: PeerId, protocol: string): void {
    if (this.#loading != null && this.#early.size < this.#init.limit) {
      this.#early.set(nameOf(peer), protocol)
    } else {
      this.#mark(nameOf(peer), protocol)
    }
  }

  /** The protocol on which a marked peer is expected. */
  async protocolOf (peer: PeerId): Promise<string> {
    return this.#protocols.get(nameOf(peer))
  }

  /** Notes that a marked peer's best protocol is now this one. A mark that no dial has read stays as it is. */
  move (peer: PeerId, protocol: string): void {
    const name = nameOf(peer)
    const marked = this.#protocols.known.get(name)

    if (marked != null && marked !== protocol && this.has(peer)) {
      this.#write(name, protocol)
    }
  }

  async list (signal?: AbortSignal): Promise<PeerId[]> {
    await this.load(signal)

    return this.#marks.list(signal)
  }

  async listRollbacks (signal?: AbortSignal): Promise<PeerId[]> {
    await this.load(signal)

    return this.#rollbacks.list(signal)
  }

  async delete (peer: PeerId, signal?: AbortSignal): Promise<void> {
    await this.#change(signal, () => { this.#marks.delete(nameOf(peer)) })
  }

  async clear (signal?: AbortSignal): Promise<void> {
    await this.#change(signal, async () => forEachPaced([...this.#marks.names], name => { this.#marks.delete(name) }))
  }

  async allowRollback (peer: PeerId, signal?: AbortSignal): Promise<void> {
    await this.#change(signal, () => {
      this.#rollbacks.add(nameOf(peer), {})
      this.#marks.delete(nameOf(peer))
    })
  }

  async endRollback (peer: PeerId, signal?: AbortSignal): Promise<void> {
    await this.#change(signal, () => { this.#rollbacks.delete(nameOf(peer)) })
  }

  /** The change holds in memory at once, and stays queued if the store fails or the signal fires. */
  async #change (signal: AbortSignal | undefined, change: () => void | Promise<void>): Promise<void> {
    await this.load(signal)
    await change()
    await raceSignal(this.#writes.flush(), signal)
  }

  /** The store may change while the node is stopped, so only the peers that it doesn't have yet are kept. */
  async #unload (): Promise<void> {
    this.#stopLoading?.abort(new Error('the node stopped or started meanwhile'))
    this.#stopLoading = undefined
    await this.#loading?.catch(() => {})

    this.#loaded = false
    this.#marks.unload()
    this.#rollbacks.unload()
    this.#protocols.known.clear()
  }

  async #loadAll (): Promise<void> {
    const controller = this.#stopLoading = new AbortController()
    const { signal } = controller
    let progressed = false
    const onKey = (): void => { progressed = true }

    const watchdog = setInterval(() => {
      if (!progressed) {
        controller.abort(new Error(`the datastore listed no key for ${this.#stallMs} ms`))
        this.#stallMs *= 2
      }

      progressed = false
    }, this.#stallMs)

    try {
      for (const peers of [this.#rollbacks, this.#marks]) {
        await raceSignal(peers.load(this.#init.datastore, signal, onKey), signal)
        progressed = true
      }

      this.#loaded = true
      this.#catchUp()
    } catch (err) {
      // A load that a stop or a start cancelled needs no warning. `#unload` has then cleared `#stopLoading`.
      if (this.#stopLoading === controller) {
        this.#init.warn(`the policy could not load its marks, and refuses classical connections until it can: ${reasonOf(err)}`, 'load')
      }

      throw err
    } finally {
      clearInterval(watchdog)
      this.#loading = undefined
      this.#early.forEach((protocol, name) => { this.#mark(name, protocol) })
      this.#early.clear()
    }
  }

  /** Unmarks the peers in rollback that were marked before the load, and writes what the last stop could not. */
  #catchUp (): void {
    for (const name of this.#rollbacks.names) {
      if (this.#marks.names.has(name)) {
        this.#marks.delete(name)
      }
    }

    this.#writes.flushInBackground()
  }

  /** Old marks are never evicted, or a flood of new ids would clear them. */
  #mark (name: string, protocol: string): void {
    const { limit, warn, onUnsaved } = this.#init

    if (this.#marks.names.has(name) || this.#rollbacks.names.has(name)) {
      return
    }

    if (this.#marks.names.size >= limit) {
      onUnsaved(1, `the limit of ${limit} marks is reached`)
      warn(`the limit of ${limit} marks is reached, so new peers go unmarked: raise maxKnownPeers`, 'limit')

      return
    }

    this.#write(name, protocol)
  }

  #write (name: string, protocol: string): void {
    this.#protocols.known.set(name, protocol)
    this.#marks.put(name, { protocol })
    this.#writes.flushInBackground()
  }
}
