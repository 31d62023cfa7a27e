import { InvalidUsageError } from '../errors.ts'
import { nextTurn } from '../framing/event-loop.ts'
import { FrameWriter } from '../framing/frame-writer.ts'
import { FRAMES_IN_A_SOCKET_WRITE } from '../framing/frame.ts'
import { isSocket } from '../framing/socket-memory.ts'
import { describeBytes, isBytes } from '../noise/bytes.ts'
import { MAX_PLAINTEXT_LENGTH } from '../noise/cipher-state.ts'
import type { StreamWire } from './stream-wire.ts'
import type { FrameSink } from '../framing/frame-writer.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

/** A socket takes megabytes without a pause, in which nothing else would run and the bytes would leave the processor's cache. */
const BYTES_BETWEEN_TURNS = 2 ** 20

/** A channel's sending direction. A write waits until the stream has taken every frame before it, and those that it fills. */
export class Sender implements FrameSink {
  readonly onFlushError: (err: Error) => void
  readonly #wire: StreamWire
  readonly #writer: FrameWriter
  readonly #toSocket: boolean
  /** The chunks that the stream has been given, and has not taken. */
  #unsent = 0
  #bytesSinceTurn = 0
  #wakeWriter: (() => void) | undefined

  /** `onError` has to fail the wire. */
  constructor (wire: StreamWire, transport: SplitKeys, onError: (err: Error) => void) {
    this.onFlushError = onError
    this.#wire = wire
    this.#writer = new FrameWriter(transport, this, wire.stream.socket)
    this.#toSocket = isSocket(wire.stream.socket)
  }

  /** Returns a promise only if the caller has to wait. It has done with `chunk` when that resolves. */
  write (chunk: Uint8Array): Promise<void> | undefined {
    if (!isBytes(chunk)) {
      throw new InvalidUsageError(`a channel carries bytes, and was given a chunk that is ${describeBytes(chunk)}`)
    }

    if (this.#unsent > 0 || this.#writer.gatheredBytes + chunk.length >= MAX_PLAINTEXT_LENGTH) {
      return this.#writeInPieces(chunk)
    }

    this.#wire.throwIfFailed()
    this.#writer.write(chunk)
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
    const most = MAX_PLAINTEXT_LENGTH * (this.#toSocket ? FRAMES_IN_A_SOCKET_WRITE : 1)

    for (let offset = 0; offset < chunk.length;) {
      if (this.#toSocket && this.#bytesSinceTurn >= BYTES_BETWEEN_TURNS) {
        this.#bytesSinceTurn = 0
        await nextTurn()
      }

      if (this.#unsent > 0) {
        await this.#allSent()
      }

      // A piece ends where a frame does, so that nothing is gathered behind a frame that the stream may not take.
      const piece = chunk.subarray(offset, offset + most - this.#writer.gatheredBytes)

      this.#wire.throwIfFailed()
      this.#writer.write(piece)
      offset += piece.length
      this.#bytesSinceTurn += piece.length
    }

    if (this.#unsent > 0) {
      await this.#allSent()
    }
  }
}
