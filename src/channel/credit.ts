// Flow control, as section 12 of NOISE_HFS_SPEC.md defines it.
import { MalformedMessageError } from '../errors.ts'
import { utf8 } from '../noise/bytes.ts'
import type { ByteStream } from './byte-stream.ts'

/** The unit of a window, and what one credit frame grants. */
const MIB = 2 ** 20

/** The associated data that tells a credit frame from an end frame. */
export const CREDIT_AD = /* @__PURE__ */ utf8('credit')

/** How many MiB each end may be sent ahead of its reader. */
export interface Windows {
  own: number
  peer: number
}

/**
 * 4 MiB is about what TCP has in flight at most. A standard WebSocket takes more, so that a
 * program can write 16 MiB to an echo before it reads, as it can without flow control.
 */
export function windowOf (stream: ByteStream): number {
  return stream.isUnstoppable === true ? 12 : 4
}

/** The accounts of both directions, in bytes of plaintext. */
export class Credit {
  /** What this end may still send. */
  toSend: number
  readonly #windows: Windows
  #toReceive: number
  /** What the reader has taken, and the peer has had no credit for. */
  #taken = 0

  constructor (windows: Windows) {
    this.#windows = windows
    this.toSend = windows.peer * MIB
    this.#toReceive = windows.own * MIB
  }

  /** How many credit frames are owed for what has arrived, read or not. */
  get owed (): number {
    return Math.floor(this.#windows.own - this.#toReceive / MIB)
  }

  /** Whether the peer has yet to send a credit frame, since one answers each MiB. */
  get isDue (): boolean {
    return this.toSend + MIB <= this.#windows.peer * MIB
  }

  onCreditFrame (): void {
    if (!this.isDue) {
      throw new MalformedMessageError('the peer gave credit for data that it was never sent')
    }

    this.toSend += MIB
  }

  onDataFrame (length: number): void {
    if (length > this.#toReceive) {
      throw new MalformedMessageError(`the peer sent more than its window of ${this.#windows.own} MiB allows`)
    }

    this.#toReceive -= length
  }

  /** Counts a chunk, of less than a MiB, that the reader took. Returns whether to send a credit frame. */
  onTaken (length: number): boolean {
    this.#taken += length

    if (this.#taken < MIB) {
      return false
    }

    this.#taken -= MIB
    this.#toReceive += MIB

    return true
  }
}
