import { CLEARED_PINS, PINS } from './format.ts'
import { forEachPaced } from './pace.ts'
import { StoredPeers } from './stored-peers.ts'
import type { Presence } from './stored-peers.ts'
import type { WriteQueue } from './write-queue.ts'
import type { MarkDatastore } from '../interface.ts'

export const FINGERPRINT = /^[0-9a-f]{40}$/

/**
 * The pins in the datastore. A pin stays in memory until the store shows that it was cleared. The ledger doesn't count pins, so
 * nothing shows that one was lost while the node was stopped.
 */
export class StoredPins {
  readonly #pinned: StoredPeers
  /** The peers whose pins were cleared one by one, and that have no new pin. */
  readonly #cleared: StoredPeers
  readonly #writes: WriteQueue
  /** The values that were read or written since the start. */
  readonly #fingerprints = new Map<string, string>()

  constructor (datastore: MarkDatastore, writes: WriteQueue, onStray: (key: string) => void) {
    this.#pinned = new StoredPeers(PINS, datastore, writes, onStray)
    this.#cleared = new StoredPeers(CLEARED_PINS, datastore, writes, onStray)
    this.#writes = writes
  }

  get names (): ReadonlySet<string> {
    return this.#pinned.names
  }

  /** The peer's pin in memory. The list is empty if the pin's value is unread or damaged, so that no key matches it. */
  get (name: string): string[] | undefined {
    const fingerprint = this.#fingerprints.get(name)

    if (!this.names.has(name)) {
      return undefined
    }

    return fingerprint == null ? [] : [fingerprint]
  }

  /** Adds the stored pins to memory, and gives those in memory that the store lacks. Pass each of them to `onMissing`. */
  async load (signal: AbortSignal, onProgress: () => void): Promise<string[]> {
    const missing = await this.#pinned.load(signal, onProgress)

    await this.#cleared.followAll(signal, onProgress)

    return missing
  }

  /** As `load`, for one peer. It reads the value each time, since another node on the store may have pinned the peer anew. */
  async loadOne (name: string, signal: AbortSignal): Promise<Presence> {
    const presence = await this.#pinned.loadOne(name, signal)

    if (presence === 'missing') {
      await this.#cleared.follow(name, signal)
    } else if (presence === 'stored') {
      const { fingerprint } = await this.#pinned.readUnlessChanged(name, signal) ?? {}

      if (fingerprint != null && FINGERPRINT.test(fingerprint)) {
        this.#fingerprints.set(name, fingerprint)
      }
    }

    return presence
  }

  /** Forgets a pin that was cleared, and writes a lost one again. */
  async onMissing (name: string, allWereCleared: boolean, signal: AbortSignal): Promise<void> {
    const fingerprint = this.#fingerprints.get(name)
    const wasCleared = (): boolean => allWereCleared || this.#cleared.names.has(name)

    // Another node may have cleared the pin and stored a new one, which deletes the record of the clearing. So read the pin again.
    if (!wasCleared() && (fingerprint == null || await this.loadOne(name, signal) !== 'missing')) {
      return
    }

    if (wasCleared()) {
      this.#pinned.names.delete(name)
      this.#fingerprints.delete(name)
    } else if (fingerprint != null && this.#fingerprints.get(name) === fingerprint) {
      this.put(name, fingerprint)
    }
  }

  put (name: string, fingerprint: string): void {
    this.#fingerprints.set(name, fingerprint)
    this.#pinned.put(name, { fingerprint, since: new Date().toISOString() })
    this.#cleared.delete(name)
    this.#writes.flushInBackground()
  }

  clear (name: string): void {
    this.#cleared.put(name, {})
    this.#delete(name)
  }

  /** It leaves no record for each pin. Other nodes learn of the clearing from the ledger's token. */
  async clearAll (): Promise<void> {
    await forEachPaced([...this.names], name => { this.#delete(name) })
    await forEachPaced([...this.#cleared.names], name => { this.#cleared.delete(name) })
  }

  /** Forgets every pin, except those that are still queued. */
  unload (): void {
    this.#pinned.unload()
    this.#cleared.unload()

    for (const name of this.#fingerprints.keys()) {
      if (!this.names.has(name)) {
        this.#fingerprints.delete(name)
      }
    }
  }

  #delete (name: string): void {
    this.#pinned.delete(name)
    this.#fingerprints.delete(name)
  }
}
