import { Uint8ArrayList } from 'uint8arraylist'
import { equals } from 'uint8arrays/equals'
import { timed } from './rounds.ts'
import type { Ends } from './pipe.ts'
import type { Batch } from './rounds.ts'
import type { MessageStream, StreamCloseEvent, StreamMessageEvent } from '@libp2p/interface'

// The sender waits for the receiver after this much, so that no backlog builds up.
const WINDOW_BYTES = 256 * 1024
const WINDOW_MESSAGES = 64

/**
 * Messages of `size` bytes from the first end to the second. The timed part counts the
 * bytes that arrive. One more message is then compared byte for byte, and since every
 * frame has the next nonce, it decrypts only if all before it did.
 */
export function messages (ends: Ends, size: number): Batch {
  const message = randomBytes(size)
  const window = Math.max(1, Math.min(WINDOW_MESSAGES, Math.floor(WINDOW_BYTES / size)))

  return async (count) => {
    const receiver = new Receiver(ends[1])
    const timing = await timed(async () => {
      for (let sent = 0; sent < count;) {
        for (const end = Math.min(count, sent + window); sent < end; sent++) {
          ends[0].send(message)
        }

        await receiver.reaches(sent * size)
      }
    })

    receiver.stop()
    await expectDelivery(ends, size, message)

    return timing
  }
}

/** Sends one message from the first end to the second, and fails unless exactly that arrives. */
export async function expectDelivery ([from, to]: Ends, size: number, message = randomBytes(size)): Promise<void> {
  const received = new Uint8ArrayList()
  const receiver = new Receiver(to, data => { received.append(data) })

  // A copy, in case the encrypter changes what it is given.
  from.send(message.slice())
  await receiver.reaches(size)
  receiver.stop()

  if (!equals(received.subarray(), message)) {
    throw new Error('the bytes that arrived are not the bytes that were sent')
  }
}

export function randomBytes (length: number): Uint8Array {
  const bytes = new Uint8Array(length)

  // WebCrypto gives at most 64 KiB a call.
  for (let offset = 0; offset < length; offset += 65_536) {
    crypto.getRandomValues(bytes.subarray(offset, offset + 65_536))
  }

  return bytes
}

/** Counts what arrives on a stream. */
export class Receiver {
  readonly #stream: MessageStream
  readonly #keep: ((data: StreamMessageEvent['data']) => void) | undefined
  #bytes = 0
  #wanted = Infinity
  #wake: (() => void) | undefined
  #closed: Error | undefined

  constructor (stream: MessageStream, keep?: (data: StreamMessageEvent['data']) => void) {
    this.#stream = stream
    this.#keep = keep
    stream.addEventListener('message', this.#onMessage)
    stream.addEventListener('close', this.#onClose)
  }

  /** Waits until `total` bytes have come in all. More than that, or a close, is an error. */
  async reaches (total: number): Promise<void> {
    if (this.#bytes < total && this.#closed == null) {
      this.#wanted = total
      await new Promise<void>(resolve => { this.#wake = resolve })
    }

    if (this.#bytes !== total) {
      throw new Error(`${this.#bytes} bytes arrived where ${total} were sent`, { cause: this.#closed })
    }
  }

  stop (): void {
    this.#stream.removeEventListener('message', this.#onMessage)
    this.#stream.removeEventListener('close', this.#onClose)
  }

  readonly #onMessage = ({ data }: StreamMessageEvent): void => {
    this.#keep?.(data)
    this.#bytes += data.byteLength

    if (this.#bytes >= this.#wanted) {
      this.#wake?.()
    }
  }

  readonly #onClose = ({ error }: StreamCloseEvent): void => {
    this.#closed = error ?? new Error('the stream closed')
    this.#wake?.()
  }
}
