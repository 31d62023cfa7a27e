import { AbortError, MalformedMessageError, UnexpectedEndError, reasonOf } from '../../errors.ts'
import { PREFIX_LENGTH, writePrefix } from '../../framing/frame-reader.ts'
import { concat } from '../../noise/bytes.ts'
import type { FrameConsumer, RawFrameSource } from '../stream/raw-frame-source.ts'

// What a peer may pile up while we compute, before the transport is paused.
const MAX_QUEUED_BYTES = 128 * 1024
const MAX_QUEUED_CHUNKS = 256

/** Sends and awaits handshake messages. */
export class HandshakeWire implements FrameConsumer {
  readonly #source: RawFrameSource
  #wake: (() => void) | undefined
  #failure: Error | undefined

  constructor (source: RawFrameSource) {
    this.#source = source
    source.consumer = this
  }

  /** A message that must have `exactLength` is refused as soon as its prefix says otherwise. */
  async read (exactLength?: number): Promise<Uint8Array> {
    const source = this.#source

    while (true) {
      this.throwIfFailed()

      const message = source.frames.next()
      const length = message?.length ?? source.frames.announcedLength

      if (exactLength != null && length != null && length !== exactLength) {
        throw new MalformedMessageError(
          `the message must have ${exactLength} bytes, and the peer's has ${length}, ` +
          'so it may be running another protocol'
        )
      }

      if (message != null) {
        return message
      }

      if (source.ended) {
        throw this.#endError(source.frames.partialBytes > 0 ? 'in the middle of the message' : 'before the message arrived')
      }

      await new Promise<void>(resolve => {
        this.#wake = resolve
        source.setPaused(false)
      })
    }
  }

  /** No drain is awaited: the raw stream queues the message, and the answer can't come before it has gone. */
  write (message: Uint8Array): void {
    this.throwIfFailed()

    try {
      this.#source.raw.send(toFrame(message))
    } catch (err) {
      throw this.#endError('before the message could be sent', err)
    }
  }

  /** Makes every later read and write throw, and one that is waiting. */
  fail (err: Error): void {
    this.#failure ??= err
    this.#wake?.()
  }

  throwIfFailed (): void {
    if (this.#failure != null) {
      throw this.#failure
    }
  }

  onInput (): void {
    const { queuedBytes, queuedChunks } = this.#source.frames

    this.#wake?.()
    this.#wake = undefined

    if (queuedBytes > MAX_QUEUED_BYTES || queuedChunks > MAX_QUEUED_CHUNKS) {
      this.#source.setPaused(true)
    }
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

export function toFrame (message: Uint8Array): Uint8Array {
  return writePrefix(concat(new Uint8Array(PREFIX_LENGTH), message))
}
