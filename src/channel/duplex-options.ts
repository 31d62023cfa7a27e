import { AbortError, InvalidUsageError } from '../errors.ts'
import { SecureChannel } from './channel.ts'
import type { Channel } from './channel.ts'

/** Node's callback for the end of a step. */
type Callback = (err?: Error | null) => void

/** The part of Node's `stream.Duplex` that its options call. */
interface Host {
  /** The bytes that it holds. */
  readonly readableLength: number

  /** Gives it a chunk, or the end. */
  push(chunk: Uint8Array | null): unknown

  /** Fails it. */
  destroy(err?: Error): unknown
}

/** Options for the constructor of Node's `stream.Duplex`. */
export interface ChannelDuplexOptions {
  /** Leaves the reading ahead to the channel, since a Node stream that fails drops what it holds. */
  readableHighWaterMark: number

  /** Passes the channel's failure on to the stream. */
  construct(this: Host, callback: Callback): void

  /** Reads from the channel. */
  read(this: Host): void

  /** Writes to the channel. */
  write(chunk: Uint8Array, encoding: string, callback: Callback): void

  /** Sends the end frame. */
  final(callback: Callback): void

  /** Aborts the channel, unless both directions have ended. */
  destroy(err: Error | null, callback: Callback): void
}

/**
 * `new Duplex(duplexOptions(channel))` is the channel as a Node stream. It takes over
 * `readable` and `writable`. Its `close` event can come before the stream beneath has ended: `channel.closed` waits for that.
 *
 * Prefer it to `Duplex.fromWeb`, which doesn't half-close by default and, on Node 22,
 * ends the process with an unhandled rejection when queued writes fail.
 */
export function duplexOptions (channel: Channel): ChannelDuplexOptions {
  if (!(channel instanceof SecureChannel)) {
    throw new InvalidUsageError('duplexOptions needs an open channel, from await connect() or await accept()')
  }

  if (channel.readable.locked || channel.writable.locked) {
    throw new InvalidUsageError('duplexOptions needs the channel to itself, and this one is locked to another reader or writer')
  }

  const direct = channel.takeOver()
  let readEnded = false
  let writeEnded = false
  let failure: Error | undefined

  return {
    // Node then calls `read` just as its buffer is emptied. With 0, it can fail to call at all.
    readableHighWaterMark: 1,
    construct (callback) {
      channel.closed.catch((err: Error) => {
        failure = err

        // Otherwise the next `read` reports it, after the data that came before it.
        if (this.readableLength === 0 || readEnded || err instanceof AbortError) {
          this.destroy(err)
        }
      })
      callback()
    },
    read () {
      direct.read().then(chunk => {
        readEnded = chunk == null

        if (readEnded && failure != null) {
          throw failure
        }

        this.push(chunk ?? null)
      }).catch(err => this.destroy(err))
    },
    write (chunk, _encoding, callback) {
      const waiting = direct.write(chunk)

      if (waiting == null) {
        callback()
      } else {
        waiting.then(() => { callback() }, callback)
      }
    },
    final (callback) {
      direct.end().then(() => {
        writeEnded = true
        callback()
      }, callback)
    },
    destroy (err, callback) {
      // Node also destroys a stream that has ended cleanly, when the last bytes may be in flight.
      if (!readEnded || !writeEnded) {
        channel.abort(err)
      }

      callback(err)
    }
  }
}
