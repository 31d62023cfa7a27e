import { NegotiationError } from '../../../errors.ts'
import type { NativeStream } from './lines.ts'
import type { MultiaddrConnection, Stream, StreamMuxer, StreamMuxerFactory } from '@libp2p/interface'

/** As many as QUIC lets a peer open at once. Each can buffer what libp2p allows any stream. */
const MAX_HELD_STREAMS = 256

/** A transport's own muxer, until it is known whether the connection is tunnelled. No stream of it reaches the application meanwhile. */
export class NativeStreams {
  /** Sees each stream that the peer opens. */
  onStream: ((stream: NativeStream) => void) | undefined
  readonly #muxer: StreamMuxer
  readonly #held: Stream[] = []
  #room = MAX_HELD_STREAMS

  constructor (factory: StreamMuxerFactory, outer: MultiaddrConnection) {
    this.#muxer = factory.createStreamMuxer(outer)
    this.#muxer.addEventListener('stream', this)
  }

  async open (): Promise<NativeStream> {
    return await this.#muxer.createStream() as NativeStream
  }

  handleEvent ({ detail: stream }: CustomEvent<Stream>): void {
    if (this.#room-- > 0) {
      this.#held.push(stream)
      this.onStream?.(stream as NativeStream)
    } else {
      discard(stream)
    }
  }

  /** Takes a stream that is not the application's out of those that are held. */
  take (stream: Stream): void {
    this.#held.splice(this.#held.indexOf(stream), 1)
  }

  /** For a tunnelled connection, which has no other stream from now on. */
  refuseAll (): void {
    this.#room = 0
    this.#held.splice(0).forEach(discard)
  }

  /** For a native connection. It gets the held streams once it listens, which is after the gaters have had their say. */
  handOver (): StreamMuxerFactory {
    const muxer = this.#muxer
    const { addEventListener } = muxer

    muxer.addEventListener = (...args: ['stream', EventListener]) => {
      addEventListener.apply(muxer, args)

      if (args[0] === 'stream') {
        muxer.removeEventListener('stream', this)
        queueMicrotask(() => { this.#held.splice(0).forEach(detail => muxer.safeDispatchEvent('stream', { detail })) })
      }
    }

    return { protocol: muxer.protocol, createStreamMuxer: () => muxer }
  }
}

export function discard (stream: Stream): void {
  stream.abort(new NegotiationError('this stream carries no tunnel'))
}
