import { InvalidConfigError, refuseIf } from '../../errors.ts'
import { printable } from '../../options/warn.ts'
import { nameOf } from './marks/mark.ts'
import { FINGERPRINT } from './marks/stored-pins.ts'
import { toPeerId } from './peer-ids.ts'
import type { PeerId } from '@libp2p/interface'

/** Gives the fingerprints that each peer may prove, by the peer's name in the store. It throws for any pin that it can't read. */
export function parsePins (given: object, rollbacks: PeerId[]): Map<string, string[]> {
  const pins = new Map<string, string[]>()

  for (const [id, value] of entriesOf(given)) {
    const peer = toPeerId('each key of pins', id, InvalidConfigError)
    const name = nameOf(peer)
    const fingerprints: unknown[] = Array.isArray(value) ? [...value] : [value]

    refuseIf(pins.has(name), `pins names ${peer} twice: give it one list of fingerprints`)
    refuseIf(rollbacks.some(other => other.equals(peer)), `${peer} is in pins and in rollbacks: remove it from one`)
    refuseIf(fingerprints.length === 0, `the pin of ${peer} is an empty list, which no key can match`)
    pins.set(name, fingerprints.map(fingerprint => toFingerprint(fingerprint, peer)))
  }

  return pins
}

function entriesOf (pins: object): Array<[PeerId | string, unknown]> {
  const type = Object.prototype.toString.call(pins)

  if (type === '[object Map]') {
    return [...pins as Map<PeerId | string, unknown>]
  }

  // A promise, or a collection such as libp2p's PeerMap, would pass for an object with no pins or with others.
  refuseIf(type !== '[object Object]' || Symbol.iterator in pins, 'pins must be an object or a Map, from peer ids to fingerprints')

  return Object.entries(pins)
}

/** Takes a fingerprint as it is pasted: in either case, in quotes, or in groups. */
function toFingerprint (value: unknown, peer: PeerId): string {
  const fault = `the pin of ${peer} must be a fingerprint of 40 hex digits, or a list of them`

  if (typeof value !== 'string') {
    throw new InvalidConfigError(`${fault}, and is ${value instanceof Promise ? 'a promise: await it' : `of type ${typeof value}`}`)
  }

  const digits = value.slice(0, 256).replace(/[\s"'`,:-]/g, '').toLowerCase()

  // A longer value may be a seed that was pasted by mistake, so it is not shown.
  refuseIf(!FINGERPRINT.test(digits), `${fault}, and ${digits.length > 42 ? 'is longer' : `is "${printable(value)}"`}`)

  return digits
}
