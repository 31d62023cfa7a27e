import { InvalidUsageError } from '../errors.ts'
import type { ByteStream } from './byte-stream.ts'

// Only the methods in use are named, since the DOM's types and Node's for Web streams don't match each other.

/** The two directions of a connection, as Web streams of bytes. */
export interface WebDuplex {
  /** A `ReadableStream` of what the peer sends. */
  readonly readable: {
    /** It must be unlocked. */
    readonly locked: boolean

    /** The channel takes the lock. */
    getReader(): Pick<ReadableStreamDefaultReader<unknown>, 'cancel' | 'releaseLock'> &
      Record<'read', () => Promise<Partial<Record<'done' | 'value', unknown>>>>
  }

  /** A `WritableStream` to the peer. */
  readonly writable: {
    /** It must be unlocked. */
    readonly locked: boolean

    /** The channel takes the lock. */
    getWriter(): Pick<WritableStreamDefaultWriter<Uint8Array>, 'write' | 'close' | 'abort' | 'releaseLock'>
  }
}

export function isWebDuplex (stream: unknown): stream is WebDuplex {
  const { readable, writable } = (stream ?? {}) as Partial<WebDuplex>

  return typeof readable?.getReader === 'function' && typeof writable?.getWriter === 'function'
}

export function fromWebDuplex ({ readable, writable }: WebDuplex): ByteStream {
  if (readable.locked || writable.locked) {
    throw new InvalidUsageError('a channel needs the stream to itself, and this one is locked to another reader or writer')
  }

  const reader = readable.getReader()
  const writer = writable.getWriter()

  function release (): void {
    reader.releaseLock()
    writer.releaseLock()
  }

  return {
    async read () {
      const { done, value } = await reader.read()

      return done ? undefined : value ?? null
    },
    write: async chunk => writer.write(chunk),
    end () {
      // Where one close ends both directions, as in a WebSocket, the peer may have been first.
      writer.close().catch(() => {})
    },
    release,
    async destroy (reason) {
      // Not awaited: an abort waits for the write in progress, which a stalled peer never takes.
      // Node's throws, and doesn't reject, if the stream errors itself at the abort signal.
      void Promise.allSettled([(async () => writer.abort(reason))(), reader.cancel(reason)])
      release()
    }
  }
}
