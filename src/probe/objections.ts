// Why a peer doesn't pass, although it has completed a post-quantum handshake.
import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { printable } from '../options/warn.ts'
import { isClassical, isPostQuantum } from './findings.ts'
import { PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Findings } from './findings.ts'
import type { Handshake } from './handshake.ts'

/** What the user has asked of each peer. */
export interface Demands {
  /** The ids that count, besides those of a default node. */
  protocols: string[]
  strict: boolean
  anyDialOrder: boolean
}

/** The findings, with the handshakes sorted out. Behind a load balancer, each connection may have reached another node. */
export interface Evidence extends Findings {
  best: Handshake | undefined

  /** The completed handshakes with the peer of the best one, best first. */
  own: Handshake[]
  strangers: Handshake[]

  /** That peer's signed list of protocols, in the order in which it dials them. */
  signed: string[] | undefined
}

/** The reason, under the verdict that it leads to. */
export interface Objection {
  classical?: string
  unverified?: string
}

const DEFAULT_PROTOCOLS = [HYBRID_PROTOCOL, TLS_PROTOCOL]
const ANY_ORDER = '--any-dial-order leaves that out of the verdict'

/** An objection that shows the peer to be classical outranks one that leaves it unverified. */
export function findObjection (evidence: Evidence, { protocols, strict, anyDialOrder }: Demands): Objection | undefined {
  const counted = [...DEFAULT_PROTOCOLS, ...protocols]
  const objections = [
    toItsIds(evidence, counted),
    anyDialOrder ? undefined : toItsDialOrder(evidence, counted),
    strict ? toItsRefusals(evidence) : undefined,
    toStrangers(evidence)
  ].filter(objection => objection != null)

  return objections.find(objection => objection.classical != null) ?? objections.at(0)
}

function toItsIds ({ own, accepted, tlsLimit, interruption }: Evidence, counted: string[]): Objection | undefined {
  const ids = own.filter(isPostQuantum).map(({ protocol }) => protocol)

  if (ids.some(id => counted.includes(id))) {
    return undefined
  }

  const reason = `it was post-quantum only on ${ids.join(', ')}, which a default node doesn't speak. If your nodes do, add --protocol ${ids[0]}`
  const isTlsUnread = accepted.includes(TLS_PROTOCOL) && !own.some(handshake => handshake.protocol === TLS_PROTOCOL && isClassical(handshake))

  return isTlsUnread || tlsLimit != null || interruption != null ? unverified(reason) : classical(reason)
}

/** A listener takes the first of the dialer's protocols that it has. */
function toItsDialOrder (evidence: Evidence, counted: string[]): Objection | undefined {
  const { own, signed, tlsLimit } = evidence

  if (signed == null) {
    const failure = whyNoOrder(evidence)

    return failure == null ? undefined : unverified(`its dial order could not be read (${failure}). ${ANY_ORDER}`)
  }

  for (const id of signed) {
    const handshake = own.find(({ protocol }) => protocol === id)
    const order = `by its signed order it dials ${printable(id)} before any post-quantum protocol that counts`

    if (handshake != null && isPostQuantum(handshake)) {
      if (counted.includes(id)) {
        return undefined
      }
    } else if ([CLASSICAL_PROTOCOL, PLAINTEXT_PROTOCOL].includes(id) || (handshake != null && isClassical(handshake) && tlsLimit == null)) {
      return classical(`${order}, so its own dials are classical. ${ANY_ORDER}`)
    } else {
      const advice = counted.includes(id) ? '' : ' Name it with --protocol to have it tried.'

      return unverified(`${order}, and no key exchange was verified on that.${advice} ${ANY_ORDER}`)
    }
  }

  return undefined
}

/** By default a peer signs its order only on /noise, so this says why that handshake gave none. */
function whyNoOrder ({ handshakes, declined, hungUpOn, failures, interruption }: Evidence): string | undefined {
  const tried = [...handshakes, ...failures].map(({ protocol }) => protocol)

  return [...tried, ...declined, ...hungUpOn].includes(CLASSICAL_PROTOCOL)
    ? failures.find(({ protocol, refusal }) => protocol === CLASSICAL_PROTOCOL && refusal == null)?.reason
    : interruption
}

function toItsRefusals ({ strict, interruption }: Evidence): Objection | undefined {
  if (strict != null && strict.admitted.length > 0) {
    return classical(`it doesn't refuse a classical connection on ${strict.admitted.join(', ')}, as --strict demands`)
  }

  if (strict == null || interruption != null) {
    return unverified(`it was not seen to refuse every classical connection, since one failed (${interruption})`)
  }

  return strict.doubts.length > 0 ? unverified(strict.doubts[0]) : undefined
}

function toStrangers ({ strangers }: Evidence): Objection | undefined {
  return strangers.length > 0 ? unverified('several peers share this address, and none was checked in full. Probe each at an address of its own') : undefined
}

function classical (reason: string): Objection {
  return { classical: reason }
}

function unverified (reason: string): Objection {
  return { unverified: reason }
}
