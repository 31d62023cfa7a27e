import { concat } from 'uint8arrays/concat'
import { AbortError, MalformedMessageError, UnexpectedEndError, reasonOf } from '../noise/errors.ts'
import { PREFIX_LENGTH, writePrefix } from '../noise/frame-reader.ts'
import type { FrameConsumer, FramedStream } from './framed-stream.ts'

// What a peer may pile up while we compute, before the transport is paused.
const MAX_QUEUED_BYTES = 128 * 1024
const MAX_QUEUED_CHUNKS = 256

/** Sends and awaits handshake messages. */
export class HandshakeWire implements FrameConsumer {
  readonly #framed: FramedStream
  #wake: (() => void) | undefined
  #failure: Error | undefined

  constructor (framed: FramedStream) {
    this.#framed = framed
    framed.consumer = this
  }

  /** A message that must have `exactLength` is refused as soon as its prefix says otherwise. */
  async read (exactLength?: number): Promise<Uint8Array> {
    const framed = this.#framed

    while (true) {
      this.throwIfFailed()

      const message = framed.frames.next()
      const length = message?.length ?? framed.frames.announcedLength

      if (exactLength != null && length != null && length !== exactLength) {
        throw new MalformedMessageError(`the message must have ${exactLength} bytes, and the peer's has ${length}, so it may be running another protocol`)
      }

      if (message != null) {
        return message
      }

      if (framed.ended) {
        throw this.#endError(framed.frames.partialBytes > 0 ? 'in the middle of the message' : 'before the message arrived')
      }

      await new Promise<void>(resolve => {
        this.#wake = resolve
        framed.setPaused(false)
      })
    }
  }

  /** No drain is awaited: the raw stream queues the message, and the answer can't come before it has gone. */
  write (fields: Uint8Array[]): void {
    this.throwIfFailed()

    const frame = concat([new Uint8Array(PREFIX_LENGTH), ...fields])

    try {
      this.#framed.raw.send(writePrefix(frame))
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
    const { queuedBytes, queuedChunks } = this.#framed.frames

    this.#wake?.()
    this.#wake = undefined

    if (queuedBytes > MAX_QUEUED_BYTES || queuedChunks > MAX_QUEUED_CHUNKS) {
      this.#framed.setPaused(true)
    }
  }

  #endError (when: string, sendError?: unknown): Error {
    const { closure, ending } = this.#framed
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
