import { TLS_PROTOCOL } from '../../protocols.ts'
import type { Mark } from './mark.ts'

/** Marks fall into four groups: by whether we dialed the peer, and by whether it is on TLS. */
interface Group {
  dialed: boolean
  tls: boolean
  size: number
  sizeByHost: Map<string | undefined, number>
}

/** The marks of one host in one group. */
interface Crowd {
  group: Group
  host: string | undefined
  size: number
}

/** Whether a new mark may be stored, and whose mark it replaces. */
export interface Room {
  fits: boolean
  evict?: string
}

/**
 * Shares `maxKnownPeers` out. Marks don't expire and identities cost nothing, so a flood could otherwise use it up.
 *
 * - A peer that we dialed takes the place of one that only dialed us, and never the other way round.
 * - Among peers of one kind, the host with the most marks gives one up to a host with fewer. `hostOf` says what a host is.
 * - Peers on TLS get at most half, since a node on the public network keeps meeting new ones.
 * - A mark from an early release doesn't say who dialed, and is never evicted. Dialed peers may pass the limit beside it.
 */
export class Quota {
  readonly #limit: number
  /** The marks whose values were written or read since the start. */
  readonly #marks = new Map<string, Mark>()
  readonly #groups: Group[] = [false, true].flatMap(dialed => [true, false].map(tls => ({ dialed, tls, size: 0, sizeByHost: new Map() })))

  constructor (limit: number) {
    this.#limit = limit
  }

  get size (): number {
    return this.#marks.size
  }

  /** The most marks on TLS. While there are fewer marks than this in all, every new mark fits. */
  get tlsLimit (): number {
    return Math.ceil(this.#limit / 2)
  }

  get (name: string): Mark | undefined {
    return this.#marks.get(name)
  }

  set (name: string, mark: Mark): void {
    this.delete(name)
    this.#marks.set(name, mark)
    this.#count(mark, 1)
  }

  delete (name: string): void {
    this.#count(this.#marks.get(name) ?? {}, -1)
    this.#marks.delete(name)
  }

  clear (): void {
    for (const name of this.#marks.keys()) {
      this.delete(name)
    }
  }

  /** `total` counts every mark, those with an unread value too. */
  findRoom (mark: Mark, total: number): Room {
    const own = this.#groupOf(mark) as Group
    const tlsGroups = this.#groups.filter(({ tls }) => tls)
    const tlsIsFull = own.tls && sizeOf(tlsGroups) >= this.tlsLimit
    const rivals = tlsIsFull ? tlsGroups : this.#groups

    if (total < this.#limit && !tlsIsFull) {
      return { fits: true }
    }

    if (own.dialed) {
      const strangers = largestCrowd(rivals.filter(({ dialed }) => !dialed))

      if (strangers != null) {
        return { fits: true, evict: this.#newestOf(strangers) }
      }

      // The store is full only because of marks that don't say who dialed. Those may be strangers', so they must not keep this peer
      // out.
      if (!tlsIsFull && sizeOf(this.#groups) < this.#limit) {
        return { fits: true }
      }
    }

    const crowd = largestCrowd(rivals.filter(({ dialed }) => dialed === own.dialed))

    if (crowd != null && crowd.size > (own.sizeByHost.get(mark.host) ?? 0) + 1) {
      return { fits: true, evict: this.#newestOf(crowd) }
    }

    return { fits: false }
  }

  /** The newest mark is evicted, so that a flood can't push out the earlier peers of its host. */
  #newestOf ({ group, host }: Crowd): string | undefined {
    let newest: string | undefined
    let newestSince = ''

    for (const [name, mark] of this.#marks) {
      if (mark.host === host && this.#groupOf(mark) === group && String(mark.since) >= newestSince) {
        newest = name
        newestSince = String(mark.since)
      }
    }

    return newest
  }

  #groupOf ({ dialed, protocol }: Mark): Group | undefined {
    return this.#groups.find(group => group.dialed === dialed && group.tls === (protocol === TLS_PROTOCOL))
  }

  #count (mark: Mark, step: number): void {
    const group = this.#groupOf(mark)

    if (group == null) {
      return
    }

    const size = (group.sizeByHost.get(mark.host) ?? 0) + step

    group.size += step
    group.sizeByHost.set(mark.host, size)

    if (size === 0) {
      group.sizeByHost.delete(mark.host)
    }
  }
}

function sizeOf (groups: Group[]): number {
  return groups.reduce((sum, { size }) => sum + size, 0)
}

function largestCrowd (groups: Group[]): Crowd | undefined {
  let largest: Crowd | undefined

  for (const group of groups) {
    for (const [host, size] of group.sizeByHost) {
      if (size > (largest?.size ?? 0)) {
        largest = { group, host, size }
      }
    }
  }

  return largest
}
