import { setTimeout } from 'node:timers/promises'
import { PERIOD, dataAt, isDataAt } from '../data.ts'
import type { Random } from './random.ts'
import type { Stream } from '@libp2p/interface'

const MOST_BYTES = [10, 1000, 70_000, 70_000, 300_000, 2_000_000]
const WRITE_SIZES = [1, 17, 1000, 16_384, 65_519, 65_520, 262_144]

/** One direction of one stream: what is to be sent, and what became of it. */
export class Flow {
  readonly length: number
  /** The bytes that `send` took. */
  sent = 0
  received = 0
  isExact = true
  /** Whether the reader was told that the writer had closed its half, and so that it has everything. */
  sawEnd = false
  readError?: Error
  writeError?: Error

  readonly #offset: number
  readonly #writeSizes: number[]
  readonly #readDelay: number

  constructor (random: Random) {
    this.length = 1 + random.below(random.pick(MOST_BYTES))
    this.#offset = random.below(PERIOD)
    this.#writeSizes = [random.pick(WRITE_SIZES), random.pick(WRITE_SIZES), random.pick(WRITE_SIZES.slice(3))]
    this.#readDelay = random.pick([0, 0, 0, 50])
  }

  async run (writer: Stream, reader: Stream, onData: (bytes: number) => void): Promise<void> {
    reader.addEventListener('remoteCloseWrite', () => { this.sawEnd = true })

    await Promise.all([
      this.#write(writer).catch(err => { this.writeError = err }),
      this.#read(reader, onData).catch(err => { this.readError = err })
    ])
  }

  toString (): string {
    return `${this.received} of ${this.length} bytes, ${this.sent} sent (reader: ${this.readError ?? 'no error'}; writer: ${this.writeError ?? 'no error'})`
  }

  async #write (writer: Stream): Promise<void> {
    for (let i = 0; this.sent < this.length; i++) {
      const data = dataAt(this.#offset + this.sent, Math.min(this.#writeSizes[i % this.#writeSizes.length], this.length - this.sent))
      const hasRoom = writer.send(data)

      this.sent += data.length
      await (hasRoom ? undefined : writer.onDrain())
    }

    // libp2p's `close` waits for ever if the stream is aborted while it has a backlog, with any encrypter or none.
    const failed = new AbortController()

    writer.addEventListener('close', ({ error }) => { error != null && failed.abort(error) })
    await writer.close({ signal: failed.signal })
  }

  async #read (reader: Stream, onData: (bytes: number) => void): Promise<void> {
    await (this.#readDelay > 0 ? setTimeout(this.#readDelay) : undefined)

    for await (const data of reader) {
      for (const chunk of data instanceof Uint8Array ? [data] : data) {
        this.isExact &&= isDataAt(this.#offset + this.received, chunk)
        this.received += chunk.length
      }

      onData(data.byteLength)
    }
  }
}
