// The far end of the workloads. It shares nothing with the near end but the stream, so it can be in another process.
import { Uint8ArrayList } from 'uint8arraylist'
import type { ByteStream } from './byte-stream.ts'

export type Service = keyof typeof SERVICES

/** Opens a stream to a service at the far end. */
export type Link = (service: Service) => Promise<ByteStream>

export const SERVICES = { sink, echo, answer }

export const REQUEST_SIZE = 200

const ANSWER_SIZE = 1024
const COUNT_SIZE = 8
const TAIL_SIZE = 32

export function protocolOf (service: string): string {
  return `/benchmark/${service}/1.0.0`
}

export function encodeCount (bytes: number): Uint8Array {
  const encoded = new Uint8Array(COUNT_SIZE)

  new DataView(encoded.buffer).setFloat64(0, bytes)

  return encoded
}

/** How many bytes arrived, and the last few of them. */
export function receiptFor (bytes: number, last: Uint8Array): Uint8Array {
  return Uint8Array.of(...encodeCount(bytes), ...last.subarray(-TAIL_SIZE))
}

export function answerTo (request: Uint8Array): Uint8Array {
  const answer = new Uint8Array(ANSWER_SIZE)

  answer.set(request, ANSWER_SIZE - REQUEST_SIZE)

  return answer
}

/** Reads a count, then counts that many bytes and sends a receipt, again and again. */
function sink (stream: ByteStream): void {
  const kept = new Uint8ArrayList()
  let due: number | undefined
  let arrived = 0

  stream.listen(data => {
    if (due == null) {
      kept.append(data)

      if (kept.byteLength < COUNT_SIZE) {
        return
      }

      due = kept.getFloat64(0)
      kept.consume(COUNT_SIZE)
      arrived = kept.byteLength
    } else {
      arrived += data.byteLength

      if (arrived > due - TAIL_SIZE) {
        kept.append(data)
      }
    }

    if (arrived >= due) {
      stream.send(receiptFor(arrived, kept.subarray(kept.byteLength - TAIL_SIZE)))
      kept.consume(kept.byteLength)
      due = undefined
    }
  }, () => { hangUp(stream) })
}

/** The near end has one short message under way, so there is no backlog to wait for. */
function echo (stream: ByteStream): void {
  stream.listen(data => stream.send(data), () => { hangUp(stream) })
}

/** Answers one request, and closes. */
function answer (stream: ByteStream): void {
  const request = new Uint8ArrayList()

  stream.listen(data => {
    request.append(data)

    if (request.byteLength >= REQUEST_SIZE) {
      stream.send(answerTo(request.subarray()))
      hangUp(stream)
    }
  }, () => {})
}

/** The near end reports any failure, since it misses its answer. */
function hangUp (stream: ByteStream): void {
  stream.close().catch(() => {})
}
