import { InvalidUsageError } from '../errors.ts'
import { nextTurn } from '../framing/event-loop.ts'
import { FrameWriter } from '../framing/frame-writer.ts'
import { FRAMES_IN_A_SOCKET_WRITE, FULL_PLAINTEXT_LENGTH, toFrame } from '../framing/frame.ts'
import { isSocket } from '../framing/socket-memory.ts'
import { EMPTY, describeBytes, isBytes } from '../noise/bytes.ts'
import { TAG_LENGTH } from '../noise/primitives.ts'
import { CREDIT_AD } from './credit.ts'
import type { Credit } from './credit.ts'
import type { StreamWire } from './stream-wire.ts'
import type { FrameSink } from '../framing/frame-writer.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

/** A long write yields after this many bytes. A socket would take megabytes at once, blocking the event loop and overflowing the cache. */
const BYTES_BETWEEN_TURNS = 2 ** 20

export interface SenderEvents {
  /** It has to fail the wire. */
  onError(err: Error): void

  /** Resolves once the peer has given credit. */
  onNoCredit(): Promise<void>
}

/** A channel's sending direction. A write waits until the stream has taken every frame before it, and those that it fills. */
export class Sender implements FrameSink {
  readonly onFlushError: (err: Error) => void
  readonly #wire: StreamWire
  readonly #transport: SplitKeys
  readonly #credit: Pick<Credit, 'toSend'>
  readonly #events: SenderEvents
  readonly #writer: FrameWriter
  readonly #toSocket: boolean
  /** The chunks that the stream has been given, and has not taken. */
  #unsent = 0
  #bytesSinceTurn = 0
  #wakeWriter: (() => void) | undefined

  constructor (wire: StreamWire, transport: SplitKeys, credit: Credit | undefined, events: SenderEvents) {
    this.onFlushError = events.onError
    this.#wire = wire
    this.#transport = transport
    this.#credit = credit ?? { toSend: Infinity }
    this.#events = events
    this.#writer = new FrameWriter(transport, this, wire.stream.socket)
    this.#toSocket = isSocket(wire.stream.socket)
  }

  /** Returns a promise only if the caller has to wait. It has done with `chunk` when that resolves. */
  write (chunk: Uint8Array): Promise<void> | undefined {
    if (!isBytes(chunk)) {
      throw new InvalidUsageError(`a channel carries bytes, and was given a chunk that is ${describeBytes(chunk)}`)
    }

    if (this.#unsent > 0 || this.#writer.gatheredBytes + chunk.length >= FULL_PLAINTEXT_LENGTH || chunk.length > this.#credit.toSend) {
      return this.#writeInPieces(chunk)
    }

    this.#wire.throwIfFailed()
    this.#credit.toSend -= chunk.length
    this.#writer.write(chunk)
  }

  /** A failure is left for a read or a write to meet, since the peer may have sent everything and hung up. */
  sendCredit (): void {
    const message = this.#transport.send.encryptWithAd(CREDIT_AD, EMPTY, new Uint8Array(TAG_LENGTH))

    this.#wire.stream.write(toFrame(message)).catch(() => {})
  }

  flush (): void {
    this.#writer.flush()
  }

  /** Sends the end frame, and waits until the stream has taken everything. */
  async end (): Promise<void> {
    this.#writer.flush()
    this.#wire.throwIfFailed()
    this.#writer.sendFrame()
    await this.#allSent()
  }

  sendFrames (chunks: Uint8Array[]): void {
    for (const chunk of chunks) {
      this.#unsent++
      this.#wire.stream.write(chunk).then(this.#onSent, this.#onWriteError)
    }
  }

  readonly #onWriteError = (cause: unknown): void => {
    this.onFlushError(this.#wire.writeError(cause))
  }

  readonly #onSent = (): void => {
    this.#unsent--

    if (this.#unsent === 0) {
      this.#wakeWriter?.()
    }
  }

  async #allSent (): Promise<void> {
    await this.#wire.whileOpen(async () => new Promise<void>(resolve => { this.#wakeWriter = resolve }))
  }

  async #writeInPieces (chunk: Uint8Array): Promise<void> {
    const most = FULL_PLAINTEXT_LENGTH * (this.#toSocket ? FRAMES_IN_A_SOCKET_WRITE : 1)

    for (let offset = 0; offset < chunk.length;) {
      if (this.#toSocket && this.#bytesSinceTurn >= BYTES_BETWEEN_TURNS) {
        this.#bytesSinceTurn = 0
        await nextTurn()
      }

      if (this.#credit.toSend === 0) {
        await this.#events.onNoCredit()
      }

      if (this.#unsent > 0) {
        await this.#allSent()
      }

      // A piece ends where a frame does, so that nothing is gathered behind a frame that the stream may not take.
      const piece = chunk.subarray(offset, offset + Math.min(most - this.#writer.gatheredBytes, this.#credit.toSend))

      this.#wire.throwIfFailed()
      this.#credit.toSend -= piece.length
      this.#writer.write(piece)
      offset += piece.length
      this.#bytesSinceTurn += piece.length
    }

    if (this.#unsent > 0) {
      await this.#allSent()
    }
  }
}
