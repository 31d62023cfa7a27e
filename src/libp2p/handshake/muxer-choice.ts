import { NegotiationError } from '../../errors.ts'
import { quoteList } from './payload.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { StreamMuxerFactory } from '@libp2p/interface'

/**
 * Early muxer choice. The specification takes the first of the initiator's muxers that both have, and stock
 * js-libp2p the first of the remote's, at both ends. The two rules agree if either list has one muxer. So an
 * initiator sends only its choice, and a responder that may meet stock offers several only if told to.
 */
export class MuxerChoice {
  chosen: StreamMuxerFactory | undefined
  readonly #role: Role
  readonly #muxers: Map<string, StreamMuxerFactory>
  #offer: string[]

  constructor (role: Role, offerAll: boolean, muxers: Map<string, StreamMuxerFactory> = new Map()) {
    this.#role = role
    this.#muxers = muxers

    // Offering none sends both ends to multistream-select, which costs a round trip.
    this.#offer = role === 'responder' && (offerAll || muxers.size === 1) ? [...muxers.keys()] : []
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

    const [initiators, responders] = this.#role === 'initiator' ? [ours, theirs] : [theirs, ours]
    const protocol = initiators.find(id => responders.includes(id))

    if (protocol == null) {
      throw new NegotiationError(`no stream muxer in common: this node has ${quoteList(ours)} and the peer ${quoteList(theirs)}`)
    }

    this.chosen = this.#muxers.get(protocol)
    this.#offer = [protocol]
  }
}
