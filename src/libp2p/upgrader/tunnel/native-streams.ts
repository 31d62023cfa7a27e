import { AbortError } from '../../../errors.ts'
import type { NativeStream } from './lines.ts'
import type { MultiaddrConnection, Stream, StreamMuxer, StreamMuxerFactory } from '@libp2p/interface'

/** As many as QUIC lets a peer open at once. */
const MAX_HELD_STREAMS = 256

/** For all of them together. libp2p lets one stream buffer half of it. */
const MAX_HELD_BYTES = 8 * 1024 * 1024

/** A transport's own muxer, until it is known whether the connection is tunnelled. No stream of it reaches the application meanwhile. */
export class NativeStreams {
  /** Sees each stream that the peer opens. */
  onStream: ((stream: NativeStream) => void) | undefined
  readonly muxer: StreamMuxer
  /** The peer's streams. */
  readonly #held = new Set<Stream>()
  /** The streams of the negotiation, which are of no use once it has ended. */
  readonly #ours = new Set<Stream>()
  #streamsLeft = MAX_HELD_STREAMS
  #bytesLeft = MAX_HELD_BYTES

  constructor (factory: StreamMuxerFactory, outer: MultiaddrConnection) {
    this.muxer = factory.createStreamMuxer(outer)
    this.muxer.addEventListener('stream', this)
  }

  async open (): Promise<NativeStream> {
    const stream = await this.muxer.createStream()

    this.take(stream)

    return stream as NativeStream
  }

  /** Keeps a stream from the application. */
  take (stream: Stream): void {
    this.#held.delete(stream)
    this.#ours.add(stream)
  }

  handleEvent ({ detail }: CustomEvent<Stream>): void {
    const stream = detail as NativeStream
    const { onData } = stream

    stream.onData = data => {
      onData.call(stream, data)
      this.#bytesLeft -= data.length

      if (this.#bytesLeft < 0) {
        discard(stream)
      }
    }

    if (this.#streamsLeft-- > 0) {
      this.#held.add(stream)
      this.onStream?.(stream)
    } else {
      discard(stream)
    }
  }

  /** For a tunnelled connection. Its streams never reach the application. */
  keepOnly (tunnel: Stream): void {
    this.#bytesLeft = Infinity
    this.#ours.delete(tunnel)
    empty(this.#ours, discard)
    empty(this.#held, discard)
  }

  /** For a native connection. It gets the held streams once it listens, which is after the gaters have had their say. */
  handOver (): StreamMuxerFactory {
    const { muxer } = this
    const { addEventListener } = muxer

    empty(this.#ours, discard)

    muxer.addEventListener = (...args: ['stream', EventListener]) => {
      addEventListener.apply(muxer, args)

      if (args[0] === 'stream') {
        this.#bytesLeft = Infinity
        muxer.removeEventListener('stream', this)
        queueMicrotask(() => { empty(this.#held, detail => muxer.safeDispatchEvent('stream', { detail })) })
      }
    }

    return { protocol: muxer.protocol, createStreamMuxer: () => muxer }
  }
}

export function discard (stream: Stream): void {
  stream.abort(new AbortError('this stream carries no tunnel'))
}

function empty (streams: Set<Stream>, each: (stream: Stream) => void): void {
  streams.forEach(each)
  streams.clear()
}
