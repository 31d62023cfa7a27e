import { hostOf } from './marks/mark.ts'
import type { Attempt } from '../attempt.ts'

const MAX_HOSTS = 4096
const REMEMBERED_MS = 600_000

/**
 * The hosts whose dialers were lately refused after a post-quantum handshake. Such a dialer sees its connection open and close,
 * and libp2p then redials without a pause. So dialers from these hosts must wait a round trip for our verdict, which makes them
 * back off.
 */
export class RefusedHosts {
  /** The time of each host's latest refusal. The oldest is first. */
  readonly #times = new Map<string, number>()

  add ({ remoteAddr }: Attempt): void {
    if (remoteAddr == null) {
      return
    }

    const host = hostOf(remoteAddr)

    this.#times.delete(host)
    this.#times.set(host, Date.now())

    if (this.#times.size > MAX_HOSTS) {
      this.#times.delete(this.#times.keys().next().value as string)
    }
  }

  has ({ remoteAddr }: Attempt): boolean {
    const time = this.#times.size > 0 && remoteAddr != null ? this.#times.get(hostOf(remoteAddr)) : undefined

    return time != null && Date.now() - time < REMEMBERED_MS
  }
}
