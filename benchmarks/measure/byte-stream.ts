import { Uint8ArrayList } from 'uint8arraylist'
import { equals } from 'uint8arrays/equals'
import type { MessageStream } from '@libp2p/interface'

export type Chunk = Uint8Array | Uint8ArrayList

/** What the workloads need of a libp2p stream, a Node stream or a pair of Web streams. */
export interface ByteStream {
  /** After `false`, the caller waits for `drained` before it sends more. */
  send(data: Chunk): boolean
  drained(): Promise<unknown>

  /** Starts the reading. `onEnd` is told when nothing more will come, and may be told twice. */
  listen(onData: (data: Chunk) => void, onEnd: (err?: Error) => void): void

  /** Ends the writing. */
  close(): Promise<void>
}

export function fromLibp2p (stream: MessageStream): ByteStream {
  let waiting: PromiseWithResolvers<void> | undefined

  return {
    send: data => stream.send(data),
    close: async () => stream.close(),

    // Not `stream.onDrain()`, which never waits again after the first drain.
    async drained () {
      if (waiting == null) {
        stream.addEventListener('drain', () => { waiting?.resolve() })
        stream.addEventListener('close', ({ error }) => { waiting?.reject(error ?? new Error('the stream closed')) })
      }

      waiting = Promise.withResolvers()

      return waiting.promise
    },

    listen (onData, onEnd) {
      stream.addEventListener('message', ({ data }) => { onData(data) })
      stream.addEventListener('end', () => { onEnd() })
      stream.addEventListener('close', ({ error }) => {
        if (error != null) {
          onEnd(error)
        }
      })
    }
  }
}

/** Takes over the reading of a stream whose peer speaks only when it is asked. */
export class Answers {
  readonly #received = new Uint8ArrayList()
  #wanted = Infinity
  #wake: (() => void) | undefined
  #ended: Error | undefined

  constructor (stream: ByteStream) {
    stream.listen(data => {
      this.#received.append(data)

      if (this.#received.byteLength >= this.#wanted) {
        this.#wake?.()
      }
    }, err => {
      this.#ended = err ?? new Error('the stream ended')
      this.#wake?.()
    })
  }

  /** Waits for the next answer, and fails unless it is exactly this. */
  async expect (answer: Uint8Array): Promise<void> {
    if (this.#received.byteLength < answer.length && this.#ended == null) {
      this.#wanted = answer.length
      await new Promise<void>(resolve => { this.#wake = resolve })
    }

    if (this.#received.byteLength !== answer.length) {
      throw new Error(`${this.#received.byteLength} bytes arrived where ${answer.length} were due`, { cause: this.#ended })
    }

    if (!equals(this.#received.subarray(), answer)) {
      throw new Error('the bytes that arrived are not the bytes that were due')
    }

    this.#received.consume(answer.length)
  }
}
