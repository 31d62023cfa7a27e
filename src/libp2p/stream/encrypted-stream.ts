import { StreamBufferError, StreamCloseEvent, StreamResetError, StreamStateError } from '@libp2p/interface'
import { raceSignal } from 'race-signal'
import { Uint8ArrayList, isUint8ArrayList } from 'uint8arraylist'
import { InvalidUsageError, UnexpectedEndError, inContext } from '../../errors.ts'
import { FrameWriter } from '../../framing/frame-writer.ts'
import { isBytes } from '../../noise/bytes.ts'
import { PlaintextReadable } from './plaintext-readable.ts'
import type { FrameConsumer, RawFrameSource } from './raw-frame-source.ts'
import type { FrameSink } from '../../framing/frame-writer.ts'
import type { SplitKeys } from '../../noise/transport-state.ts'
import type { Counters } from '../metrics.ts'
import type {
  AbortOptions, Logger, MessageStream, MessageStreamDirection, MessageStreamStatus, MessageStreamTimeline,
  MessageStreamWriteStatus
} from '@libp2p/interface'

/**
 * The decrypted connection. Plaintext waits here only until the end of the turn, even if the
 * raw stream is full. That queues the ciphertext, so its `close` has all that it must wait for.
 */
export class EncryptedStream extends PlaintextReadable implements MessageStream, FrameConsumer, FrameSink {
  status: MessageStreamStatus = 'open'
  writeStatus: MessageStreamWriteStatus = 'writable'
  remoteWriteStatus: MessageStreamWriteStatus = 'writable'
  readonly timeline: MessageStreamTimeline = { open: Date.now() }
  log: Logger
  direction: MessageStreamDirection
  inactivityTimeout: number
  maxReadBufferLength: number
  maxWriteBufferLength: number | undefined
  writableNeedsDrain: boolean

  readonly #source: RawFrameSource
  readonly #transport: SplitKeys
  readonly #writer: FrameWriter
  readonly #protocol: string
  readonly #counters: Counters | undefined
  /** Whether the caller has used this stream yet, and so can hear its events. */
  #started = false
  #startTimer: ReturnType<typeof setTimeout> | undefined
  #reading = false
  #failure: Error | undefined
  #drained: PromiseWithResolvers<void> | undefined

  constructor (source: RawFrameSource, transport: SplitKeys, protocol: string, counters?: Counters) {
    super()

    const { raw } = source

    // The muxer takes its role from the direction.
    this.direction = raw.direction
    this.log = raw.log
    this.inactivityTimeout = raw.inactivityTimeout
    this.maxReadBufferLength = raw.maxReadBufferLength
    this.writableNeedsDrain = raw.writableNeedsDrain
    this.#source = source
    this.#transport = transport
    this.#writer = new FrameWriter(transport, this, raw.socket)
    this.#protocol = protocol
    this.#counters = counters
    source.consumer = this
    source.reuseMemory()

    if (source.ending || source.frames.queuedBytes > 0) {
      this.onInput()
    } else {
      source.setPaused(false)
    }
  }

  get writeBufferLength (): number {
    return this.#writer.gatheredBytes + this.#source.raw.writeBufferLength
  }

  send (data: Uint8Array | Uint8ArrayList): boolean {
    if (this.status !== 'open' || !this.#source.writable || this.#source.closure != null) {
      throw new StreamStateError('Cannot write to a stream that is closing or closed')
    }

    if (!isBytes(data) && !isUint8ArrayList(data)) {
      throw new InvalidUsageError('send takes a Uint8Array or a Uint8ArrayList')
    }

    this.#started = true

    try {
      this.#writer.write(data)
    } catch (err) {
      throw this.#fail(err as Error)
    }

    // The limit is for what the transport can't take, so it is offered everything first.
    if (this.#isOverLimit()) {
      this.#writer.flush()
    }

    if (this.#isOverLimit()) {
      this.abort(new StreamBufferError(`Write buffer length of ${this.writeBufferLength} exceeded limit of ${this.maxWriteBufferLength}`))
    }

    return !this.writableNeedsDrain && this.status === 'open'
  }

  async onDrain (options?: AbortOptions): Promise<void> {
    if (this.writableNeedsDrain && this.status === 'open') {
      await raceSignal((this.#drained ??= Promise.withResolvers()).promise, options?.signal)
    }

    if (this.status !== 'open' && (this.writableNeedsDrain || this.#failure != null)) {
      throw this.#failure ?? new StreamStateError('The stream closed before it drained')
    }
  }

  /** Closes the raw stream once all is sent. On a relayed stream that closes only our half. */
  async close (options?: AbortOptions): Promise<void> {
    const { raw } = this.#source

    if (this.writeStatus === 'writable') {
      this.writeStatus = 'closing'
    }

    this.#source.willClose(raw)

    // A closing connection may stop reading. libp2p's compliance tests expect an echo of the last writes, so it gets a turn.
    if (this.writeBufferLength > 0) {
      await new Promise(resolve => setTimeout(resolve, 0))
    }

    await raw.close(options)
    this.onDemand()
  }

  abort (err: Error): void {
    this.#writer.flush()

    const unread = this.readBufferLength > 0
    this.discard()

    if (this.status === 'open') {
      this.#finish('aborted', err ?? new StreamStateError('The stream was aborted'))
    } else if (unread) {
      this.endInput(err)
    }
  }

  override addEventListener (...args: any[]): void {
    super.addEventListener(...args)

    if (args[0] === 'idle') {
      this.#source.watchIdle()
    }
  }

  sendFrames (chunks: Uint8Array[], count: number): void {
    this.#counters?.encrypted_packets.increment(count)

    if (!this.#source.raw.send(chunks.length === 1 ? chunks[0] : Uint8ArrayList.fromUint8Arrays(chunks))) {
      this.writableNeedsDrain = true
    }
  }

  onFlushError (err: Error): void {
    this.#fail(err)
  }

  onInput (): void {
    // Our caller gets this stream a few microtasks after it is made, and would miss a close or an error before that.
    if (!this.#started && this.listenerCount('message') === 0) {
      this.#startTimer ??= setTimeout(() => { this.onDemand() }, 0)

      return
    }

    // A listener may pause, resume, send or abort from inside the loop.
    if (this.#reading) {
      return
    }

    this.#reading = true

    try {
      this.#readFrames()
    } finally {
      this.#reading = false
    }

    if (this.status === 'open') {
      this.#source.setPaused(this.#isBlocked())
    }

    if (this.status === 'open' && this.#source.ended) {
      this.#onEnd()
    }
  }

  onRawEvent (type: 'drain' | 'idle'): void {
    const { raw } = this.#source

    if (type === 'idle') {
      if (this.writeBufferLength === 0) {
        this.safeDispatchEvent(type)
      }
    } else if (raw.writeBufferLength > 0) {
      // The raw stream sends its backlog in a microtask. If that fills it again, more writes would pile up without bound.
      queueMicrotask(() => {
        if (!raw.writableNeedsDrain && this.status === 'open') {
          this.#drain()
        }
      })
    } else {
      this.#drain()
    }
  }

  protected onDemand (): void {
    clearTimeout(this.#startTimer)
    this.#startTimer = undefined
    this.#started = true
    this.onInput()
  }

  #isOverLimit (): boolean {
    return this.writeBufferLength > (this.maxWriteBufferLength ?? Infinity)
  }

  #drain (): void {
    this.writableNeedsDrain = false
    this.#wakeWriters()
    this.safeDispatchEvent('drain')
  }

  #wakeWriters (): void {
    this.#drained?.resolve()
    this.#drained = undefined
  }

  /** Frames wait undecrypted while nobody takes the plaintext. At the end all are read, so that the keys can go. */
  #isBlocked (): boolean {
    return this.saturated && !this.#source.ending
  }

  #readFrames (): void {
    while (this.status === 'open' && !this.#source.aborted && !this.#isBlocked()) {
      const frame = this.#source.frames.next()
      let plaintext

      if (frame == null) {
        return
      }

      try {
        plaintext = this.#transport.decrypt(frame)
      } catch (err) {
        this.#counters?.decrypt_errors.increment()
        this.#fail(err as Error)

        return
      }

      this.#counters?.decrypted_packets.increment()
      this.deliver(plaintext)
    }
  }

  #onEnd (): void {
    const { closure, aborted, closedHere, frames } = this.#source

    if (closure?.error != null) {
      this.#finish(aborted ? 'aborted' : 'reset', aborted ? closure.error : new StreamResetError())
    } else if (frames.partialBytes > 0 && !closedHere) {
      this.#counters?.truncated_packets.increment()
      this.#fail(new UnexpectedEndError(`the connection ended inside a frame, after ${frames.partialBytes} of its bytes`))
    } else if (closure != null && this.writeBufferLength > 0) {
      this.#fail(new UnexpectedEndError(`the connection closed with ${this.writeBufferLength} bytes unsent`))
    } else if (closure != null) {
      this.#finish('closed')
    } else if (this.remoteWriteStatus !== 'closed') {
      this.remoteWriteStatus = 'closed'
      this.safeDispatchEvent('remoteCloseWrite')
      this.endInput()
    }
  }

  /** Unlike `abort`, it leaves the plaintext that has been verified for the reader. */
  #fail (cause: Error): Error {
    const err = inContext(cause, `${this.#protocol} connection failed`)

    this.#writer.flush()

    // A flush that fails has ended the stream already.
    if (this.status === 'open') {
      this.log.error('%e', err)
      this.#finish('aborted', err)
    }

    return err
  }

  #finish (status: 'closed' | 'aborted' | 'reset', error?: Error): void {
    this.status = status
    this.writeStatus = this.remoteWriteStatus = 'closed'
    this.timeline.close = Date.now()
    this.#failure = error
    this.#transport.destroy()
    this.#source.release(error)
    this.#wakeWriters()
    this.endInput(error)
    this.dispatchEvent(new StreamCloseEvent(error == null ? undefined : status === 'aborted', error))
  }
}
