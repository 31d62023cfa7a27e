import { AbortError, UnexpectedEndError, reasonOf } from '../../errors.ts'
import { Wire } from '../../framing/wire.ts'
import type { FrameConsumer, RawFrameSource } from './raw-frame-source.ts'

// What a peer may pile up while we compute, before the transport is paused.
const MAX_QUEUED_BYTES = 128 * 1024
const MAX_QUEUED_CHUNKS = 256

/** The wire on libp2p's raw stream, until the handshake ends. */
export class RawWire extends Wire implements FrameConsumer {
  readonly #source: RawFrameSource
  #wake: (() => void) | undefined

  constructor (source: RawFrameSource) {
    super(source.frames)
    this.#source = source
    source.consumer = this
  }

  /** No drain is awaited: the raw stream queues the frame, and the answer can't come before it has gone. */
  write (frame: Uint8Array): void {
    this.throwIfFailed()

    try {
      this.#source.raw.send(frame)
    } catch (err) {
      throw this.#endError('before the message could be sent', err)
    }
  }

  onInput (): void {
    this.#wake?.()

    if (this.frames.queuedBytes > MAX_QUEUED_BYTES || this.frames.queuedChunks > MAX_QUEUED_CHUNKS) {
      this.#source.setPaused(true)
    }
  }

  protected async fill (ifMissing: string): Promise<void> {
    if (this.#source.ended) {
      throw this.#endError(this.frames.partialBytes > 0 ? 'in the middle of the message' : ifMissing)
    }

    await new Promise<void>(resolve => {
      this.#wake = resolve
      this.#source.setPaused(false)
    })
  }

  #endError (when: string, sendError?: unknown): Error {
    const { closure, ending } = this.#source
    const cause = closure?.error ?? (ending ? undefined : sendError)

    if (cause == null) {
      return new UnexpectedEndError(`the peer hung up ${when}`)
    }

    // TCP reports the peer's reset as a local abort, so that says nothing of who is at fault.
    const reset = (closure != null && closure.local !== true) || /^(ECONNRESET|EPIPE)$/.test((cause as { code?: string }).code ?? '')

    return reset
      ? new UnexpectedEndError(`the peer hung up with a reset ${when}`, { cause })
      : new AbortError(`the connection was aborted ${when}: ${reasonOf(cause)}`, { cause })
  }
}
