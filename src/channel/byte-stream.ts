import { MalformedMessageError } from '../errors.ts'

/** What `read` throws when the stream is sound and the peer sent what no channel does. */
export class RefusedInputError extends MalformedMessageError {}

/**
 * The longest chunk that any stream but a socket is given, since it may make a message of each. With
 * the longest header of a WebSocket frame, which has 14 bytes, that passes a hop that allows 64 KiB.
 */
export const MAX_CHUNK_LENGTH = 2 ** 16 - 14

/** What a channel needs of the stream beneath it. There is at most one read at a time, and writes keep their order. */
export interface ByteStream {
  /** Whether it takes in whatever the peer sends, read or not, as a standard WebSocket does. */
  readonly isUnstoppable?: boolean

  /** Whether unread bytes are piling up in a stream that can't slow its peer. If so, a whole frame can be read without waiting. */
  readonly isBehind?: boolean

  /** The Node stream that `write` hands its chunks to. */
  readonly socket?: unknown

  /** The next chunk, whose type is unchecked, or `undefined` at the end. */
  read(): Promise<unknown>

  /** Hands the chunk on at once, and resolves when the stream is ready for more. */
  write(chunk: Uint8Array): Promise<void>

  /** Ends the writing side after what was written. */
  end(): void

  /** Lets go of a stream that has ended both ways. */
  release(): void

  /** Tears the stream down and lets go of it, which settles a read in progress. It resolves promptly, and never rejects. */
  destroy(reason: Error): Promise<void>
}
