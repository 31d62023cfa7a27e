import { AbortError, NoiseError, UnexpectedEndError, inContext, reasonOf } from '../errors.ts'
import { Credit } from './credit.ts'
import { ENDED_EARLY, Receiver } from './receiver.ts'
import { Sender } from './sender.ts'
import type { Windows } from './credit.ts'
import type { Session } from './handshake.ts'
import type { StreamWire } from './stream-wire.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

/** An encrypted byte stream in both directions. A failure in either ends both. */
export interface Channel {
  /** The name of the protocol that was chosen. */
  readonly protocol: string

  /** This end's static public key, if the pattern gives it one. It tells a responder with several which one the peer used. */
  readonly localStaticKey: Uint8Array | undefined

  /** The peer's static key, which it has proved that it holds, if the pattern gives it one. */
  readonly remoteStaticKey: Uint8Array | undefined

  /** The same at both ends and unique to this channel, for channel binding. */
  readonly handshakeHash: Uint8Array

  /** What the peer writes. It ends cleanly only if all of that has arrived. Cancelling it aborts the channel. */
  readonly readable: ReadableStream<Uint8Array>

  /** What goes to the peer. Closing it ends this direction alone, and aborting it aborts the channel. */
  readonly writable: WritableStream<Uint8Array>

  /**
   * Resolves when both directions and the stream beneath have ended, and rejects
   * with what broke the channel. It is safe to ignore.
   */
  readonly closed: Promise<void>

  /** Wipes the keys and destroys the stream beneath, at once. Data in flight is lost, and the peer gets an error. */
  abort(reason?: unknown): void
}

/** A channel without its Web streams. The caller must await each read before the next read, and each write before the next write. */
export interface DirectChannel {
  /** The next chunk, or `undefined` at the end. */
  read(): Promise<Uint8Array | undefined>

  /** Returns a promise only if the caller has to wait. */
  write(chunk: Uint8Array): Promise<void> | undefined
  end(): Promise<void>
}

export function abortError (what: string, cause: unknown): Error {
  return cause == null ? new AbortError(`${what} was aborted`) : new AbortError(`${what} was aborted (${reasonOf(cause)})`, { cause })
}

export class SecureChannel implements Channel {
  readonly protocol: string
  readonly localStaticKey: Uint8Array | undefined
  readonly remoteStaticKey: Uint8Array | undefined
  readonly handshakeHash: Uint8Array
  readonly readable: ReadableStream<Uint8Array>
  readonly writable: WritableStream<Uint8Array>
  readonly closed: Promise<void>

  readonly #wire: StreamWire
  readonly #transport: SplitKeys
  readonly #sender: Sender
  readonly #receiver: Receiver
  readonly #context: string
  readonly #closed = Promise.withResolvers<void>()
  readonly #endSent = Promise.withResolvers<void>()
  #incoming!: ReadableStreamDefaultController<Uint8Array>
  #outgoing!: WritableStreamDefaultController
  /** How many more chunks `readable` gets. */
  #pullsLeft = Infinity
  #ending = false
  #finished = false
  #failure: Error | undefined

  constructor (wire: StreamWire, session: Session, windows: Windows | undefined) {
    const credit = windows && new Credit(windows)

    wire.reuseMemory()
    this.#wire = wire
    this.#transport = session.transport
    this.#sender = new Sender(wire, session.transport, credit, {
      onError: err => this.#fail(err),
      onNoCredit: async () => this.#receiver.waitForCredit()
    })
    this.#receiver = new Receiver(wire, session.transport, credit, {
      onCreditOwed: () => { this.#sender.sendCredit() },
      onOverrun: err => this.#fail(err)
    })
    this.#context = `${session.protocol} ${session.role}`
    this.protocol = session.protocol
    this.localStaticKey = session.localStaticKey
    this.remoteStaticKey = session.remoteStaticKey
    this.handshakeHash = session.handshakeHash
    this.closed = this.#closed.promise
    this.closed.catch(() => {})

    // Reading one frame ahead notices an end with nobody reading. Reading more would
    // let a bad frame discard the good ones before it, since an error empties the queue.
    this.readable = new ReadableStream<Uint8Array>({
      start: controller => { this.#incoming = controller },
      pull: async () => this.#pull(),
      cancel: reason => { this.#fail(abortError('reading', reason)) }
    }, { highWaterMark: 1 })

    this.writable = new WritableStream<Uint8Array>({
      start: controller => {
        this.#outgoing = controller
        // `abort` below waits for the write in progress, which a stalled peer never takes.
        controller.signal?.addEventListener('abort', () => { this.#fail(abortError('writing', controller.signal.reason)) })
      },
      write: chunk => this.#write(chunk),
      close: async () => this.#orFail(this.#sendEnd()),
      abort: reason => { this.#fail(abortError('writing', reason)) }
    })
  }

  abort (reason?: unknown): void {
    this.#fail(abortError('the channel', reason))
  }

  /** Locks the Web streams and bypasses them. The first read and the first write still use them, so that queued chunks stay in order. */
  takeOver (): DirectChannel {
    const reader = this.readable.getReader()
    const writer = this.writable.getWriter()
    let hasRead = false
    let hasWritten = false

    // Either a chunk is queued, or a pull is on its way.
    this.#pullsLeft = this.#incoming.desiredSize === 0 ? 0 : 1

    return {
      read: () => {
        if (hasRead) {
          return this.#receive()
        }

        hasRead = true

        return reader.read().then(({ value }) => value)
      },
      write: chunk => hasWritten ? this.#write(chunk) : writer.write(chunk).then(() => { hasWritten = true }),
      end: async () => writer.close()
    }
  }

  async #pull (): Promise<void> {
    const plaintext = this.#pullsLeft > 0 ? await this.#receive() : undefined

    if (plaintext != null) {
      this.#pullsLeft--
      this.#incoming.enqueue(plaintext)
    }
  }

  /** The next chunk, or `undefined` at the peer's end frame. */
  async #receive (): Promise<Uint8Array | undefined> {
    try {
      const plaintext = await this.#receiver.read()

      if (plaintext != null) {
        return plaintext
      }

      this.#incoming.close()
    } catch (err) {
      throw this.#fail(err as Error)
    }

    this.#finish().catch(err => this.#fail(err))
  }

  #write (chunk: Uint8Array): Promise<void> | undefined {
    try {
      const waiting = this.#sender.write(chunk)

      return waiting && this.#orFail(waiting)
    } catch (err) {
      return Promise.reject(this.#fail(err as Error))
    }
  }

  async #sendEnd (): Promise<void> {
    this.#ending = true
    await this.#sender.end()
    this.#receiver.onOwnEndSent()
    this.#endSent.resolve()
  }

  /**
   * Runs from the peer's end frame on. The stream beneath stays open until both end
   * frames have passed, since many streams, Node's sockets included, don't half-close.
   * It also waits for the last credit, which would reset a closed connection and so drop the data in flight.
   */
  async #finish (): Promise<void> {
    await Promise.all([
      this.#endSent.promise.then(async () => {
        this.#transport.destroy()
        await this.#receiver.readLastCredit()
        this.#wire.throwIfFailed()
        this.#wire.stream.end()
      }),
      this.#receiver.readEnd().then(() => {
        if (!this.#ending) {
          throw new UnexpectedEndError(ENDED_EARLY)
        }
      })
    ])

    this.#wire.throwIfFailed()
    this.#finished = true
    this.#wire.stream.release()
    this.#closed.resolve()
  }

  async #orFail (step: Promise<void>): Promise<void> {
    try {
      await step
    } catch (err) {
      throw this.#fail(err as Error)
    }
  }

  /** Ends both directions, and drops unread data. Returns the first failure, which is the one that every caller sees. */
  #fail (err: Error): Error {
    this.#sender.flush()

    if (this.#failure != null || this.#finished) {
      return this.#failure ?? err
    }

    const failure = this.#failure = err instanceof NoiseError ? inContext(err, this.#context) : err

    this.#transport.destroy()
    this.#receiver.destroy()
    this.#incoming.error(failure)

    // A stream that is being aborted errors by itself, and Node asserts that nothing else has.
    if (!this.#outgoing.signal?.aborted) {
      this.#outgoing.error(failure)
    }

    void this.#wire.destroy(failure).then(() => { this.#closed.reject(failure) })

    return failure
  }
}
