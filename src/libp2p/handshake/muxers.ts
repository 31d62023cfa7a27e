import { NegotiationError } from '../../errors.ts'
import { utf8 } from '../../noise/bytes.ts'
import { decodeStrings, fieldsOf, quoteList, valuesOf } from './payload.ts'
import type { PayloadExtension } from './extension.ts'
import type { StreamMuxerFactory } from '@libp2p/interface'

const STREAM_MUXERS = 2

/**
 * Chooses the muxer inside the handshake. The specification takes the first shared muxer in the initiator's list. Stock js-libp2p
 * takes the first in the remote's list, at both ends. The two rules agree if either list has only one muxer. So our initiator
 * sends only its choice, and our responder offers several only with `offerAll`.
 */
export function muxerChoice (muxers: Map<string, StreamMuxerFactory>, offerAll: boolean): PayloadExtension {
  const all = [...muxers.keys()]

  // Offering none sends both ends to multistream-select, which costs a round trip.
  let offer = offerAll || all.length === 1 ? all : []

  return {
    write: () => fieldsOf(STREAM_MUXERS, offer.map(utf8)),
    check (fields, { attempt, role }) {
      const ours = role === 'initiator' ? all : offer
      const theirs = decodeStrings(valuesOf(fields, STREAM_MUXERS))
      const [initiators, responders] = role === 'initiator' ? [ours, theirs] : [theirs, ours]
      const chosen = initiators.find(id => responders.includes(id))

      if (chosen == null && ours.length > 0 && theirs.length > 0) {
        throw new NegotiationError(`no stream muxer in common: this node has ${quoteList(ours)} and the peer ${quoteList(theirs)}`)
      }

      // The initiator writes after it has read.
      offer = chosen == null ? [] : [chosen]
      attempt.remoteMuxers = theirs
      attempt.muxer = chosen == null ? undefined : muxers.get(chosen)
    }
  }
}
