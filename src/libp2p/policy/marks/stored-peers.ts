import { peerIdFromString } from '@libp2p/peer-id'
import { raceSignal } from 'race-signal'
import { hasKey, listKeys, readRecord } from './datastores.ts'
import { PEER_NAME } from './mark.ts'
import { forEachPaced } from './pace.ts'
import type { StoredRecord } from './format.ts'
import type { Mark } from './mark.ts'
import type { WriteQueue } from './write-queue.ts'
import type { MarkDatastore } from '../interface.ts'
import type { PeerId } from '@libp2p/interface'

/** What the store said of a peer. It is `missing` if memory has it and the store doesn't. */
export type Presence = 'stored' | 'missing' | 'absent'

/** A set of peers that lives in memory, with one datastore key for each. */
export class StoredPeers {
  readonly names = new Set<string>()
  readonly #prefix: string
  readonly #datastore: MarkDatastore
  readonly #writes: WriteQueue
  readonly #onStray: (key: string) => void
  /** For each running read, the names that we have changed since it began. The read's answer for those names is out of date. */
  readonly #reads = new Set<Set<string>>()

  constructor (prefix: string, datastore: MarkDatastore, writes: WriteQueue, onStray: (key: string) => void) {
    this.#prefix = prefix
    this.#datastore = datastore
    this.#writes = writes
    this.#onStray = onStray
  }

  /** Adds the stored peers to memory, and gives those in memory that the store lacks. */
  async load (signal: AbortSignal, onProgress: () => void): Promise<string[]> {
    return this.#read(this.#queued(), signal, async changed => {
      const missing = new Set(this.names)

      // Each set makes its own query, since older releases of datastore-fs list only the keys directly under a prefix.
      await forEachPaced(listKeys(this.#datastore, this.#prefix, signal), key => {
        const name = key.slice(this.#prefix.length)

        onProgress()
        missing.delete(name)

        if (!PEER_NAME.test(name)) {
          this.#onStray(key)
        } else if (!changed.has(name)) {
          this.names.add(name)
        }
      }, signal)
      onProgress()

      return [...missing].filter(name => !changed.has(name))
    })
  }

  /** As `load`, for one peer. If we have a change queued for the peer, memory answers in place of the store. */
  async loadOne (name: string, signal: AbortSignal): Promise<Presence> {
    const key = this.#prefix + name
    const inMemory = (): Presence => this.names.has(name) ? 'stored' : 'absent'

    if (this.#writes.changes.has(key)) {
      return inMemory()
    }

    return this.#read([], signal, async changed => {
      const wasKnown = this.names.has(name)
      const isStored = await hasKey(this.#datastore, key, signal)

      if (changed.has(name)) {
        return inMemory()
      }

      if (isStored) {
        this.names.add(name)
      }

      return wasKnown && !isStored ? 'missing' : inMemory()
    })
  }

  /** Makes memory say of every peer what the store says. */
  async followAll (signal: AbortSignal, onProgress: () => void): Promise<void> {
    for (const name of await this.load(signal, onProgress)) {
      this.names.delete(name)
    }
  }

  /** Makes memory say of one peer what the store says. */
  async follow (name: string, signal: AbortSignal): Promise<void> {
    if (await this.loadOne(name, signal) === 'missing') {
      this.names.delete(name)
    }
  }

  async readValue (name: string, signal: AbortSignal): Promise<Mark | undefined> {
    return readRecord(this.#datastore, this.#prefix + name, signal)
  }

  /** The stored value. It is `undefined` if there is none, or if we have a newer one queued. */
  async readUnlessChanged (name: string, signal: AbortSignal): Promise<StoredRecord | undefined> {
    const key = this.#prefix + name

    if (this.#writes.changes.has(key)) {
      return undefined
    }

    return this.#read([], signal, async changed => {
      const value = await readRecord(this.#datastore, key, signal)

      return changed.has(name) ? undefined : value
    })
  }

  /** Forgets every peer, except those whose entries are still queued. */
  unload (): void {
    this.names.clear()

    for (const name of this.#queued()) {
      if (this.#writes.changes.get(this.#prefix + name)?.value != null) {
        this.names.add(name)
      }
    }
  }

  put (name: string, value: object): void {
    this.names.add(name)
    this.#change(name, value)
  }

  delete (name: string): void {
    this.names.delete(name)
    this.#change(name, undefined)
  }

  async toPeerIds (names: string[], signal?: AbortSignal): Promise<PeerId[]> {
    const peers: PeerId[] = []

    await forEachPaced(names, name => {
      try {
        peers.push(peerIdFromString(name))
      } catch {
        this.#onStray(this.#prefix + name)
      }
    }, signal)

    return peers
  }

  #change (name: string, value: object | undefined): void {
    this.#writes.set(this.#prefix + name, value)
    this.#reads.forEach(changed => changed.add(name))
  }

  #queued (): string[] {
    return [...this.#writes.changes.keys()].filter(key => key.startsWith(this.#prefix)).map(key => key.slice(this.#prefix.length))
  }

  async #read <T> (queued: string[], signal: AbortSignal, read: (changed: Set<string>) => Promise<T>): Promise<T> {
    const changed = new Set(queued)

    this.#reads.add(changed)

    try {
      return await raceSignal(read(changed), signal)
    } finally {
      this.#reads.delete(changed)
    }
  }
}
