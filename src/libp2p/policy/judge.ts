import { raceSignal } from 'race-signal'
import { reasonOf } from '../../errors.ts'
import type { PostQuantumPolicyInit, RefusalReason } from './interface.ts'
import type { PeerMarks } from './peer-marks.ts'
import type { Attempt } from '../upgrader/gate.ts'
import type { MessageStream, PeerId } from '@libp2p/interface'

/** Why a classical connection may not go ahead. */
export interface Objection {
  reason: RefusalReason
  /** Completes the sentence "It is not a post-quantum connection, and ...". */
  text: string
  cause?: unknown
}

/** Applies the `require` option to classical connections. */
export class Judge {
  readonly #require: PostQuantumPolicyInit['require']
  readonly #marks: PeerMarks
  /** A connection is judged several times, and the function is asked once unless its arguments change. */
  readonly #answers = new WeakMap<MessageStream, Map<string, Promise<unknown>>>()

  constructor (require: PostQuantumPolicyInit['require'], marks: PeerMarks) {
    this.#require = require
    this.#marks = marks
  }

  /** Never rejects: whatever keeps it from deciding is an objection. */
  async object (attempt: Attempt, signal: AbortSignal | undefined): Promise<Objection | undefined> {
    const { peerId } = attempt

    if (this.#require === 'always') {
      return { reason: 'always-required', text: 'the policy always requires one' }
    }

    // It is asked again once the handshake has told who the peer is.
    if (peerId == null) {
      return undefined
    }

    let known

    try {
      await this.#marks.load(signal)
      known = this.#marks.has(peerId)
    } catch (cause) {
      return undecided('marks-unreadable', 'the marks could not be loaded: ', cause)
    }

    if (this.#require === 'known-peers') {
      return known ? { reason: 'known-peer', text: 'this peer has connected post-quantum before' } : undefined
    }

    try {
      const answer = await raceSignal(this.#ask(this.#require, peerId, attempt, known), signal)

      return answer === false ? undefined : { reason: 'required-of-peer', text: 'the policy requires one of this peer' }
    } catch (cause) {
      return undecided('undecided', '', cause)
    }
  }

  async #ask (
    require: Exclude<PostQuantumPolicyInit['require'], string>, peerId: PeerId, attempt: Attempt, known: boolean
  ): Promise<unknown> {
    const { stream, protocol, direction, remoteAddr } = attempt
    const answers = this.#answers.get(stream) ?? new Map<string, Promise<unknown>>()
    const question = `${peerId} ${known} ${protocol}`
    const answer = answers.get(question) ?? (async () => require(peerId, { protocol, direction, remoteAddr, known }))()

    this.#answers.set(stream, answers.set(question, answer))

    // A failure when it was asked ahead may have passed by the time that the answer is needed.
    answer.catch(() => answers.delete(question))

    return answer
  }
}

function undecided (reason: RefusalReason, detail: string, cause: unknown): Objection {
  return { reason, text: `it could not be decided whether this peer needs one (${detail}${reasonOf(cause)})`, cause }
}
