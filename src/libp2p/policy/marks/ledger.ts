import { readRecord } from './datastores.ts'
import type { WriteQueue } from './write-queue.ts'
import type { MarkDatastore } from '../interface.ts'

const COUNT = '/libp2p-noise-hfs/ledger/v1/count'
const REMOVAL = '/libp2p-noise-hfs/ledger/v1/removal'

/**
 * Two records that tell a mark which the store has lost from one which a node has removed. A node that removes marks
 * writes a random token. A count of the marks names the token that its writer knew, and holds only while that is the latest.
 */
export class Ledger {
  readonly #datastore: MarkDatastore
  readonly #writes: WriteQueue
  #removal: unknown
  #count = 0
  #othersHaveRemoved = false

  constructor (datastore: MarkDatastore, writes: WriteQueue) {
    this.#datastore = datastore
    this.#writes = writes
  }

  /** Runs `list`, which brings this node up to date, and gives the number of marks that it should have found. */
  async audit (list: () => Promise<void>, signal: AbortSignal): Promise<number> {
    const record = await readRecord(this.#datastore, COUNT, signal)
    const removal = await this.#readRemoval(signal)
    const stored = record?.removal === removal && typeof record?.marks === 'number' ? record.marks : 0
    // A store that was reopened may have lost its count too, which this process still knows.
    const remembered = this.#removal === removal ? this.#count : 0

    await list()

    const latest = await this.#readRemoval(signal)

    // The listing may have missed a removal that came while it ran.
    this.#othersHaveRemoved = latest !== removal && latest !== this.#removal
    this.#removal = latest
    this.#count = latest === removal ? stored : 0

    return latest === removal ? Math.max(stored, remembered) : 0
  }

  /** Whether another node on the store has removed marks since the last audit. */
  async othersHaveRemoved (signal?: AbortSignal): Promise<boolean> {
    const known = this.#removal
    const stored = await this.#readRemoval(signal)

    // A store that fails may answer that it has no token.
    this.#othersHaveRemoved ||= stored != null && stored !== known && stored !== this.#removal

    return this.#othersHaveRemoved
  }

  /** Call `othersHaveRemoved` first, since this overwrites the other nodes' token. */
  noteRemoval (): void {
    this.#removal = crypto.getRandomValues(new Uint32Array(2)).join('-')
    this.#count = 0
    this.#writes.set(REMOVAL, { token: this.#removal })
  }

  /** Queues the count, and says whether it was new. */
  noteCount (marks: number): boolean {
    if (marks === this.#count || this.#othersHaveRemoved) {
      return false
    }

    this.#count = marks
    this.#writes.set(COUNT, { marks, removal: this.#removal })

    return true
  }

  async #readRemoval (signal: AbortSignal | undefined): Promise<unknown> {
    return this.#writes.changes.has(REMOVAL) ? this.#removal : (await readRecord(this.#datastore, REMOVAL, signal))?.token
  }
}
