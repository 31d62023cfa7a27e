import { peerIdFromString } from '@libp2p/peer-id'
import { utf8 } from '../../noise/bytes.ts'
import { forEachPaced } from './pace.ts'
import type { MarkDatastore } from './interface.ts'
import type { WriteQueue } from './write-queue.ts'
import type { PeerId } from '@libp2p/interface'

// Matches the CIDs of Ed25519, secp256k1 and RSA peers. Parsing every name instead would make a start take seconds.
const PEER_NAME = /^bafz(aajaiaejc[a-z2-7]{52}|aajiiaijcc[a-z2-7]{53}|bei[a-z2-7]{52})$/

/** A CID is in lower-case base32, so it survives a file system that ignores case. */
export function nameOf (peer: PeerId): string {
  return peer.toCID().toString()
}

/** A set of peers that lives in memory, with one datastore key for each. */
export class StoredPeers {
  readonly names = new Set<string>()
  readonly #prefix: string
  readonly #writes: WriteQueue
  readonly #onStray: (key: string) => void

  constructor (prefix: string, writes: WriteQueue, onStray: (key: string) => void) {
    this.#prefix = prefix
    this.#writes = writes
    this.#onStray = onStray
  }

  /** Adds the stored peers. A key with a queued change is skipped, since memory is newer than the store's listing. */
  async load (datastore: MarkDatastore, signal: AbortSignal, onKey: () => void): Promise<void> {
    // A change may be written, and leave the queue, after the store has made its listing.
    const queuedAtStart = new Set(this.#writes.changes.keys())

    // Each set makes its own query, since older releases of datastore-fs list only the keys directly under a prefix.
    await forEachPaced(datastore.queryKeys({ prefix: this.#prefix }, { signal }), stored => {
      const key = String(stored)
      const name = key.slice(this.#prefix.length)

      onKey()

      if (!PEER_NAME.test(name)) {
        this.#onStray(key)
      } else if (!queuedAtStart.has(key) && !this.#writes.changes.has(key)) {
        this.names.add(name)
      }
    }, signal)
  }

  /** Forgets every peer but those that the store may not have yet. */
  unload (): void {
    this.names.clear()

    for (const { key, value } of this.#writes.changes.values()) {
      if (value != null && key.startsWith(this.#prefix)) {
        this.names.add(key.slice(this.#prefix.length))
      }
    }
  }

  /** A peer that is there keeps its value. */
  add (name: string, details: object): void {
    if (!this.names.has(name)) {
      this.put(name, details)
    }
  }

  put (name: string, details: object): void {
    this.names.add(name)
    this.#writes.set(this.#prefix + name, utf8(JSON.stringify({ ...details, since: new Date().toISOString() })))
  }

  delete (name: string): void {
    this.names.delete(name)
    this.#writes.set(this.#prefix + name, undefined)
  }

  async list (signal?: AbortSignal): Promise<PeerId[]> {
    const peers: PeerId[] = []

    await forEachPaced([...this.names], name => {
      try {
        peers.push(peerIdFromString(name))
      } catch {
        this.#onStray(this.#prefix + name)
      }
    }, signal)

    return peers
  }
}
