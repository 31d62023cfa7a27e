import { StreamMessageEvent, TypedEventEmitter } from '@libp2p/interface'
import { afterMicrotasks } from '../../framing/event-loop.ts'
import { concatAll, inThisRealm, isBytes } from '../../noise/bytes.ts'
import type { MessageStreamEvents, MessageStreamReadStatus } from '@libp2p/interface'
import type { Uint8ArrayList } from 'uint8arraylist'

type Chunk = Uint8Array | Uint8ArrayList

// Tiny chunks cost far more memory than their bytes, so their number is bounded too.
const MAX_HELD_CHUNKS = 4096

/**
 * The reading half of a `MessageStream`. libp2p's `AbstractMessageStream` won't do: its
 * iterator buffers without bound, and on an error it drops data that has been verified.
 */
export abstract class PlaintextReadable extends TypedEventEmitter<MessageStreamEvents> {
  readableEnded = false
  abstract maxReadBufferLength: number
  /** What no reader has taken. */
  #held: Uint8Array[] = []
  #heldBytes = 0
  #paused = false
  #emitting = false
  #discarding = false
  #inputEnded = false
  #error: Error | undefined
  /** Iterators that listen, but whose loop is still at work on the last chunk. */
  #busyIterators = 0

  get readBufferLength (): number {
    return this.#heldBytes
  }

  get readStatus (): MessageStreamReadStatus {
    if (this.#isDone()) {
      return 'closed'
    }

    return this.#paused ? 'paused' : 'readable'
  }

  pause (): void {
    this.#paused = true
    this.onDemand()
  }

  resume (): void {
    this.#paused = false
    this.#flush()
  }

  push (data: Chunk): void {
    this.#putBack(data, 'push')
  }

  unshift (data: Chunk): void {
    this.#putBack(data, 'unshift')
  }

  /**
   * Drops what is unread, and whatever comes later. Having this also makes libp2p's
   * `byteStream` read out a closed stream's buffer, which it would otherwise skip.
   */
  async closeRead (): Promise<void> {
    this.discard()
    this.endInput()
    this.onDemand()
  }

  override addEventListener (...args: any[]): void {
    super.addEventListener(args[0], args[1], args[2])

    if (args[0] === 'message' || args[0] === 'end' || args[0] === 'close') {
      this.#flushSoon()
    }
  }

  async * [Symbol.asyncIterator] (): AsyncGenerator<Chunk> {
    const chunks: Chunk[] = []
    let arrival: PromiseWithResolvers<void> | undefined
    let listening = true

    const onEvent = (event: Event): void => {
      // With main-event 1.0.4, which libp2p 3.3 may have, a listener that has been removed is still called.
      if (listening && event.type === 'message' && chunks.push((event as StreamMessageEvent).data) === 1) {
        this.#busyIterators++
      }

      arrival?.resolve()
    }

    this.addEventListener('message', onEvent)
    this.addEventListener('end', onEvent)

    try {
      while (chunks.length > 0 || !this.#isDone()) {
        if (chunks.length === 0) {
          arrival = Promise.withResolvers()
          await arrival.promise
          continue
        }

        yield chunks[0]
        chunks.shift()

        if (chunks.length === 0) {
          this.#busyIterators--
          this.#flush()
        }
      }
    } finally {
      listening = false
      this.#busyIterators -= Math.sign(chunks.length)
      this.removeEventListener('message', onEvent)
      this.removeEventListener('end', onEvent)
    }

    if (this.#error != null) {
      throw this.#error
    }
  }

  /** Whether to stop producing for now. */
  protected get saturated (): boolean {
    return !this.#discarding && (this.#paused || this.#held.length >= MAX_HELD_CHUNKS || this.readBufferLength > this.maxReadBufferLength / 2)
  }

  /** A reader has come, or `saturated` may have changed. */
  protected abstract onDemand (): void

  protected deliver (data: Uint8Array): void {
    if (data.length > 0 && this.#heldBytes === 0 && this.#hasReader()) {
      this.#emit(data)
    } else {
      this.#hold(data, 'push')
      this.#handOut()
    }
  }

  /** Nothing more will be delivered. An iterator throws `error` once it has read what is held. */
  protected endInput (error?: Error): void {
    this.#inputEnded = true
    this.#error ??= error
    this.#handOut()
  }

  protected discard (): void {
    this.#discarding = true
    this.#take()
  }

  #hasReader (): boolean {
    return !this.#paused && !this.#emitting && !this.#discarding && this.listenerCount('message') > this.#busyIterators
  }

  #isDone (): boolean {
    return this.#inputEnded && this.#heldBytes === 0
  }

  #hold (data: Uint8Array, where: 'push' | 'unshift'): void {
    if (data.length > 0 && !this.#discarding) {
      this.#held[where](data)
      this.#heldBytes += data.length
    }
  }

  #take (): Uint8Array[] {
    this.#heldBytes = 0

    return this.#held.splice(0)
  }

  /** Hands the data out again from a timer. I/O then gets a turn, even if a listener keeps putting back half a message. */
  #putBack (data: Chunk, where: 'push' | 'unshift'): void {
    this.#hold(join(isBytes(data) ? [data] : [...data]), where)
    setTimeout(() => { this.#flush() }, 0)
  }

  #handOut (): void {
    // A listener must not be called from inside itself, or the others would see chunks out of order.
    if (this.#emitting) {
      this.#flushSoon()

      return
    }

    if (this.#heldBytes > 0 && this.#hasReader()) {
      this.#emit(join(this.#take()))
    }

    if (this.#isDone() && !this.readableEnded) {
      this.readableEnded = true
      this.safeDispatchEvent('end')
    }
  }

  #emit (data: Chunk): void {
    this.#emitting = true
    this.dispatchEvent(new StreamMessageEvent(data))
    this.#emitting = false
  }

  #flush (): void {
    this.#handOut()

    if (!this.#emitting) {
      this.onDemand()
    }
  }

  /**
   * Hands out what is held after the microtasks. A listener is often added by a constructor that has not finished yet. Also,
   * libp2p listens to a new muxer only some microtasks later, and until then the muxer gives up at the eleventh stream.
   */
  #flushSoon (): void {
    void afterMicrotasks(() => { this.#flush() })
  }
}

/** Readers get no `Uint8ArrayList`, whose `subarray` would join the chunks in Node's pool, which every connection shares. */
function join (chunks: Uint8Array[]): Uint8Array {
  return chunks.length === 1 ? inThisRealm(chunks[0]) : concatAll(chunks)
}
