import { MalformedMessageError } from '../errors.ts'
import type { FrameReader } from './frame-reader.ts'
import type { Awaitable } from '../noise/primitives.ts'

/** The message that is due. */
export interface Expected {
  least: number
  most: number

  /** What it means if the connection ends where this message should start. */
  ifMissing: string
}

/** Messages that are awaited one at a time. A subclass joins it to one kind of stream. */
export abstract class Wire {
  protected readonly frames: FrameReader
  protected failure: Error | undefined
  readonly #waiting = new Set<(reason: Error) => void>()

  constructor (frames: FrameReader) {
    this.frames = frames
  }

  /** A wrong length is refused as soon as its prefix is in. */
  async read ({ least, most, ifMissing }: Expected): Promise<Uint8Array> {
    while (true) {
      this.throwIfFailed()

      const message = this.frames.next()
      const length = message?.length ?? this.frames.announcedLength

      if (length != null && (length < least || length > most)) {
        const due = least === most ? `${least} was due, so it may be running another protocol` : `${least} to ${most} was due`

        throw new MalformedMessageError(`the peer sent a frame of ${length} bytes where one of ${due}`)
      }

      if (message != null) {
        return message
      }

      await this.fill(ifMissing)
    }
  }

  abstract write (frame: Uint8Array): Awaitable<void>

  /** Runs `step`, but gives up on it when the wire fails. A race with one lasting promise would leak. */
  async whileOpen <T> (step: () => Promise<T>): Promise<T> {
    this.throwIfFailed()

    const { promise, resolve, reject } = Promise.withResolvers<T>()
    this.#waiting.add(reject)

    try {
      step().then(resolve, reject)
      const result = await promise
      this.throwIfFailed()

      return result
    } finally {
      this.#waiting.delete(reject)
    }
  }

  /** Every `whileOpen` in progress, and every call to come, rejects with the first `reason`. */
  fail (reason: Error): void {
    const failure = this.failure ??= reason

    this.#waiting.forEach(reject => { reject(failure) })
  }

  throwIfFailed (): void {
    if (this.failure != null) {
      throw this.failure
    }
  }

  /** Waits until `frames` may have more, and rejects if the stream has ended. */
  protected abstract fill (ifMissing: string): Promise<void>
}
