import { raceSignal } from 'race-signal'
import { reasonOf } from '../../errors.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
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
