import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { printable } from '../options/warn.ts'
import { everyHandshake, isClassical, isPostQuantum } from './findings.ts'
import { findObjection } from './objections.ts'
import { HYBRID_PROTOCOLS, PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Findings } from './findings.ts'
import type { Handshake } from './handshake.ts'
import type { Demands, Evidence, Objection } from './objections.ts'
import type { PeerId } from '@libp2p/interface'

/** The verdict on one address. docs/cli.md describes each field. */
export interface ProbeResult {
  address: string
  postQuantum: boolean
  peerId: string | null
  protocols: string[]
  error: string | null
  unverified: string | null
  classical: string | null
  refused: string[]
  handshake: string | null
  keyExchange: string | null
  keyExchanges: Record<string, string | null>
  keyType: string | null
  fingerprint: string | null
  muxers: string[]
  binding: boolean | null
  milliseconds: number | null
  warnings: string[]

  /** The protocols whose handshake the peer itself ended. It is only for the table. */
  refusals: string[]

  /** The protocols that got no handshake, since a better one had failed. It is only for the table too. */
  untried: string[]
}

interface Verdict extends Objection {
  postQuantum: boolean
  error?: string
}

const MAX_MUXERS = 16
const MAX_MUXER_LENGTH = 64

export function judge (address: string, expected: PeerId | undefined, findings: Findings, demands: Demands): ProbeResult {
  const evidence = sortOut(findings)
  const { accepted, failures, best, own, signed } = evidence
  const verdict = findVerdict(expected, evidence, demands)

  return {
    address,
    postQuantum: verdict.postQuantum,
    peerId: best?.peerId.toString() ?? null,
    protocols: bestFirst(accepted, own),
    error: verdict.error ?? null,
    unverified: verdict.unverified ?? null,
    classical: verdict.classical ?? null,
    refused: failures.map(({ protocol }) => protocol),
    handshake: best?.protocol ?? null,
    keyExchange: keyExchangeName(best),
    keyExchanges: Object.fromEntries(own.map(handshake => [handshake.protocol, keyExchangeName(handshake)])),
    keyType: best?.peerId.type ?? null,
    fingerprint: findFingerprint(best?.peerId ?? expected, findings),
    muxers: best?.muxers.slice(0, MAX_MUXERS).map(id => printable(id, MAX_MUXER_LENGTH)) ?? [],
    binding: best == null ? null : signed != null,
    milliseconds: best == null ? null : Math.round(best.milliseconds * 10) / 10,
    warnings: findWarnings(evidence, verdict),
    refusals: findRefusals(evidence),
    untried: findings.untried
  }
}

function findVerdict (expected: PeerId | undefined, evidence: Evidence, demands: Demands): Verdict {
  const error = findFault(expected, evidence)

  if (error != null) {
    return { postQuantum: false, error }
  }

  if (!evidence.own.some(isPostQuantum)) {
    return { postQuantum: false, unverified: findDoubt(evidence) }
  }

  const objection = findObjection(evidence, demands)

  return { postQuantum: objection == null, ...objection }
}

/** A listener proves its key before it can refuse the probe, as one that admits only pinned peers does. */
function findFingerprint (peer: PeerId | undefined, findings: Findings): string | null {
  const proof = everyHandshake(findings).find(({ peerId, fingerprint }) => fingerprint != null && (peer == null || peerId.equals(peer)))

  return proof?.fingerprint ?? null
}

function findRefusals ({ failures, hungUpOn, strict = { refused: [], admitted: [], doubts: [] } }: Findings): string[] {
  const hungUp = failures.filter(({ refusal }) => refusal != null).map(({ protocol }) => protocol)

  // A hang-up on /noise counts as a refusal, since a reset can discard the acceptance. On other ids it may only mean "not supported".
  const cutOff = hungUpOn.filter(id => id === CLASSICAL_PROTOCOL)

  return [...new Set([...hungUp, ...cutOff, ...strict.refused])].filter(id => !strict.admitted.includes(id))
}

function sortOut (findings: Findings): Evidence {
  const order = bestFirst(findings.accepted, findings.handshakes)
  const handshakes = findings.handshakes.toSorted((one, other) => order.indexOf(one.protocol) - order.indexOf(other.protocol))
  const best = handshakes.at(0)
  const own = handshakes.filter(({ peerId }) => peerId.equals(best?.peerId))
  const named = everyHandshake(findings)
  const strangers = named.filter(({ peerId }) => best != null && !peerId.equals(best.peerId))
  const signed = named.find(handshake => handshake.signedProtocols != null && !strangers.includes(handshake))?.signedProtocols

  return { ...findings, best, own, strangers, signed }
}

/** The warnings don't repeat the reason that the verdict gives. */
function findWarnings (evidence: Evidence, { postQuantum, error, unverified }: Verdict): string[] {
  const stated = error ?? unverified
  const { best, own, strangers, hungUpOn, failures, tlsLimit, interruption, note } = evidence

  // Beside a handshake that completed, a refusal of /noise is only a policy at work.
  const warnings = failures.filter(({ protocol, refusal }) => best == null || protocol !== CLASSICAL_PROTOCOL || refusal == null).map(({ reason }) => reason)

  if (best?.confirmed === false) {
    warnings.push('it sent nothing after the handshake, as a node without muxers does')
  }

  if (tlsLimit != null && !own.some(handshake => handshake.protocol === TLS_PROTOCOL && isPostQuantum(handshake))) {
    warnings.push(tlsLimit)
  }

  warnings.push(...strangers.map(({ protocol, peerId }) => `${protocol} reached another peer, ${peerId}, of which the verdict says nothing`))

  // A dialer with the default options proposes HYBRID_PROTOCOL first, whichever id passed here.
  if (postQuantum ? hungUpOn.includes(HYBRID_PROTOCOL) : hungUpOn.length > 0) {
    warnings.push(`it hung up when offered ${hungUpOn.join(', ')}, so a dialer that proposes one can't fall back`)
  }

  if (interruption != null && interruption !== stated) {
    warnings.push(`it may accept more protocols, since a later connection failed (${interruption})`)
  }

  if (note != null) {
    warnings.push(note)
  }

  return warnings.filter(warning => warning !== stated)
}

function findFault (expected: PeerId | undefined, evidence: Evidence): string | undefined {
  const { accepted, declined, best, strangers, signed, fault, interruption } = evidence

  if (best == null) {
    return fault ?? interruption ?? (accepted.length > 0 ? undefined : 'it accepts none of the security protocols that were proposed')
  }

  if (expected != null && !best.peerId.equals(expected)) {
    return `another peer answered: expected ${expected}, but this is ${best.peerId}`
  }

  // With several nodes, the one that declined may not be the one that signed.
  const stripped = strangers.length === 0 ? declined.find(protocol => signed?.includes(protocol)) : undefined

  return stripped == null
    ? undefined
    : `downgrade: ${stripped} came back declined, yet the peer signed a list that has it, so something on the path alters proposals`
}

/** A peer is classical only if a classical key exchange was seen, and nothing else that it accepts could be better. */
function findDoubt ({ accepted, best, own, tlsLimit }: Evidence): string | undefined {
  const classical = own.filter(isClassical).map(({ protocol }) => protocol)
  const noBetter = best == null ? [] : [...classical, CLASSICAL_PROTOCOL, PLAINTEXT_PROTOCOL]
  const unread = accepted.filter(protocol => !noBetter.includes(protocol))

  return tlsLimit ?? (unread.length === 0 ? undefined : `no key exchange of this peer could be read on ${unread.join(', ')}`)
}

/** TLS and an added id rank above /noise only once a handshake has shown that they are post-quantum. */
function bestFirst (accepted: string[], handshakes: Handshake[]): string[] {
  const verified = handshakes.filter(isPostQuantum).map(({ protocol }) => protocol)
  const others = accepted.filter(id => id !== PLAINTEXT_PROTOCOL)
  const order = [...HYBRID_PROTOCOLS, ...verified, CLASSICAL_PROTOCOL, TLS_PROTOCOL, ...others, PLAINTEXT_PROTOCOL]

  return accepted.toSorted((one, other) => order.indexOf(one) - order.indexOf(other))
}

function keyExchangeName (handshake: Handshake | undefined): string | null {
  return handshake?.keyExchange?.name ?? null
}
