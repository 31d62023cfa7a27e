import { peerIdFromString } from '@libp2p/peer-id'
import { InvalidConfigError, InvalidUsageError } from '../../errors.ts'
import { printable } from '../../options/warn.ts'
import type { PeerId } from '@libp2p/interface'

/** Takes an id as it is pasted from a log or a list. `taker` is the method or the option that was given it. */
export function toPeerId (taker: string, peerId: PeerId | string, Fault: typeof InvalidUsageError | typeof InvalidConfigError = InvalidUsageError): PeerId {
  if (typeof (peerId as PeerId)?.toCID === 'function') {
    return peerId as PeerId
  }

  try {
    return peerIdFromString((peerId as string).slice(0, 256).replace(/[\s"',]/g, '').replace(/^\/p2p\//, ''))
  } catch (cause) {
    const given = typeof peerId === 'string' ? `"${printable(peerId)}" is no peer's id` : `this is of type ${typeof peerId}`

    throw new Fault(`${taker} takes a PeerId or its string, and ${given}`, { cause })
  }
}

export function toPeerIds (option: string, peerIds: ReadonlyArray<PeerId | string> | undefined): PeerId[] {
  if (!Array.isArray(peerIds ?? [])) {
    throw new InvalidConfigError(`${option} must be an array of peer ids`)
  }

  return (peerIds ?? []).map(peerId => toPeerId(`each entry of ${option}`, peerId, InvalidConfigError))
}
