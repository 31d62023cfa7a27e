import { InvalidUsageError, UnexpectedEndError, reasonOf } from '../errors.ts'
import { FrameReader } from '../framing/frame-reader.ts'
import { FULL_FRAME_LENGTH } from '../framing/frame.ts'
import { chunkDisposer } from '../framing/socket-memory.ts'
import { Wire } from '../framing/wire.ts'
import { describeBytes, isBytes } from '../noise/bytes.ts'
import { RefusedInputError } from './byte-stream.ts'
import type { ByteStream } from './byte-stream.ts'
import type { ChunkDisposer } from '../framing/socket-memory.ts'
import type { Expected } from '../framing/wire.ts'

/** The wire on a `ByteStream`. It reads only while a frame is wanted, so it holds at most one unfinished frame and one chunk. */
export class StreamWire extends Wire {
  readonly stream: ByteStream
  #destroyed: Promise<void> | undefined
  #dispose: ChunkDisposer | undefined
  #lastChunk: Uint8Array | undefined
  #putBack: Uint8Array | undefined

  constructor (stream: ByteStream) {
    super(new FrameReader())
    this.stream = stream
  }

  /** From now on, the caller has done with each message before it reads the next. */
  reuseMemory (): void {
    this.frames.reusesMemory = true
    this.#dispose = chunkDisposer(this.stream.socket, 0)
  }

  override read (expected: Expected): Promise<Uint8Array> {
    const message = this.#putBack

    this.#putBack = undefined

    return message == null ? super.read(expected) : Promise.resolve(message)
  }

  /** Has the next `read` give this message again. */
  putBack (message: Uint8Array): void {
    this.#putBack = message
  }

  /** Waits for another byte, and returns `false` if the stream ends first. */
  async hasMore (when: string): Promise<boolean> {
    while (this.frames.queuedBytes === 0) {
      if (!await this.#readChunk(when)) {
        return false
      }
    }

    return true
  }

  async write (frame: Uint8Array): Promise<void> {
    for (let offset = 0; offset < frame.length; offset += FULL_FRAME_LENGTH) {
      const chunk = frame.subarray(offset, offset + FULL_FRAME_LENGTH)

      await this.whileOpen(async () => this.stream.write(chunk).catch(cause => { throw this.writeError(cause) }))
    }
  }

  /** What it means that the stream refused a write. */
  writeError (cause: unknown): Error {
    return this.#streamError(cause, 'with data unsent')
  }

  /** Fails the wire, and tears the stream down. */
  async destroy (reason: Error): Promise<void> {
    if (this.failure == null) {
      this.fail(reason)
      this.frames.clear()
      this.#destroyed = this.stream.destroy(reason)
    }

    await this.#destroyed
  }

  protected async fill (ifMissing: string): Promise<void> {
    if (!await this.#readChunk(ifMissing)) {
      const { partialBytes } = this.frames

      throw new UnexpectedEndError(`the connection ended ${partialBytes > 0 ? `inside a frame, at byte ${partialBytes}` : ifMissing}`)
    }
  }

  /** Returns `false` at the end of the stream. */
  async #readChunk (when: string): Promise<boolean> {
    let chunk

    this.throwIfFailed()

    // `frames` has no more use for the last chunk, or it would not want another.
    if (this.#lastChunk != null) {
      this.#dispose?.([this.#lastChunk])
      this.#lastChunk = undefined
    }

    try {
      chunk = await this.stream.read()
    } catch (cause) {
      throw this.#streamError(cause, when)
    }

    this.throwIfFailed()

    if (chunk === undefined) {
      return false
    }

    if (!isBytes(chunk)) {
      throw new InvalidUsageError(`the stream must carry bytes, and gave a chunk that is ${describeBytes(chunk)}`)
    }

    this.frames.push(chunk)
    this.#lastChunk = this.#dispose && chunk

    return true
  }

  #streamError (cause: unknown, when: string): Error {
    if (cause instanceof RefusedInputError) {
      return cause
    }

    return this.failure ?? new UnexpectedEndError(`the connection failed (${reasonOf(cause)}) ${when}`, { cause })
  }
}
