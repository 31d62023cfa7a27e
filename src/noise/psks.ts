import { AuthenticationError, InvalidUsageError } from '../errors.ts'
import { describeBytes, isBytes } from './bytes.ts'
import { fingerprint } from './fingerprint.ts'
import { tieToHash } from './one-hash.ts'
import type { Awaitable } from './primitives.ts'
import type { Suite } from './suite.ts'

export const PSK_LENGTH = 32

type ChoosePsk = (remoteStaticKey: Uint8Array, index: number) => Awaitable<Uint8Array | undefined>

/** One side's pre-shared keys (9), in the order of their use: copies of those given in advance, and then those that are chosen. */
export class Psks {
  readonly #suite: Suite
  readonly #psks: Uint8Array[]
  readonly #choosePsk: ChoosePsk | undefined
  #index = 0

  constructor (suite: Suite, init: { psks?: readonly Uint8Array[], choosePsk?: ChoosePsk }) {
    this.#suite = suite
    this.#psks = (init.psks ?? []).map(psk => new Uint8Array(psk))
    this.#choosePsk = init.choosePsk?.bind(init)
  }

  /** Only a psk that comes after the peer's static key can be left to choose. */
  async next (remoteStaticKey: Uint8Array | undefined): Promise<Uint8Array> {
    const index = this.#index++

    if (index === this.#psks.length) {
      // Bytes are copied before any await, since the next call may fill the same array with another peer's psk.
      const chosen = this.#choosePsk?.(new Uint8Array(remoteStaticKey as Uint8Array), index)
      const psk = isBytes(chosen) ? chosen : await chosen

      if (psk == null) {
        const key = fingerprint(this.#suite.keyAlgorithm.name, remoteStaticKey as Uint8Array)

        throw new AuthenticationError(`choosePsk has no psk for the peer's static key ${key}`)
      }

      if (!isBytes(psk, PSK_LENGTH)) {
        throw new InvalidUsageError(`choosePsk: a psk must be ${PSK_LENGTH} bytes, and one is ${describeBytes(psk)}`)
      }

      tieToHash(this.#suite, { psks: [psk] })
      this.#psks.push(new Uint8Array(psk))
    }

    return this.#psks[index]
  }

  destroy (): void {
    this.#psks.forEach(psk => psk.fill(0))
  }
}
