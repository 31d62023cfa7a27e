import { FrameReader } from '../../framing/frame-reader.ts'
import { chunkDisposer } from '../../framing/socket-memory.ts'
import { isBytes } from '../../noise/bytes.ts'
import { abortStream } from './abort-stream.ts'
import { flushBeforeEnd } from './layers.ts'
import type { ChunkDisposer } from '../../framing/socket-memory.ts'
import type { MessageStream, StreamCloseEvent, StreamMessageEvent } from '@libp2p/interface'

/** Whoever is using the raw stream: the handshake, and then the encrypted stream. */
export interface FrameConsumer {
  /** Bytes arrived, or the raw stream ended or closed. */
  onInput(): void
  onRawEvent?(type: 'drain' | 'idle'): void
}

/** How the raw stream closed. */
export interface Closure {
  error?: Error
  local?: boolean
}

/** What libp2p's classes have beyond the interface. */
type RawStream = MessageStream & {
  readStatus?: string
  remoteWriteStatus?: string
  sendResume?(): void
  listenerCount?(type: string): number
  /** The connection beneath pnet's stream. */
  maConn?: RawStream
  /** The muxer's stream beneath a relayed connection. */
  stream?: MessageStream
  /** A TCP connection's socket. */
  socket?: { readableEnded?: boolean }
}

const EVENTS = ['message', 'drain', 'remoteCloseWrite', 'close'] as const

/**
 * The raw stream as frames. It listens for the connection's whole life, so nothing
 * is lost between the last handshake message and the first transport frame.
 */
export class RawFrameSource {
  readonly raw: RawStream
  readonly frames = new FrameReader()
  consumer: FrameConsumer | undefined
  closure: Closure | undefined
  /** Whether every layer still takes writes. */
  writable = true
  /** The stream that libp2p's Connection closes and listens to. */
  readonly #transport: RawStream
  #closeCalled = false
  #remoteClosedWrite: boolean
  #paused: boolean
  #wantsPause = false
  #switching = false
  #failure: Error | undefined
  #dispose: ChunkDisposer | undefined

  constructor (raw: RawStream, transport = raw.maConn ?? raw) {
    this.raw = raw
    this.#transport = transport

    flushBeforeEnd(raw, transport, layer => this.willClose(layer))

    // Those events may have passed already.
    this.#remoteClosedWrite = raw.readableEnded || raw.remoteWriteStatus === 'closed'
    this.#paused = raw.readStatus === 'paused'

    if (raw.status === 'closed' || raw.status === 'aborted' || raw.status === 'reset') {
      this.closure = { local: raw.status === 'aborted', error: raw.status === 'closed' ? undefined : new Error(`the connection was ${raw.status}`) }
    }

    for (const type of EVENTS) {
      raw.addEventListener(type, this)
    }

    raw.maConn?.addEventListener('close', event => { this.#report(event) })
  }

  /** Whether this end closed the raw stream. A TCP listener that stops destroys its sockets, which then see no FIN. */
  get closedHere (): boolean {
    return this.#closeCalled || this.#transport.socket?.readableEnded === false
  }

  /** The peer will send no more, though the raw stream may still hold some of what it sent. */
  get ending (): boolean {
    return this.#remoteClosedWrite || this.closure != null
  }

  /** Somebody at this end aborted the raw stream, and wants nothing more from it. */
  get aborted (): boolean {
    return this.closure?.local === true && this.closure.error != null
  }

  /** Every byte that the peer sent is in `frames`. */
  get ended (): boolean {
    return this.ending && !(this.raw.readBufferLength > 0)
  }

  /** No event tells which end closed. A stream that has `closeRead` closes only our half. */
  willClose (layer: MessageStream): undefined {
    this.writable = false
    this.#closeCalled ||= !this.ending && !('closeRead' in layer)

    // A relayed connection is not told that the relay's is closing. It would let yamux open a stream, and throw where nobody can catch it.
    if (layer === this.#transport.stream && this.#transport.status === 'open') {
      this.#transport.status = 'closing'
    }
  }

  /** From now on, the consumer has done with each frame before it takes the next, or returns. */
  reuseMemory (): void {
    this.frames.reusesMemory = true
    this.#dispose = chunkDisposer(this.raw.socket, 1)
  }

  handleEvent (event: Event): void {
    if (event.type === 'message') {
      this.#onMessage(event as StreamMessageEvent)
    } else if (event.type === 'drain' || event.type === 'idle') {
      this.consumer?.onRawEvent?.(event.type)
    } else {
      this.#onEnding(event as StreamCloseEvent)
    }
  }

  setPaused (paused: boolean): void {
    this.#wantsPause = paused && !this.ending

    // `resume` hands out data before it tells the transport, which would undo a pause made meanwhile.
    if (this.#switching) {
      return
    }

    this.#switching = true

    try {
      while (this.#paused !== this.#wantsPause) {
        this.#paused = this.#wantsPause
        this.raw[this.#paused ? 'pause' : 'resume']()
      }
    } catch {
      // Both throw once the stream has closed, and its close event tells us of that.
    } finally {
      this.#switching = false
    }
  }

  /** Starts to pass on the `idle` event. That is off by default, since the event fires for every write. */
  watchIdle (): void {
    if (this.consumer != null) {
      this.raw.addEventListener('idle', this)
    }
  }

  /** Takes every listener off the raw stream, drops what is unread and, given an error, aborts it. */
  release (err?: Error): void {
    this.consumer = undefined
    this.#failure = err
    this.frames.clear()

    for (const type of [...EVENTS, 'idle'] as const) {
      this.raw.removeEventListener(type, this)
    }

    if (err != null) {
      abortStream(this.raw, err)
    }
  }

  #onMessage ({ data }: StreamMessageEvent): void {
    const chunks = isBytes(data) ? [data] : data

    for (const chunk of chunks) {
      this.frames.push(chunk)
    }

    this.consumer?.onInput()

    if (this.frames.queuedBytes === 0 && this.raw.listenerCount?.('message') === 1) {
      this.#dispose?.(chunks)
    }
  }

  #onEnding (event: StreamCloseEvent): void {
    this.#drainPausedLayers()

    if (event.type === 'close') {
      this.closure ??= { error: event.error, local: event.local }
    } else {
      this.#remoteClosedWrite = true
    }

    // A paused stream keeps its last bytes, even past its close.
    if (this.raw.readBufferLength > 0) {
      this.setPaused(false)
    }

    this.consumer?.onInput()

    if (event.type === 'close') {
      this.#report(event)
    }
  }

  /**
   * A stream that has closed ignores an abort, so a fault that only its close revealed would go unreported.
   * libp2p's Connection listens after us, and copies this event's error into its own close event.
   */
  #report (event: StreamCloseEvent): void {
    if (!this.closedHere) {
      event.error ??= this.#failure
    }
  }

  /** A paused relayed stream leaves bytes in the stream beneath it, which `resume` would drop once the peer has closed. */
  #drainPausedLayers (): void {
    this.#paused ||= this.raw.readStatus === 'paused'

    try {
      if (this.#paused) {
        this.raw.sendResume?.()
      }
    } catch {
      // The stream beneath has closed with nothing in it.
    }
  }
}
