import { StreamAbortEvent, StreamBufferError, StreamMessageEvent, StreamStateError } from '@libp2p/interface'
import { AbstractMessageStream, StreamClosedError } from '@libp2p/utils'
import { UnexpectedEndError, inContext } from '../noise/errors.ts'
import { sealFrames } from './seal-frames.ts'
import type { FrameConsumer, FramedStream } from './framed-stream.ts'
import type { Counters } from './metrics.ts'
import type { TransportState } from '../noise/transport-state.ts'
import type { AbortOptions, StreamCloseEvent } from '@libp2p/interface'
import type { SendResult } from '@libp2p/utils'
import type { Uint8ArrayList } from 'uint8arraylist'

// Tiny frames cost far more memory than their bytes, so their number is bounded too.
const MAX_HELD_FRAMES = 4096

/**
 * The decrypted connection. Reading is libp2p's. Writing is not: libp2p closes the
 * raw stream without telling us, so plaintext is never queued here. It is encrypted
 * at once, and the raw stream queues the ciphertext.
 */
export class EncryptedStream extends AbstractMessageStream implements FrameConsumer {
  readonly #framed: FramedStream
  readonly #transport: TransportState
  readonly #protocol: string
  readonly #counters: Counters | undefined
  /** False while what came with the handshake waits for a reader. */
  #started: boolean
  #reading = false
  #heldFrames = 0
  #failure: Error | undefined
  /** Set only once somebody listens, since `idle` fires for every write. */
  #forwardIdle: (() => void) | undefined

  constructor (framed: FramedStream, transport: TransportState, protocol: string, counters?: Counters) {
    const { raw } = framed

    // The muxer takes its role from the direction.
    super({ log: raw.log, direction: raw.direction, inactivityTimeout: raw.inactivityTimeout, maxReadBufferLength: raw.maxReadBufferLength })

    this.#framed = framed
    this.#transport = transport
    this.#protocol = protocol
    this.#counters = counters
    this.writableNeedsDrain = raw.writableNeedsDrain
    framed.consumer = this

    // The caller has no listeners yet, and would miss a close or an error that is already here.
    this.#started = !framed.ending && framed.frames.queuedBytes === 0

    if (this.#started) {
      framed.setPaused(false)
    } else {
      setTimeout(() => { this.#start() }, 0)
    }
  }

  override get writeBufferLength (): number {
    return this.#framed.raw.writeBufferLength
  }

  override send (data: Uint8Array | Uint8ArrayList): boolean {
    if (this.writeStatus !== 'writable' || this.#framed.closure != null) {
      throw new StreamStateError(`Cannot write to a stream that is ${this.writeStatus === 'closing' ? 'closing' : 'closed'}`)
    }

    if (data.byteLength === 0) {
      return !this.writableNeedsDrain
    }

    let frames

    try {
      frames = sealFrames(this.#transport, data, this.#counters?.encryptedPackets)
    } catch (err) {
      throw this.#fail(err as Error)
    }

    // If this throws, the raw stream takes no more, so the spent nonces leave no gap.
    const canSendMore = this.#framed.raw.send(frames)
    this.writableNeedsDrain ||= !canSendMore

    if (this.maxWriteBufferLength != null && this.writeBufferLength > this.maxWriteBufferLength) {
      this.abort(new StreamBufferError(`Write buffer length of ${this.writeBufferLength} exceeded limit of ${this.maxWriteBufferLength}`))
    }

    return !this.writableNeedsDrain
  }

  override async onDrain (options?: AbortOptions): Promise<void> {
    options?.signal?.throwIfAborted()

    if (!this.writableNeedsDrain) {
      return
    }

    if (this.#isOver()) {
      throw this.#failure ?? new StreamClosedError()
    }

    const { promise, resolve, reject } = Promise.withResolvers<unknown>()
    const onClose = (event: StreamCloseEvent): void => { reject(event.error ?? new StreamClosedError()) }
    const onAbort = (): void => { reject(options?.signal?.reason) }

    this.addEventListener('drain', resolve)
    this.addEventListener('close', onClose)
    options?.signal?.addEventListener('abort', onAbort)

    try {
      await promise
    } finally {
      this.removeEventListener('drain', resolve)
      this.removeEventListener('close', onClose)
      options?.signal?.removeEventListener('abort', onAbort)
    }
  }

  /** Closes the raw stream once all is sent. On a relayed stream that closes only our half. */
  async close (options?: AbortOptions): Promise<void> {
    if (this.writeStatus === 'writable') {
      this.writeStatus = 'closing'
    }

    await this.#framed.raw.close(options)

    if (this.#framed.closure != null) {
      this.#start()
    }
  }

  /**
   * Drops what is unread, and whatever comes later. Having this also makes libp2p's
   * `byteStream` read out a closed stream's buffer, where it would otherwise skip it.
   */
  async closeRead (): Promise<void> {
    this.readBuffer.consume(this.readBuffer.byteLength)
    this.readStatus = 'closed'
    this.maybeDispatchEnd()
    this.onInput()
  }

  override addEventListener (...args: Parameters<AbstractMessageStream['addEventListener']> | any[]): void {
    super.addEventListener(...args as Parameters<AbstractMessageStream['addEventListener']>)

    if (args[0] === 'message') {
      // After the base class has handed out what it holds.
      queueMicrotask(() => { this.#start() })
    } else if (args[0] === 'idle') {
      this.#framed.raw.addEventListener('idle', this.#forwardIdle ??= () => { this.safeDispatchEvent('idle') })
    }
  }

  override async * [Symbol.asyncIterator] (): AsyncGenerator<Uint8Array | Uint8ArrayList> {
    yield * super[Symbol.asyncIterator]()

    if (this.#failure != null) {
      throw this.#failure
    }
  }

  onInput (): void {
    // A listener may pause, resume, send or abort from inside the loop.
    if (this.#reading || !this.#started || this.#isOver()) {
      return
    }

    this.#reading = true

    try {
      this.#readFrames()
    } finally {
      this.#reading = false
    }

    if (!this.#isOver()) {
      this.#framed.setPaused(this.#isBlocked())
    }

    if (this.#framed.ended && !this.#isOver()) {
      this.#end()
    }
  }

  onRawDrain (): void {
    const { raw } = this.#framed

    // The raw stream sends its backlog in a microtask. If that fills it again, more writes would pile up without bound.
    if (raw.writeBufferLength > 0) {
      queueMicrotask(() => {
        if (!raw.writableNeedsDrain && !this.#isOver()) {
          this.safeDispatchEvent('drain')
        }
      })
    } else {
      this.safeDispatchEvent('drain')
    }
  }

  sendData (): SendResult {
    throw new StreamStateError('Plaintext is never queued')
  }

  sendReset (err: Error): void {
    this.#release()
    this.#framed.abort(err)
  }

  sendPause (): void {
    this.#framed.setPaused(true)
  }

  sendResume (): void {
    this.onInput()
  }

  #start (): void {
    this.#started = true
    this.onInput()
  }

  #isOver (): boolean {
    return this.status !== 'open'
  }

  /** Frames wait undecrypted while nobody takes the plaintext. At the end all are read, so that the keys can go. */
  #isBlocked (): boolean {
    if (this.#framed.ending) {
      return false
    }

    return this.readStatus === 'paused' ||
      (this.readBuffer.byteLength > 0 && (this.#heldFrames >= MAX_HELD_FRAMES || this.readBuffer.byteLength >= this.maxReadBufferLength / 2))
  }

  #readFrames (): void {
    while (!this.#isOver() && !this.#isBlocked() && !this.#framed.aborted) {
      const frame = this.#framed.frames.next()

      if (frame == null) {
        return
      }

      let plaintext

      try {
        plaintext = this.#transport.decrypt(frame)
      } catch (err) {
        this.#counters?.decryptErrors.increment()
        this.#fail(err as Error)

        return
      }

      this.#counters?.decryptedPackets.increment()
      this.#deliver(plaintext)
    }
  }

  #deliver (plaintext: Uint8Array): void {
    if (this.readBuffer.byteLength === 0) {
      this.#heldFrames = 0

      // The base class would put it through two lists first.
      if (plaintext.length > 0 && this.readStatus === 'readable' && this.listenerCount('message') > 0) {
        this.dispatchEvent(new StreamMessageEvent(plaintext))

        return
      }
    }

    if (this.#framed.ending) {
      // What remains was bounded by the raw stream, and refusing it now would only lose it.
      this.maxReadBufferLength = Infinity
    }

    this.#heldFrames++
    this.onData(plaintext)
  }

  #end (): void {
    const { closure, frames, raw } = this.#framed

    if (closure?.error != null) {
      this.#release()

      if (closure.local === true) {
        this.#report(closure.error)
      } else {
        this.onRemoteReset()
      }
    } else if (frames.partialBytes > 0) {
      this.#fail(new UnexpectedEndError(`the connection ended inside a frame, after ${frames.partialBytes} of its bytes`))
    } else if (closure == null) {
      this.onRemoteCloseWrite()
    } else if (raw.writeBufferLength > 0) {
      this.#fail(new UnexpectedEndError(`the connection closed with ${raw.writeBufferLength} bytes unsent`))
    } else {
      this.#release()
      this.onTransportClosed()
    }
  }

  #release (): void {
    this.#transport.destroy()
    this.#framed.release()

    if (this.#forwardIdle != null) {
      this.#framed.raw.removeEventListener('idle', this.#forwardIdle)
    }
  }

  #fail (cause: Error): Error {
    const err = inContext(cause, `${this.#protocol} connection failed`)

    this.log.error('%e', err)
    this.sendReset(err)
    this.#report(err)

    return err
  }

  /** As `abort`, except that plaintext which has already been verified can still be read. */
  #report (err: Error): void {
    this.#failure = err
    this.status = 'aborted'
    this.writeStatus = this.remoteWriteStatus = this.remoteReadStatus = 'closed'
    this.timeline.close = Date.now()

    if (this.readBuffer.byteLength === 0) {
      this.readStatus = 'closed'
    }

    this.maybeDispatchEnd()
    this.dispatchEvent(new StreamAbortEvent(err))
  }
}
