import { Key } from 'interface-datastore'
import { withDeadline } from '../deadline.ts'
import { HYBRID_PROTOCOL } from '../protocols.ts'
import type { MarkDatastore } from './interface.ts'

/** A dial waits for the answer, which can save it no more than a round trip. */
const READ_WAIT_MS = 50

/**
 * The protocol on which each peer was marked. It is read from a mark's value when a dial first needs it,
 * since reading every value would slow the start. It only speeds a dial up, and no decision rests on it.
 */
export class MarkProtocols {
  /** By the peer's name, for the marks that were made or read since the node started. */
  readonly known = new Map<string, string>()
  readonly #datastore: MarkDatastore
  readonly #prefix: string

  constructor (datastore: MarkDatastore, prefix: string) {
    this.#datastore = datastore
    this.#prefix = prefix
  }

  /** If the store doesn't tell in time, it gives the hybrid. A dial on which that proves wrong is made again. */
  async get (name: string): Promise<string> {
    if (!this.known.has(name)) {
      const protocol = await withDeadline(READ_WAIT_MS, async signal => this.#read(name, signal)).catch(() => undefined)

      this.known.set(name, this.known.get(name) ?? protocol ?? HYBRID_PROTOCOL)
    }

    return this.known.get(name) as string
  }

  async #read (name: string, signal: AbortSignal): Promise<string | undefined> {
    const value = await this.#datastore.get(new Key(this.#prefix + name), { signal })

    return JSON.parse(new TextDecoder().decode(value)).protocol
  }
}
