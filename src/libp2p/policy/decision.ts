import { raceSignal } from 'race-signal'
import { reasonOf } from '../../errors.ts'
import { HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL } from '../protocols.ts'
import type { PostQuantumPolicyInit, RefusalReason } from './interface.ts'
import type { PeerMarks } from './peer-marks.ts'
import type { Attempt } from '../attempt.ts'
import type { PeerId } from '@libp2p/interface'

/** What one policy decides by. */
export interface Rule extends Required<Pick<PostQuantumPolicyInit, 'require' | 'postQuantumProtocols'>> {
  marks: PeerMarks
}

/** Why a connection may not go ahead. */
export interface Objection {
  reason: RefusalReason

  /** The end of the refusal's message, after the protocol and the peer. */
  text: string

  /** What kept the policy from deciding, if anything did. */
  cause?: unknown
}

type RequireFunction = Exclude<Rule['require'], string>

/**
 * Our own handshakes note their protection in the attempt. Another package's can't be seen into, so it
 * counts only under one of the hybrid's standard ids, or an id that the user vouches for.
 */
export function isPostQuantum ({ protection, protocol }: Pick<Attempt, 'protection' | 'protocol'>, rule: Rule): boolean {
  return protection === 'post-quantum' || [HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL, ...rule.postQuantumProtocols].includes(protocol)
}

/**
 * The one decision, which every connection passes through at each of its stages. It reports
 * nothing, and never rejects: whatever keeps it from deciding is an objection.
 */
export async function decide (attempt: Attempt, rule: Rule, signal: AbortSignal | undefined): Promise<Objection | undefined> {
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

  try {
    await marks.load(signal)
  } catch (cause) {
    return undecided('marks-unreadable', 'the marks could not be loaded: ', cause)
  }

  const known = marks.has(peerId)

  if (require === 'known-peers') {
    return known ? notPostQuantum('known-peer', 'this peer has connected post-quantum before') : undefined
  }

  try {
    const answer = await raceSignal(ask(require, peerId, attempt, known), signal)

    return answer === false ? undefined : notPostQuantum('required-of-peer', 'the policy requires one of this peer')
  } catch (cause) {
    return undecided('undecided', '', cause)
  }
}

/** The function is asked once for a connection, unless its arguments change. */
async function ask (require: RequireFunction, peerId: PeerId, attempt: Attempt, known: boolean): Promise<unknown> {
  const { protocol, direction, remoteAddr } = attempt
  const answers = attempt.answers.get(require) ?? new Map<string, Promise<unknown>>()
  const question = `${peerId} ${known} ${protocol}`
  const answer = answers.get(question) ?? (async () => require(peerId, { protocol, direction, remoteAddr, known }))()

  answers.set(question, answer)
  attempt.answers.set(require, answers)

  // A failure when it was asked ahead may have passed by the time that the answer is needed.
  answer.catch(() => answers.delete(question))

  return answer
}

function notPostQuantum (reason: RefusalReason, why: string): Objection {
  return { reason, text: `it is not a post-quantum connection, and ${why}` }
}

function undecided (reason: RefusalReason, detail: string, cause: unknown): Objection {
  return { ...notPostQuantum(reason, `it could not be decided whether this peer needs one (${detail}${reasonOf(cause)})`), cause }
}
