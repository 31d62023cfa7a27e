import { MalformedMessageError } from '../errors.ts'

/** What `read` throws when the stream is sound and the peer sent what no channel does. */
export class RefusedInputError extends MalformedMessageError {}

/** What a channel needs of the stream beneath it. There is at most one read and one write at a time. */
export interface ByteStream {
  /** Whether unread bytes are piling up, in a stream that can't slow its peer. They then hold a whole frame. */
  readonly isBehind?: boolean

  /** The next chunk, whose type is unchecked, or `undefined` at the end. */
  read(): Promise<unknown>

  /** Resolves when the stream is ready for more. */
  write(chunk: Uint8Array): Promise<void>

  /** Ends the writing side after what was written. */
  end(): void

  /** Lets go of a stream that has ended both ways. */
  release(): void

  /** Tears the stream down and lets go of it. It resolves promptly, and never rejects. */
  destroy(reason: Error): Promise<void>
}
