import { PREFIX_LENGTH } from './frame.ts'

/** A message that arrives in pieces gets at most this many bytes of memory for each byte that has arrived. */
const GROWTH = 4

/**
 * Cuts a byte stream into length-prefixed messages, and never changes a chunk. However the
 * input is chunked, the memory and the copying are in proportion to the bytes that have arrived.
 */
export class FrameReader {
  /**
   * Set by a caller that has done with each message before it asks for the next. In a bulk transfer
   * nearly every message spans two chunks, and gathering them all in the same memory is faster.
   */
  reusesMemory = false
  #chunks: Array<Uint8Array | undefined> = []
  #head = 0
  #offset = 0
  #queued = 0
  #prefixBytes = 0
  #length = 0
  /** Gathers a message that spans chunks. */
  #partial: Uint8Array | undefined
  #filled = 0
  /** Where the last message was gathered. It is let go as soon as the input stops between two messages. */
  #spare: Uint8Array | undefined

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
        this.#spare = this.#prefixBytes > 0 ? this.#spare : undefined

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

      this.#gather(piece)
    }

    if (this.reusesMemory) {
      this.#spare = this.#partial
    }

    return this.#finish(this.#partial?.subarray(0, this.#length) ?? new Uint8Array(0))
  }

  /** Lets go of everything. */
  clear (): void {
    this.#chunks = []
    this.#spare = undefined
    this.#head = this.#offset = this.#queued = 0
    this.#finish(undefined)
  }

  /** The announced length is only the peer's word, so it caps the memory and reserves none. */
  #gather (piece: Uint8Array): void {
    const filled = this.#filled + piece.length

    this.#partial ??= this.#spare
    this.#spare = undefined

    if (this.#partial == null || this.#partial.length < filled) {
      const larger = new Uint8Array(Math.min(this.#length, GROWTH * (filled + this.#queued)))

      larger.set(this.#partial?.subarray(0, this.#filled) ?? [])
      this.#partial = larger
    }

    this.#partial.set(piece, this.#filled)
    this.#filled = filled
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
