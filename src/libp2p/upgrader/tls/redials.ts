import { inContext } from '../../../errors.ts'
import type { Attempt } from '../../attempt.ts'
import type { Connection } from '@libp2p/interface'

/** The part of libp2p's transport manager that makes one connection to one address. */
export interface Dialer {
  dial(...args: unknown[]): Promise<Connection>
}

/**
 * How a dial can fail because of a choice of ours, which a second dial then avoids.
 *
 * - `no-hybrid`: message 1 went with the proposal of the hybrid, which the peer did not take.
 * - `unusable-tls`: TLS came before a fallback, and can't use the peer's certificate.
 */
export type Setback = 'no-hybrid' | 'unusable-tls'

/** Dials an address once more after a setback, within the same time limit, so that the caller sees one dial. */
export class Redials {
  readonly #asked = new WeakMap<Error, { address: string, setback: Setback }>()
  /** The setback of each address whose second dial is running. It is then forgotten, since an attacker may have caused it. */
  readonly #running = new Map<string, Setback>()

  constructor (dialer: Dialer) {
    const dial = dialer.dial.bind(dialer)

    dialer.dial = async (...args) => dial(...args).catch(async err => this.#retry(err, async () => dial(...args)))
  }

  /** Has the address dialed again if `err` is thrown. */
  ask (err: Error, attempt: Attempt, setback: Setback): void {
    if (this.setbackOf(attempt) == null) {
      this.#asked.set(err, { address: String(attempt.remoteAddr), setback })
    }
  }

  /** What went wrong the first time, if this attempt is a second one. */
  setbackOf ({ remoteAddr }: Attempt): Setback | undefined {
    return this.#running.get(String(remoteAddr))
  }

  async #retry (failure: Error, dial: () => Promise<Connection>): Promise<Connection> {
    const asked = this.#asked.get(failure)

    if (asked == null) {
      throw failure
    }

    this.#asked.delete(failure)
    this.#running.set(asked.address, asked.setback)

    try {
      return await dial()
    } catch (err) {
      // Only libp2p's error for a failed handshake is sure to take a new message.
      throw (err as Error).name === failure.name ? inContext(err as Error, `${failure.message}; on a second dial`) : err
    } finally {
      this.#running.delete(asked.address)
    }
  }
}
