import type { ByteStream } from './byte-stream.ts'

/** How long a destroyed stream gets to emit `close`, which some never do. */
const CLOSE_WAIT_MS = 100

/** The part of Node's `stream.Duplex` that a channel uses. A `net.Socket` is one. */
export interface NodeDuplex {
  /** Whether it has been destroyed. */
  readonly destroyed: boolean

  /** Whether `end` has been emitted. */
  readonly readableEnded: boolean

  /** The error that it was destroyed with. */
  readonly errored?: Error | null

  /** Takes what is buffered, or returns `null`. */
  read(): unknown

  /** Calls back once the chunk has been handled. */
  write(chunk: Uint8Array, callback: (err?: Error | null) => void): unknown

  /** Ends the writing side. */
  end(): unknown

  /** Closes both sides at once. */
  destroy(): unknown

  /** Adds a listener. */
  on(event: string, listener: (err: Error) => void): unknown

  /** Removes a listener. */
  off(event: string, listener: (err: Error) => void): unknown
}

export function isNodeDuplex (stream: unknown): stream is NodeDuplex {
  // Without `readableEnded`, as in streamx and readable-stream 3, a hang-up would go unseen.
  return (['read', 'write', 'end', 'destroy', 'on', 'off'] as const)
    .every(method => typeof (stream as NodeDuplex)?.[method] === 'function') &&
    typeof (stream as NodeDuplex).readableEnded === 'boolean'
}

/** Reads in paused mode, so the stream's own buffer limit holds the peer back. */
export class NodeStream implements ByteStream {
  readonly #stream: NodeDuplex
  readonly #closed = Promise.withResolvers<void>()
  #error: Error | undefined
  #wakeReader: (() => void) | undefined
  /** A stream that is destroyed in the middle of a write need not call back. */
  readonly #failWrites = new Set<(err: Error) => void>()

  constructor (stream: NodeDuplex) {
    this.#stream = stream

    stream.on('error', this.#onError)
    stream.on('close', this.#onClose)
    stream.on('end', this.#onReadable)
    stream.on('readable', this.#onReadable)
  }

  get socket (): NodeDuplex {
    return this.#stream
  }

  async read (): Promise<unknown> {
    while (true) {
      const chunk = this.#stream.read()
      const error = this.#error ?? this.#stream.errored

      if (chunk != null) {
        return chunk
      }

      if (this.#stream.readableEnded) {
        return undefined
      }

      if (error != null) {
        throw error
      }

      if (this.#stream.destroyed) {
        return undefined
      }

      await new Promise<void>(resolve => { this.#wakeReader = resolve })
    }
  }

  write (chunk: Uint8Array): Promise<void> {
    return new Promise<void>((resolve, reject) => {
      this.#failWrites.add(reject)
      this.#stream.write(chunk, err => {
        this.#failWrites.delete(reject)
        err == null ? resolve() : reject(this.#error ?? err)
      })
    })
  }

  end (): void {
    this.#stream.end()
  }

  /** The `error` listener stays until `close`, since an error that nobody hears ends the process. */
  release (): void {
    this.#stream.off('end', this.#onReadable)
    this.#stream.off('readable', this.#onReadable)
  }

  async destroy (reason: Error): Promise<void> {
    const timer = setTimeout(this.#closed.resolve, CLOSE_WAIT_MS)

    this.release()
    this.#onError(reason)

    // Some streams, such as Node 22's duplexPair, tell the peer of an end but not of a destroy.
    for (const method of ['end', 'destroy'] as const) {
      try {
        this.#stream[method]()
      } catch {
        // The failure that led here is the one to report.
      }
    }

    await this.#closed.promise
    clearTimeout(timer)
  }

  readonly #onReadable = (): void => {
    this.#wakeReader?.()
  }

  readonly #onError = (err: Error): void => {
    this.#error ??= err
    this.#failWrites.forEach(fail => { fail(err) })
    this.#wakeReader?.()
  }

  readonly #onClose = (): void => {
    this.release()
    this.#stream.off('error', this.#onError)
    this.#stream.off('close', this.#onClose)
    this.#failWrites.forEach(fail => { fail(new Error('the stream was closed')) })
    this.#wakeReader?.()
    this.#closed.resolve()
  }
}
