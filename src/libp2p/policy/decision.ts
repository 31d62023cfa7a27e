import { raceSignal } from 'race-signal'
import { reasonOf } from '../../errors.ts'
import { withDeadline } from '../deadline.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { DIAL_WAIT_MS } from './marks/peer-marks.ts'
import type { PostQuantumPolicyInit, RefusalReason, RequireContext } from './interface.ts'
import type { Attempt } from '../attempt.ts'
import type { PeerMarks } from './marks/peer-marks.ts'
import type { PeerPins } from './marks/peer-pins.ts'

/** What one policy decides by. */
export interface Rule extends Required<Pick<PostQuantumPolicyInit, 'require' | 'postQuantumProtocols'>> {
  marks: PeerMarks

  /** `undefined` on a node that checks no proofs. */
  readonly pins: PeerPins | undefined
}

/** Why a connection may not go ahead. */
export interface Objection {
  reason: RefusalReason

  /** The end of the refusal's message, after the protocol and the peer. */
  text: string

  /** What kept the policy from deciding, if anything did. */
  cause?: unknown

  /** The fingerprints of which the peer had to prove one. */
  pinned?: readonly string[]
}

const NOT_PINNED: Objection = { reason: 'not-pinned', text: 'the policy admits only peers that prove a key from its pins' }

/** The user's word counts only for a key exchange that was not seen. */
export function isPostQuantum ({ keyExchange, protocol }: Pick<Attempt, 'keyExchange' | 'protocol'>, rule: Rule): boolean {
  return keyExchange?.postQuantum ?? vouchesFor(protocol, rule)
}

/** Never for TLS, since someone on the path can make a classical ServerHello unreadable to us and not to TLS. */
export function vouchesFor (protocol: string, rule: Rule): boolean {
  return protocol !== TLS_PROTOCOL && rule.postQuantumProtocols.includes(protocol)
}

/**
 * The one decision, which every connection passes through at each of its stages. It reports
 * nothing, and never rejects: whatever keeps it from deciding is an objection.
 * A dial that only plans `ahead` goes by the marks and pins in memory.
 */
export async function decide (attempt: Attempt, rule: Rule, signal: AbortSignal | undefined, ahead = false): Promise<Objection | undefined> {
  try {
    if (rule.pins != null && !ahead && !awaitsProof(attempt)) {
      await lookUpPin(attempt, rule, signal)
    }
  } catch (cause) {
    return { reason: 'marks-unreadable', text: `it could not be decided which key this peer must prove (${reasonOf(cause)})`, cause }
  }

  return decideByPins(attempt, rule) ?? decideByProtection(attempt, rule, signal, ahead)
}

/** The part of the decision that holds a peer to its pins, as memory has them. No `require` exempts a peer from it. */
export function decideByPins (attempt: Attempt, { require, pins }: Rule): Objection | undefined {
  const { peerId, fingerprint, direction } = attempt

  if (pins == null) {
    return undefined
  }

  // It is asked again once the handshake has told who the peer is, but a dialer needn't go on if nobody can pass.
  if (peerId == null) {
    return require === 'pinned' && direction === 'outbound' && !awaitsProof(attempt) ? NOT_PINNED : undefined
  }

  if (require === 'pinned' && !pins.isConfigured(peerId)) {
    return NOT_PINNED
  }

  const pinned = pins.of(peerId)

  if (pinned == null || awaitsProof(attempt) || (fingerprint != null && pinned.includes(fingerprint))) {
    return undefined
  }

  const proved = fingerprint == null ? 'no ML-DSA key' : `the ML-DSA key ${fingerprint}`

  return { reason: 'pin-mismatch', text: `the peer proved ${proved}, and is pinned to ${pinned.join(' or ') || 'a key that is still unread'}`, pinned }
}

/** Before a dial relies on a mark or a pin, it briefly makes sure that no other node on the store has removed it. */
export async function confirmStored (attempt: Attempt, rule: Rule, signal: AbortSignal | undefined): Promise<void> {
  const { require, marks, pins } = rule
  const { peerId } = attempt

  if (peerId != null && pins?.of(peerId) != null) {
    await withDeadline(DIAL_WAIT_MS, async () => lookUpPin(attempt, rule, signal)).catch(() => {})
  }

  // A pin comes before the mark, which then decides nothing.
  if (peerId != null && pins?.of(peerId) == null && require !== 'always' && marks.has(peerId)) {
    await once(attempt, marks, `confirm ${peerId}`, async () => marks.confirm(peerId))
  }
}

async function lookUpPin (attempt: Attempt, { require, pins }: Rule, signal: AbortSignal | undefined): Promise<void> {
  const { peerId } = attempt

  if (pins != null && peerId != null && require !== 'pinned') {
    await once(attempt, pins, String(peerId), async () => pins.lookUp(peerId, signal))
  }
}

/** Whether a handshake that can carry a proof has yet to read the peer's payload. */
function awaitsProof ({ stage, protocol, keyExchange }: Attempt): boolean {
  return stage === 'chosen' && protocol !== TLS_PROTOCOL && keyExchange?.postQuantum === true
}

async function decideByProtection (attempt: Attempt, rule: Rule, signal: AbortSignal | undefined, ahead: boolean): Promise<Objection | undefined> {
  const { require, marks } = rule
  const { peerId } = attempt

  if (isPostQuantum(attempt, rule)) {
    return undefined
  }

  if (require === 'always') {
    return notPostQuantum('always-required', 'the policy always requires one')
  }

  // It is asked again once the handshake has told who the peer is.
  if (peerId == null) {
    return undefined
  }

  if (require === 'pinned') {
    return NOT_PINNED
  }

  try {
    if (!ahead) {
      await once(attempt, marks, String(peerId), async () => marks.lookUp(peerId, signal))
    }
  } catch (cause) {
    return undecided('marks-unreadable', 'the marks could not be loaded: ', cause)
  }

  const known = marks.has(peerId)

  if (require === 'known-peers') {
    return known ? notPostQuantum('known-peer', 'this peer has connected post-quantum before') : undefined
  }

  try {
    const question = `${peerId} ${known} ${attempt.protocol}`
    const answer = await raceSignal(once(attempt, require, question, async () => require(peerId, contextOf(attempt, known, marks))), signal)

    return answer === false ? undefined : notPostQuantum('required-of-peer', 'the policy requires one of this peer')
  } catch (cause) {
    return undecided('undecided', '', cause)
  }
}

/** A connection is judged at several stages, but the store and the user's function get each question once. */
async function once (attempt: Attempt, asked: object, question: string, ask: () => Promise<unknown>): Promise<unknown> {
  const answers = attempt.answers.get(asked) ?? new Map<string, Promise<unknown>>()
  const answer = answers.get(question) ?? ask()

  answers.set(question, answer)
  attempt.answers.set(asked, answers)

  // A failure when it was asked ahead may have passed by the time that the answer is needed.
  answer.catch(() => answers.delete(question))

  return answer
}

function contextOf ({ protocol, direction, remoteAddr }: Attempt, known: boolean, marks: PeerMarks): RequireContext {
  return {
    protocol,
    direction,
    remoteAddr,
    // Only this shows that a function depends on the marks.
    get known () {
      marks.warnIfForgetful()

      return known
    }
  }
}

function notPostQuantum (reason: RefusalReason, why: string): Objection {
  return { reason, text: `it is not a post-quantum connection, and ${why}` }
}

function undecided (reason: RefusalReason, detail: string, cause: unknown): Objection {
  return { ...notPostQuantum(reason, `it could not be decided whether this peer needs one (${detail}${reasonOf(cause)})`), cause }
}
