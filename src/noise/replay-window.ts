import { DecryptionError } from '../errors.ts'
import { MAX_NONCE } from './cipher-state.ts'

/** How many nonces are remembered, the highest included. WireGuard keeps about as many. */
const SIZE = 8192

/** The nonces that a receiver has accepted (11.4). */
export class ReplayWindow {
  /** One more than the highest. */
  next = 0n
  /** Bit i is set if nonce `next - 1 - i` was skipped and may still come. So messages in order cost nothing. */
  #skipped = 0n

  /** Refuses a nonce that has been accepted, that is too old to tell, or that no sender uses. */
  check (nonce: bigint): void {
    // CipherState would throw NonceExhaustedError for this nonce, so one forged message could make the caller end the session.
    if (nonce === MAX_NONCE && this.next < MAX_NONCE) {
      throw new DecryptionError('nonce 2^64 - 1 is reserved, so no message of the peer has it')
    }

    if (nonce >= this.next) {
      return
    }

    const age = this.next - 1n - nonce

    if (age >= SIZE) {
      throw new DecryptionError(`nonce ${nonce} is ${SIZE} or more below the highest accepted, so the message may be a replay`)
    }

    if ((this.#skipped >> age & 1n) === 0n) {
      throw new DecryptionError(`nonce ${nonce} has been accepted already, so the message is a replay`)
    }
  }

  /** Records a nonce that has passed `check`. */
  accept (nonce: bigint): void {
    if (nonce < this.next) {
      this.#skipped ^= 1n << (this.next - 1n - nonce)

      return
    }

    if (nonce > this.next || this.#skipped !== 0n) {
      const gap = nonce - this.next < SIZE ? nonce - this.next : BigInt(SIZE)
      const withGap = this.#skipped << gap | (1n << gap) - 1n

      this.#skipped = BigInt.asUintN(SIZE, withGap << 1n)
    }

    this.next = nonce + 1n
  }
}
