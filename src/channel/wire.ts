import { InvalidUsageError, MalformedMessageError, UnexpectedEndError, reasonOf } from '../errors.ts'
import { FrameReader, PREFIX_LENGTH, writePrefix } from '../framing/frame-reader.ts'
import { concat, describeBytes, isBytes } from '../noise/bytes.ts'
import { RefusedInputError } from './byte-stream.ts'
import type { ByteStream } from './byte-stream.ts'

/** The frame that is due. */
export interface Expected {
  least: number
  most: number

  /** What it means if the connection ends where this frame should start. */
  ifMissing: string
}

export function frame (message: Uint8Array): Uint8Array {
  return writePrefix(concat(new Uint8Array(PREFIX_LENGTH), message))
}

/**
 * Frames over a byte stream. It reads only while a frame is wanted, so it holds
 * at most one unfinished frame and one chunk.
 */
export class Wire {
  readonly #stream: ByteStream
  readonly #frames = new FrameReader()
  readonly #waiting = new Set<(reason: Error) => void>()
  #failure: Error | undefined
  #destroyed: Promise<void> | undefined

  constructor (stream: ByteStream) {
    this.#stream = stream
  }

  get isBehind (): boolean {
    return this.#stream.isBehind === true
  }

  /** A wrong length is refused as soon as its prefix is in. */
  async read ({ least, most, ifMissing }: Expected): Promise<Uint8Array> {
    while (true) {
      const message = this.#frames.next()
      const length = message?.length ?? this.#frames.announcedLength

      if (length != null && (length < least || length > most)) {
        const due = least === most ? least : `${least} to ${most}`

        throw new MalformedMessageError(`the peer sent a frame of ${length} bytes where one of ${due} was due`)
      }

      if (message != null) {
        return message
      }

      if (!await this.#fill(ifMissing)) {
        const { partialBytes } = this.#frames

        throw new UnexpectedEndError(`the connection ended ${partialBytes > 0 ? `inside a frame, at byte ${partialBytes}` : ifMissing}`)
      }
    }
  }

  /** Waits for the stream to end, with no byte before that. */
  async readEnd (): Promise<void> {
    while (this.#frames.queuedBytes === 0) {
      if (!await this.#fill("after the peer's end frame")) {
        return
      }
    }

    throw new MalformedMessageError('the peer sent more after its end frame')
  }

  async write (framed: Uint8Array): Promise<void> {
    await this.#io(async () => this.#stream.write(framed), 'with data unsent')
  }

  /** Runs `step`, but gives up on it when the wire is destroyed. A race with one lasting promise would leak. */
  async whileOpen <T> (step: () => Promise<T>): Promise<T> {
    this.throwIfDestroyed()

    const { promise, resolve, reject } = Promise.withResolvers<T>()
    this.#waiting.add(reject)

    try {
      step().then(resolve, reject)
      const result = await promise
      this.throwIfDestroyed()

      return result
    } finally {
      this.#waiting.delete(reject)
    }
  }

  throwIfDestroyed (): void {
    if (this.#failure != null) {
      throw this.#failure
    }
  }

  end (): void {
    this.#stream.end()
  }

  release (): void {
    this.#stream.release()
  }

  /** Every call in progress or to come rejects with the first `reason`. */
  async destroy (reason: Error): Promise<void> {
    if (this.#failure == null) {
      this.#failure = reason
      this.#frames.clear()
      this.#waiting.forEach(reject => { reject(reason) })
      this.#destroyed = this.#stream.destroy(reason)
    }

    await this.#destroyed
  }

  async #fill (when: string): Promise<boolean> {
    const chunk = await this.#io(async () => this.#stream.read(), when)

    if (chunk === undefined) {
      return false
    }

    if (!isBytes(chunk)) {
      throw new InvalidUsageError(`the stream must carry bytes, and gave a chunk that is ${describeBytes(chunk)}`)
    }

    this.#frames.push(chunk)

    return true
  }

  async #io <T> (operation: () => Promise<T>, when: string): Promise<T> {
    try {
      return await this.whileOpen(operation)
    } catch (cause) {
      if (cause instanceof RefusedInputError) {
        throw cause
      }

      throw this.#failure ?? new UnexpectedEndError(`the connection failed (${reasonOf(cause)}) ${when}`, { cause })
    }
  }
}
