import { peerIdFromString } from '@libp2p/peer-id'
import { Key } from 'interface-datastore'
import { utf8 } from '../noise/bytes.ts'
import type { AbortOptions, PeerId } from '@libp2p/interface'
import type { Datastore } from 'interface-datastore'

// Not in the peer store, which expires peers and overwrites their metadata.
const PREFIX = '/libp2p-noise-hfs/post-quantum-peers/v1/'

/** The peers that have connected post-quantum. docs/downgrade.md has the stored format. */
export class PeerMarks {
  readonly #datastore: Datastore
  readonly #limit: number
  /** Marks that count already, but are still being written or failed to be. */
  readonly #unsaved = new Set<string>()
  #count: number | undefined
  /** Changes run one at a time, which keeps the count exact. */
  #queue: Promise<unknown> = Promise.resolve()

  constructor (datastore: Datastore, limit: number) {
    this.#datastore = datastore
    this.#limit = limit
  }

  async has (peer: PeerId, options?: AbortOptions): Promise<boolean> {
    const name = nameOf(peer)

    return this.#unsaved.has(name) || this.#datastore.has(keyOf(name), options)
  }

  /** Rejects if the mark could not be stored. Old marks are never evicted, or a flood of new ids would clear them. */
  async add (peer: PeerId, protocol: string): Promise<void> {
    const name = nameOf(peer)

    if (this.#unsaved.size < this.#limit) {
      this.#unsaved.add(name)
    }

    await this.#inTurn(async () => {
      if (!await this.#datastore.has(keyOf(name))) {
        this.#count ??= (await this.#storedNames()).length

        if (this.#count >= this.#limit) {
          this.#unsaved.delete(name)
          throw new Error(`the limit of ${this.#limit} marks is reached`)
        }

        await this.#datastore.put(keyOf(name), utf8(JSON.stringify({ protocol, since: new Date().toISOString() })))
        this.#count++
      }

      this.#unsaved.delete(name)
    })
  }

  async list (options?: AbortOptions): Promise<PeerId[]> {
    const names = await this.#inTurn(async () => new Set([...await this.#storedNames(options), ...this.#unsaved]))

    return [...names].map(name => peerIdFromString(name))
  }

  async delete (peer: PeerId | undefined, options?: AbortOptions): Promise<void> {
    await this.#inTurn(async () => {
      this.#count = undefined

      for (const name of peer == null ? [...await this.#storedNames(options), ...this.#unsaved] : [nameOf(peer)]) {
        await this.#datastore.delete(keyOf(name), options)
        this.#unsaved.delete(name)
      }
    })
  }

  /** Waits for the writes. The datastore may change while the node is stopped, so it is counted again. */
  async flush (): Promise<void> {
    await this.#inTurn(async () => { this.#count = undefined })
  }

  async #storedNames (options?: AbortOptions): Promise<string[]> {
    const names = []

    for await (const key of this.#datastore.queryKeys({ prefix: PREFIX }, options)) {
      names.push(key.toString().slice(PREFIX.length))
    }

    return names
  }

  async #inTurn <T> (task: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(task)
    this.#queue = result.catch(() => {})

    return result
  }
}

/** A CID is in lower-case base32, so it survives a file system that ignores case. */
function nameOf (peer: PeerId): string {
  return peer.toCID().toString()
}

function keyOf (name: string): Key {
  return new Key(PREFIX + name)
}
