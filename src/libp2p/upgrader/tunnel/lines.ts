// multistream-select's lines. libp2p's own functions can neither send ahead nor look at a stream and leave it unread.
import { writer } from 'protons-runtime'
import { UnexpectedEndError } from '../../../errors.ts'
import type { Stream } from '@libp2p/interface'
import type { Uint8ArrayList } from 'uint8arraylist'

/** What `@libp2p/utils` gives the streams of every muxer, and the channel of WebRTC's. */
export type NativeStream = Stream & { readBuffer: Uint8ArrayList, onData(data: Uint8Array | Uint8ArrayList): void, channel?: RTCDataChannel }

export const NOT_AVAILABLE = 'na'

/** The start of one negotiation for each word. A proposal and its echo are the same bytes. */
export function negotiations (...words: string[]): Uint8Array {
  const lines = writer()

  for (const word of words) {
    lines.string('/multistream/1.0.0\n').string(`${word}\n`)
  }

  return lines.finish()
}

/** Which of `starts` the stream begins with, or `undefined` if none. It takes nothing off the stream. */
export async function peek (stream: NativeStream, ...starts: Uint8Array[]): Promise<Uint8Array | undefined> {
  const { readBuffer, onData } = stream

  return new Promise((resolve, reject) => {
    function look (): void {
      const possible = starts.find(start => start.every((byte, i) => i >= readBuffer.length || byte === readBuffer.get(i)))

      if (possible == null || possible.length <= readBuffer.length) {
        stream.onData = onData
        resolve(possible)
      }
    }

    stream.onData = data => {
      onData.call(stream, data)
      look()
    }

    for (const type of ['remoteCloseWrite', 'close'] as const) {
      stream.addEventListener(type, () => { reject(new UnexpectedEndError('the peer hung up before it answered')) })
    }

    look()
  })
}
