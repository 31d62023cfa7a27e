import { NegotiationError } from '../noise/errors.ts'
import { quoteList } from './payload.ts'
import type { Role } from '../noise/pattern.ts'
import type { StreamMuxerFactory } from '@libp2p/interface'

/**
 * Early muxer choice. The specification takes the first of the initiator's muxers
 * that both have, and stock js-libp2p the first of the remote's, at both ends. With
 * never more than one muxer in our list, the two rules agree.
 */
export class MuxerChoice {
  chosen: StreamMuxerFactory | undefined
  readonly #role: Role
  readonly #muxers: Map<string, StreamMuxerFactory>
  #offer: string[]

  constructor (role: Role, muxers: Map<string, StreamMuxerFactory> = new Map()) {
    this.#role = role
    this.#muxers = muxers

    // A responder with several offers none, which sends both ends to multistream-select.
    this.#offer = role === 'responder' && muxers.size === 1 ? [...muxers.keys()] : []
  }

  /** What to send. The responder's list comes first, so the initiator has chosen by then. */
  get offer (): string[] {
    return this.#offer
  }

  receive (theirs: string[]): void {
    const ours = this.#role === 'initiator' ? [...this.#muxers.keys()] : this.#offer

    if (ours.length === 0 || theirs.length === 0) {
      return
    }

    const protocol = ours.find(id => theirs.includes(id))

    if (protocol == null) {
      throw new NegotiationError(`no stream muxer in common: this node has ${quoteList(ours)} and the peer ${quoteList(theirs)}`)
    }

    this.chosen = this.#muxers.get(protocol)
    this.#offer = [protocol]
  }
}
