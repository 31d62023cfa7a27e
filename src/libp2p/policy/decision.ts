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

  /** The peer had to prove one of these fingerprints. */
  pinned?: readonly string[]
}

const NOT_PINNED: Objection = { reason: 'not-pinned', text: 'the policy admits only peers that prove a key from its pins' }

/** The option `postQuantumProtocols` counts only if the key exchange was not seen. */
export function isPostQuantum ({ keyExchange, protocol }: Pick<Attempt, 'keyExchange' | 'protocol'>, rule: Rule): boolean {
  return keyExchange?.postQuantum ?? vouchesFor(protocol, rule)
}

/** The user can't vouch for TLS. Someone on the path could make a classical ServerHello that TLS accepts and we can't read. */
export function vouchesFor (protocol: string, rule: Rule): boolean {
  return protocol !== TLS_PROTOCOL && rule.postQuantumProtocols.includes(protocol)
}

/**
 * Decides whether a connection may go on. It is called at each stage of the connection, and reports nothing. It never rejects: a
 * failure to decide is an objection too. With `ahead`, which a dial uses to plan, it reads nothing from the store.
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

/** Holds a peer to the pins that are in memory. No value of `require` exempts a peer from this. */
export function decideByPins (attempt: Attempt, { require, pins }: Rule): Objection | undefined {
  const { peerId, fingerprint, direction } = attempt

  if (pins == null) {
    return undefined
  }

  // The peer is unknown until the handshake ends. Under "pinned", a dial that can't carry a proof is refused already now.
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

/** Before a dial plans by a mark or a pin, this briefly checks that no other node on the store has removed it. */
export async function confirmStored (attempt: Attempt, rule: Rule, signal: AbortSignal | undefined): Promise<void> {
  const { require, marks, pins } = rule
  const { peerId } = attempt

  if (peerId != null && pins?.of(peerId) != null) {
    await withDeadline(DIAL_WAIT_MS, async () => lookUpPin(attempt, rule, signal)).catch(() => {})
  }

  // A pin overrules the mark, so the mark of a pinned peer need not be read.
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

  // The decision is made again once the handshake has named the peer.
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

  // A failure is not remembered, since the same question may succeed at a later stage.
  answer.catch(() => answers.delete(question))

  return answer
}

function contextOf ({ protocol, direction, remoteAddr }: Attempt, known: boolean, marks: PeerMarks): RequireContext {
  return {
    protocol,
    direction,
    remoteAddr,
    // The getter tells us that the user's function depends on the marks.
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
