import type { Channel } from './channel.ts'

type Callback = (err?: Error | null) => void

/** The part of Node's `stream.Duplex` that its options call. */
interface Host {
  push(chunk: Uint8Array | null): unknown
  destroy(err?: Error): unknown
}

/** Options for the constructor of Node's `stream.Duplex`. */
export interface DuplexOptions {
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
 * `readable` and `writable`.
 *
 * Prefer it to `Duplex.fromWeb`, which doesn't half-close by default and, on Node 22,
 * ends the process with an unhandled rejection when queued writes fail.
 */
export function duplexOptions (channel: Channel): DuplexOptions {
  const reader = channel.readable.getReader()
  const writer = channel.writable.getWriter()
  let openDirections = 2

  return {
    construct (callback) {
      channel.closed.catch(err => this.destroy(err))
      callback()
    },
    read () {
      reader.read().then(({ done, value }) => {
        openDirections -= Number(done)
        this.push(value ?? null)
      }).catch(err => this.destroy(err))
    },
    write (chunk, _encoding, callback) {
      writer.write(chunk).then(() => { callback() }, callback)
    },
    final (callback) {
      writer.close().then(() => {
        openDirections--
        callback()
      }, callback)
    },
    destroy (err, callback) {
      // Node also destroys a stream that has ended cleanly, when the last bytes may be in flight.
      if (openDirections > 0) {
        channel.abort(err)
      }

      callback(err)
    }
  }
}
