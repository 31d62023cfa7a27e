/** The bytes of the big-endian length before each message (13). */
export const PREFIX_LENGTH = 2

/** Writes the length of the message that fills the rest of `frame`. */
export function writePrefix (frame: Uint8Array): Uint8Array {
  const length = frame.length - PREFIX_LENGTH

  frame[0] = length >> 8
  frame[1] = length

  return frame
}

/**
 * Cuts a byte stream into length-prefixed messages. Each byte is copied at most
 * once however the input is chunked, and no chunk is ever changed.
 */
export class FrameReader {
  #chunks: Array<Uint8Array | undefined> = []
  #head = 0
  #offset = 0
  #queued = 0
  #prefixBytes = 0
  #length = 0
  /** Gathers a message that spans chunks. */
  #partial: Uint8Array | undefined
  #filled = 0
  readonly #allocate: (length: number) => Uint8Array

  constructor (allocate = (length: number): Uint8Array => new Uint8Array(length)) {
    this.#allocate = allocate
  }

  /** The bytes that `next` has not looked at. */
  get queuedBytes (): number {
    return this.#queued
  }

  get queuedChunks (): number {
    return this.#chunks.length - this.#head
  }

  /** The bytes of an unfinished frame, its prefix included. */
  get partialBytes (): number {
    return this.#prefixBytes + this.#filled
  }

  /** The length of the unfinished message, once its prefix is in. */
  get announcedLength (): number | undefined {
    return this.#prefixBytes === PREFIX_LENGTH ? this.#length : undefined
  }

  /** The chunk is kept by reference until it has been read. */
  push (chunk: Uint8Array): void {
    if (chunk.length > 0) {
      this.#chunks.push(chunk)
      this.#queued += chunk.length
    }
  }

  /** The next whole message, which may be a view of a chunk, or `undefined` until there is one. */
  next (): Uint8Array | undefined {
    while (this.#prefixBytes < PREFIX_LENGTH) {
      const chunk = this.#chunks[this.#head]

      if (chunk == null) {
        return undefined
      }

      this.#length = (this.#length << 8) | chunk[this.#offset]
      this.#prefixBytes++
      this.#advance(chunk, 1)
    }

    while (this.#filled < this.#length) {
      const chunk = this.#chunks[this.#head]

      if (chunk == null) {
        return undefined
      }

      const piece = chunk.subarray(this.#offset, this.#offset + this.#length - this.#filled)
      this.#advance(chunk, piece.length)

      if (piece.length === this.#length) {
        return this.#finish(piece)
      }

      this.#partial ??= this.#allocate(this.#length)
      this.#partial.set(piece, this.#filled)
      this.#filled += piece.length
    }

    return this.#finish(this.#partial ?? new Uint8Array(0))
  }

  /** Lets go of everything. */
  clear (): void {
    this.#chunks = []
    this.#head = this.#offset = this.#queued = 0
    this.#finish(undefined)
  }

  #finish <T> (message: T): T {
    this.#partial = undefined
    this.#prefixBytes = this.#length = this.#filled = 0

    return message
  }

  #advance (chunk: Uint8Array, count: number): void {
    this.#offset += count
    this.#queued -= count

    if (this.#offset < chunk.length) {
      return
    }

    this.#chunks[this.#head++] = undefined
    this.#offset = 0

    // Dropping the read half only when it is the larger keeps the work linear.
    if (this.#head === this.#chunks.length) {
      this.#chunks.length = this.#head = 0
    } else if (this.#head > 1024 && this.#head * 2 > this.#chunks.length) {
      this.#chunks = this.#chunks.slice(this.#head)
      this.#head = 0
    }
  }
}
