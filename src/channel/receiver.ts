import { DecryptionError, MalformedMessageError, UnexpectedEndError } from '../errors.ts'
import { MAX_MESSAGE_LENGTH } from '../noise/cipher-state.ts'
import { TAG_LENGTH } from '../noise/primitives.ts'
import { Backlog } from './backlog.ts'
import { CREDIT_AD } from './credit.ts'
import type { Credit } from './credit.ts'
import type { StreamWire } from './stream-wire.ts'
import type { Expected } from '../framing/wire.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

const TRANSPORT_FRAME: Expected = {
  least: TAG_LENGTH,
  most: MAX_MESSAGE_LENGTH,
  ifMissing: "before the peer's end frame, so data may be missing"
}

const LATE_CREDIT_FRAME: Expected = { least: TAG_LENGTH, most: TAG_LENGTH, ifMissing: "after the peer's end frame" }

export const ENDED_EARLY = 'the connection ended before this end had finished writing'

export interface ReceiverEvents {
  /** A credit frame has to be sent. */
  onCreditOwed(): void

  /** The peer has overrun its window. It has to fail the wire. */
  onOverrun(err: Error): void
}

/**
 * A channel's receiving direction. It reads a frame only when someone wants one: the reader, a writer
 * that is out of credit, or `readAhead`. The reader meets a fault after the data that came before it.
 */
export class Receiver {
  readonly #wire: StreamWire
  readonly #transport: SplitKeys
  readonly #credit: Credit | undefined
  readonly #events: ReceiverEvents
  readonly #backlog = new Backlog()
  /** The frame that is being read, which all who want one share. */
  #reading: Promise<void> | undefined
  #fault: Error | undefined
  #peerEnded = false
  #streamEnded = false
  #ownEndSent = false

  constructor (wire: StreamWire, transport: SplitKeys, credit: Credit | undefined, events: ReceiverEvents) {
    this.#wire = wire
    this.#transport = transport
    this.#credit = credit
    this.#events = events

    // Such a stream's messages pile up anyway, and here they are held to the window.
    if (wire.stream.isUnstoppable === true) {
      void this.#readAhead()
    }
  }

  /** The next chunk, or `undefined` at the peer's end frame. */
  async read (): Promise<Uint8Array | undefined> {
    while (this.#backlog.isEmpty && !this.#peerEnded) {
      await this.#nextFrame()
    }

    if (this.#credit == null && this.#wire.stream.isBehind === true && !this.#backlog.isEmpty) {
      return this.#catchUp()
    }

    this.#wire.throwIfFailed()

    const chunk = this.#backlog.take()

    if (chunk != null && !this.#peerEnded && this.#credit?.onTaken(chunk.length) === true) {
      this.#events.onCreditOwed()
    }

    return chunk
  }

  /** A credit frame may be queued behind unread data. This buffers that data, which the window limits, to reach the credit. */
  async waitForCredit (): Promise<void> {
    while (this.#credit?.toSend === 0) {
      if (this.#streamEnded) {
        throw new UnexpectedEndError(ENDED_EARLY)
      }

      await this.#nextFrame()
    }
  }

  /** Reads ahead from now on. The peer can't end the stream without our last credit, and a slow reader must not delay that. */
  onOwnEndSent (): void {
    this.#ownEndSent = true
    void this.#readAhead()
  }

  /** After both end frames, waits until the peer has nothing more to send. */
  async readLastCredit (): Promise<void> {
    while (this.#credit?.isDue === true && !this.#streamEnded) {
      await this.#nextFrame()
    }
  }

  /** After the peer's end frame, waits for the stream to end. */
  async readEnd (): Promise<void> {
    while (!this.#streamEnded) {
      await this.#nextFrame()
    }
  }

  destroy (): void {
    this.#backlog.clear()
  }

  /** Reads up to the peer's end frame, if a window bounds what comes before it. */
  async #readAhead (): Promise<void> {
    while (this.#credit != null && !this.#peerEnded && this.#fault == null) {
      await this.#nextFrame()
    }
  }

  /**
   * Joins what has piled up into one chunk, for a peer that has no flow control. A reader
   * that awaits I/O takes one chunk in each turn of the event loop, while many frames arrive.
   */
  async #catchUp (): Promise<Uint8Array> {
    while (this.#wire.stream.isBehind === true && !this.#peerEnded && this.#fault == null) {
      await this.#nextFrame()
    }

    this.#wire.throwIfFailed()

    return this.#backlog.takeAll()
  }

  /** It throws a fault that an earlier call met. The promise never rejects. */
  #nextFrame (): Promise<void> {
    if (this.#fault != null) {
      throw this.#fault
    }

    this.#reading ??= this.#peerEnded
      ? this.#readAfterEnd().then(this.#onRead, this.#onFault)
      : this.#wire.read(TRANSPORT_FRAME).then(this.#onFrame, this.#onFault)

    return this.#reading
  }

  readonly #onRead = (): void => {
    this.#reading = undefined
  }

  readonly #onFault = (err: unknown): void => {
    this.#fault = err as Error
  }

  readonly #onFrame = (frame: Uint8Array): void => {
    this.#onRead()

    try {
      this.#wire.throwIfFailed()

      if (frame.length > TAG_LENGTH) {
        this.#onData(this.#transport.decrypt(frame))
      } else if (this.#credit != null && this.#isCredit(frame)) {
        this.#credit.onCreditFrame()
      } else {
        this.#transport.decrypt(frame)
        this.#onEndFrame()
      }
    } catch (err) {
      this.#onFault(err)
    }
  }

  /** All that is owed goes now, so that the peer can tell which credit frame is the last. */
  #onEndFrame (): void {
    this.#peerEnded = true

    for (let left = this.#credit?.owed ?? 0; left > 0; left--) {
      this.#events.onCreditOwed()
    }
  }

  #onData (plaintext: Uint8Array): void {
    try {
      this.#credit?.onDataFrame(plaintext.length)
    } catch (err) {
      // This fault doesn't wait for the reader, since the peer would go on sending.
      this.#events.onOverrun(err as Error)
      throw err
    }

    this.#backlog.push(plaintext)
  }

  /** A message that fails to decrypt leaves the nonce as it was. */
  #isCredit (frame: Uint8Array): boolean {
    try {
      this.#transport.receive.decryptWithAd(CREDIT_AD, frame)

      return true
    } catch (err) {
      if (err instanceof DecryptionError) {
        return false
      }

      throw err
    }
  }

  /** A peer that has ended its own direction still gives credit for this end's. */
  async #readAfterEnd (): Promise<void> {
    if (!await this.#wire.hasMore(LATE_CREDIT_FRAME.ifMissing)) {
      this.#streamEnded = true

      return
    }

    if (this.#credit?.isDue !== true) {
      throw new MalformedMessageError('the peer sent more after its end frame')
    }

    const frame = await this.#wire.read(LATE_CREDIT_FRAME)

    // After both end frames the keys are wiped, and credit that was on its way grants nothing.
    if (!this.#ownEndSent) {
      this.#transport.receive.decryptWithAd(CREDIT_AD, frame)
    }

    this.#credit.onCreditFrame()
  }
}
