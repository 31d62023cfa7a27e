import { CLASSICAL_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { isUnusableCertificate } from '../libp2p/upgrader/tls/watch.ts'
import { printable } from '../options/warn.ts'
import { hangUp } from './dial.ts'
import { negotiate } from './negotiate.ts'
import { WINDOW_MS, sleep } from './pacer.ts'
import { HYBRID_PROTOCOLS, PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Endpoint } from './address.ts'
import type { Dial } from './dial.ts'
import type { Handshake, Handshaker } from './handshake.ts'
import type { Negotiation } from './negotiate.ts'
import type { Pacer } from './pacer.ts'
import type { MultiaddrConnection } from '@libp2p/interface'

/** What one listener did. */
export interface Findings {
  accepted: string[]
  declined: string[]

  /** Those that it answered by hanging up, which is some listeners' way to decline. */
  hungUpOn: string[]

  /** In the order of the proposals, as are the failures. */
  handshakes: Handshake[]

  /** The standard protocols that it accepted and then did not complete. */
  failures: Array<{ protocol: string, reason: string }>

  /** Why its best protocol failed. A dialer doesn't try another after that, so no other handshake can make up for it. */
  fault?: string

  /** Set if it accepts TLS and the probe can't check that in full. */
  tlsLimit?: string

  /** Why some protocols were never answered for. */
  interruption?: string
}

export interface SurveyInit {
  endpoint: Endpoint
  dial: Dial
  pacer: Pacer

  /** By protocol. One that has none is only asked for. */
  handshakers: Map<string, Handshaker>

  /** Why the probe can't find out whether a peer's TLS is post-quantum, if it can't. */
  tlsLimit: string | undefined

  /** Ids to ask for besides the known ones. */
  others: string[]

  /** For each connection. */
  milliseconds: number
}

/** A node that is over its rate limit hangs up without a word, and others on this host may have used the limit up. */
const MAX_RETRIES = 2

/**
 * Asks one listener for every protocol. An accepted proposal uses up its connection, so this takes one for each
 * protocol that the listener has, and one more if it lacks the last that is proposed.
 */
export class Survey {
  readonly #init: SurveyInit
  readonly #findings: Findings = { accepted: [], declined: [], hungUpOn: [], handshakes: [], failures: [] }
  #unasked: string[]
  #oneAtATime = false
  #askedAgain: string | undefined
  #retries = 0

  constructor (init: SurveyInit) {
    this.#init = init

    // The handshakes come in the order in which our nodes dial. Nearly every peer has /noise, so having it last also saves a connection.
    this.#unasked = [...HYBRID_PROTOCOLS, ...init.others, PLAINTEXT_PROTOCOL, TLS_PROTOCOL, CLASSICAL_PROTOCOL]
  }

  /** Never rejects: a failure is among the findings. */
  async run (): Promise<Findings> {
    try {
      while (this.#unasked.length > 0) {
        await this.#askOnNewConnection()
      }
    } catch (err) {
      this.#findings.interruption = (err as Error).message
    }

    return this.#findings
  }

  async #askOnNewConnection (): Promise<void> {
    const { endpoint, dial, pacer, milliseconds } = this.#init
    const proposals = this.#unasked.slice(0, this.#oneAtATime ? 1 : undefined)
    const giveTurnBack = await pacer.turn(endpoint)
    const signal = AbortSignal.timeout(milliseconds)

    const connection = await dial(endpoint, milliseconds).catch(err => {
      giveTurnBack()
      throw err
    })

    if (connection == null) {
      return this.#waitToRetry()
    }

    try {
      const negotiation = await negotiate(connection, proposals, signal)

      if (negotiation.outcome === 'accepted') {
        this.#decline(proposals.indexOf(negotiation.protocol))
        this.#findings.accepted.push(...this.#unasked.splice(0, 1))
        await this.#handshake(connection, negotiation.protocol, signal)
      } else {
        await this.#onNoneAccepted(negotiation, proposals.length)
      }
    } finally {
      hangUp(connection)
    }
  }

  async #onNoneAccepted (negotiation: Exclude<Negotiation, { outcome: 'accepted' }>, proposed: number): Promise<void> {
    if (negotiation.outcome === 'foreign') {
      throw new Error(`not a libp2p listener, or one of a private network: it sent "${printable(negotiation.sent.trim().split(/[\r\n]/)[0])}"`)
    }

    if (negotiation.outcome === 'declined') {
      this.#decline(proposed)
    } else if (negotiation.greeted && proposed > 1) {
      // Some listeners answer only a connection's first proposal, or its first few.
      this.#oneAtATime = true
    } else if (negotiation.outcome === 'silent') {
      throw new Error(this.#noAnswer)
    } else if (negotiation.greeted) {
      this.#onHangUp()
    } else {
      await this.#waitToRetry()
    }
  }

  /** It may be an accident, until the listener has hung up twice on one proposal. */
  #onHangUp (): void {
    const { hungUpOn } = this.#findings

    if (hungUpOn.length > 0 || this.#askedAgain === this.#unasked[0]) {
      hungUpOn.push(...this.#unasked.splice(0, 1))
    } else {
      this.#askedAgain = this.#unasked[0]
    }
  }

  async #waitToRetry (): Promise<void> {
    if (this.#retries++ === MAX_RETRIES) {
      throw new Error('it hung up without an answer: it may be at a connection limit, deny this host, or not be a libp2p listener')
    }

    // Spread out, so that those who were turned away together don't come back together.
    await sleep(WINDOW_MS * (1 + Math.random()))
  }

  get #noAnswer (): string {
    return `no answer within ${this.#init.milliseconds / 1000} s`
  }

  #decline (count: number): void {
    this.#findings.declined.push(...this.#unasked.splice(0, count))
  }

  /** The lesser protocols get a handshake too: a policy refuses /noise only there, and a binding is usually sent only there. */
  async #handshake (connection: MultiaddrConnection, protocol: string, signal: AbortSignal): Promise<void> {
    const findings = this.#findings
    const handshaker = this.#init.handshakers.get(protocol)
    const isGuess = this.#init.others.includes(protocol)

    if (findings.fault != null || (isGuess && findings.handshakes.length > 0)) {
      return
    }

    if (protocol === TLS_PROTOCOL) {
      findings.tlsLimit = this.#init.tlsLimit
    }

    try {
      if (handshaker != null) {
        findings.handshakes.push(await handshaker(connection, signal))
      }
    } catch (err) {
      // That another id means the hybrid is only a guess, so its failure is no fault of the peer's.
      if (!isGuess) {
        this.#onFailure(protocol, err as Error)
      }
    }
  }

  #onFailure (protocol: string, { name, message, cause }: Error): void {
    const findings = this.#findings
    const reason = name === 'AbortError' ? `${protocol} handshake failed: ${this.#noAnswer}` : message

    findings.failures.push({ protocol, reason })

    // A peer that takes only post-quantum TLS rightly refuses all that a probe without it can offer. And our nodes
    // go on to /noise after a certificate that TLS can't use.
    if (findings.handshakes.length === 0 && findings.tlsLimit == null && !isUnusableCertificate(cause)) {
      findings.fault = reason
    }
  }
}
