import { AbortError } from '../../../errors.ts'
import type { NativeStream } from './lines.ts'
import type { MultiaddrConnection, Stream, StreamMuxer, StreamMuxerFactory } from '@libp2p/interface'

/** As many as QUIC lets a peer open at once. */
const MAX_HELD_STREAMS = 256

/** The limit for all held streams together. libp2p lets one stream buffer half as much. */
const MAX_HELD_BYTES = 8 * 1024 * 1024

/**
 * Holds a transport's own muxer until it is known whether the connection is tunnelled. No stream reaches the application
 * meanwhile.
 */
export class NativeStreams {
  /** Sees each stream that the peer opens. */
  onStream: ((stream: NativeStream) => void) | undefined
  readonly muxer: StreamMuxer<NativeStream>
  #streamsLeft = MAX_HELD_STREAMS
  #bytesLeft = MAX_HELD_BYTES

  constructor (factory: StreamMuxerFactory, outer: MultiaddrConnection) {
    this.muxer = factory.createStreamMuxer(outer) as StreamMuxer<NativeStream>
    this.muxer.addEventListener('stream', this)
  }

  async open (): Promise<NativeStream> {
    const stream = await this.muxer.createStream()

    // WebRTC's stream closes only a channel that has opened. On Node, any other would keep the process alive.
    stream.addEventListener('close', () => { stream.channel?.close() })

    return stream
  }

  handleEvent ({ detail: stream }: CustomEvent<NativeStream>): void {
    const { onData } = stream

    const count = (data: { byteLength: number }): void => {
      this.#bytesLeft -= data.byteLength

      if (this.#bytesLeft < 0) {
        discard(stream)
      }
    }

    stream.onData = data => {
      onData.call(stream, data)
      count(data)
    }

    // WebRTC also buffers a message until it is whole, so its bytes count twice.
    stream.channel?.addEventListener('message', ({ data }) => { count(data) })

    if (this.#streamsLeft-- > 0) {
      this.onStream?.(stream)
    } else {
      discard(stream)
    }
  }

  /** Resets every stream but the tunnel, once the connection is known to be tunnelled. */
  keepOnly (tunnel: Stream): void {
    this.#bytesLeft = Infinity
    this.muxer.streams.filter(stream => stream !== tunnel).forEach(discard)
  }

  /**
   * Gives the muxer to a native connection. The held streams follow once the connection listens, which is after the gaters
   * have decided.
   */
  handOver (): StreamMuxerFactory {
    const { muxer } = this
    const { addEventListener } = muxer

    muxer.streams.filter(({ direction }) => direction === 'outbound').forEach(discard)

    muxer.addEventListener = (...args: ['stream', EventListener]) => {
      addEventListener.apply(muxer, args)

      if (args[0] === 'stream') {
        const held = muxer.streams.filter(({ direction }) => direction === 'inbound')

        this.#bytesLeft = Infinity
        muxer.addEventListener = addEventListener
        muxer.removeEventListener('stream', this)
        queueMicrotask(() => { held.forEach(detail => muxer.safeDispatchEvent('stream', { detail })) })
      }
    }

    return { protocol: muxer.protocol, createStreamMuxer: () => muxer }
  }
}

export function discard (stream: Stream): void {
  stream.abort(new AbortError('this stream carries no tunnel'))
}
