import { MAX_FRAME_LENGTH } from '../framing/frame.ts'
import { RefusedInputError } from './byte-stream.ts'
import type { ByteStream } from './byte-stream.ts'

/** Above this many bytes a write waits, and a socket that can be paused is paused. */
const HIGH_WATER_MARK = 256 * 1024

/** The most that is held unread. A standard WebSocket can't be paused, so only a limit bounds a peer that has no flow control. */
const MAX_UNREAD_MIB = 16

/** With more than this unread, the reader of a standard WebSocket has to catch up. */
const BEHIND_MARK = 2 ** 20

/** What a message is charged beyond its bytes, so that tiny ones are bounded too. */
const MESSAGE_OVERHEAD = 256

/** The longest time between two looks at `bufferedAmount`, which has no event. */
const MAX_POLL_MS = 64

/** How long a destroyed socket gets for its closing handshake. */
const CLOSE_WAIT_MS = 100

const CONNECTING = 0
const OPEN = 1

/** The close codes for a normal end, and for an end that gives no code (RFC 6455, 7.4.1). */
const NORMAL_CODES = [1000, 1005]

/** The part of a `WebSocket` that a channel uses. A browser's, Node's and the `ws` package's all have it. */
export interface ChannelWebSocket {
  /** It may be connecting or open. */
  readonly readyState: number

  /** The bytes that it has yet to send. */
  readonly bufferedAmount: number

  /** The channel sets it to `arraybuffer`. */
  binaryType: string

  /** Sends one message. It is given a `Uint8Array`, whose type each kind of socket spells in its own way. */
  send(data: unknown): void

  /** Starts the closing handshake. */
  close(): void

  /** Adds a listener. */
  addEventListener(type: 'open' | 'message' | 'error' | 'close', listener: (event: unknown) => void): void

  /** Stops reading from the network, as `ws` can. */
  pause?(): void

  /** Undoes `pause`. */
  resume?(): void

  /** Closes without waiting for the peer, as `ws` can. */
  terminate?(): void
}

export function isWebSocket (socket: unknown): socket is ChannelWebSocket {
  const { readyState, send, close, addEventListener } = (socket ?? {}) as Partial<ChannelWebSocket>

  return typeof readyState === 'number' && [send, close, addEventListener].every(method => typeof method === 'function')
}

/** A WebSocket's binary messages as a stream of bytes. Their boundaries mean nothing. */
export class WebSocketBytes implements ByteStream {
  readonly #socket: ChannelWebSocket
  readonly #opened = Promise.withResolvers<void>()
  readonly #closed = Promise.withResolvers<void>()
  /** The unread messages are a queue made of two stacks, since `shift` is slow on a long array. */
  #arrived: Uint8Array[] = []
  #next: Uint8Array[] = []
  #unread = 0
  #ended: boolean
  #error: Error | undefined
  #wakeReader: (() => void) | undefined

  /** The listeners stay for good: the socket is the channel's, and in `ws` an error that nobody hears ends the process. */
  constructor (socket: ChannelWebSocket) {
    this.#socket = socket
    this.#ended = socket.readyState > OPEN

    socket.binaryType = 'arraybuffer'
    socket.addEventListener('open', () => { this.#opened.resolve() })
    socket.addEventListener('message', event => { this.#onMessage((event as MessageEvent).data) })

    // A browser's error event says nothing, and Node's and that of `ws` hold the cause.
    socket.addEventListener('error', event => {
      const { error } = event as { error?: Error }

      this.#stop(error?.message ? error : new Error('the WebSocket failed to connect, or broke', { cause: error }))
    })

    socket.addEventListener('close', event => {
      const { code } = event as CloseEvent

      this.#stop(NORMAL_CODES.includes(code) ? undefined : new Error(`the WebSocket closed with code ${code}`))
      this.#closed.resolve()
    })
  }

  get isUnstoppable (): boolean {
    return this.#socket.pause == null
  }

  get isBehind (): boolean {
    const bytes = this.#unread - (this.#arrived.length + this.#next.length) * MESSAGE_OVERHEAD

    return this.#unread > BEHIND_MARK && bytes >= MAX_FRAME_LENGTH && this.isUnstoppable
  }

  async read (): Promise<Uint8Array | undefined> {
    while (this.#unread === 0 && !this.#ended) {
      await new Promise<void>(resolve => {
        this.#wakeReader = resolve
        this.#socket.resume?.()
      })
    }

    if (this.#next.length === 0) {
      this.#next = this.#arrived.reverse()
      this.#arrived = []
    }

    const chunk = this.#next.pop()

    if (chunk != null) {
      this.#unread -= chunk.length + MESSAGE_OVERHEAD
    } else if (this.#error != null) {
      throw this.#error
    }

    return chunk
  }

  async write (chunk: Uint8Array): Promise<void> {
    if (this.#socket.readyState === CONNECTING) {
      await this.#opened.promise
    }

    // A socket that is closing drops a message without a word.
    this.#throwUnlessOpen()
    this.#socket.send(chunk)
    await this.#drainTo(HIGH_WATER_MARK)
  }

  /**
   * Closes only once all is sent, since closing starts `ws`'s `closeTimeout` of 30 s. A paused reader without
   * flow control can still outlast that, and the writer's `closed` then rejects with the code 1006.
   */
  end (): void {
    this.#drainTo(0).then(() => { this.#socket.close() }, () => {})
  }

  release (): void {}

  async destroy (reason: Error): Promise<void> {
    this.#arrived = []
    this.#next = []
    this.#unread = 0
    await this.#hangUp(reason)
  }

  #onMessage (data: ArrayBuffer | string): void {
    if (this.#ended) {
      return
    }

    if (typeof data === 'string') {
      void this.#hangUp(new RefusedInputError('the peer sent a text message, and a channel takes only binary ones'))
    } else if (this.#socket.binaryType !== 'arraybuffer') {
      void this.#hangUp(new Error('the WebSocket\'s binaryType was changed while the channel had it'))
    } else if (this.#unread + data.byteLength > MAX_UNREAD_MIB * 2 ** 20) {
      void this.#hangUp(new Error(`the WebSocket's unread messages passed the limit of ${MAX_UNREAD_MIB} MiB`))
    } else {
      this.#arrived.push(new Uint8Array(data))
      this.#unread += data.byteLength + MESSAGE_OVERHEAD
      this.#wakeReader?.()

      if (this.#unread > HIGH_WATER_MARK) {
        this.#socket.pause?.()
      }
    }
  }

  async #drainTo (most: number): Promise<void> {
    for (let wait = 1; this.#socket.bufferedAmount > most; wait = Math.min(2 * wait, MAX_POLL_MS)) {
      this.#throwUnlessOpen()
      await new Promise(resolve => setTimeout(resolve, wait))
    }
  }

  #throwUnlessOpen (): void {
    if (this.#ended || this.#socket.readyState !== OPEN) {
      throw this.#error ?? new Error('the WebSocket was closed')
    }
  }

  /** Takes no more messages. A reader gets those that came before, and then `error`. */
  #stop (error: Error | undefined): void {
    if (!this.#ended) {
      this.#ended = true
      this.#error = error
      this.#opened.resolve()
      this.#wakeReader?.()
    }
  }

  /** A close lets a last message out, such as a refusal, but a peer that never answers must not keep the socket. */
  async #hangUp (reason: Error): Promise<void> {
    const timer = setTimeout(this.#closed.resolve, CLOSE_WAIT_MS)

    this.#stop(reason)
    this.#socket.resume?.()
    this.#socket.close()
    await this.#closed.promise
    clearTimeout(timer)
    this.#socket.terminate?.()
  }
}
