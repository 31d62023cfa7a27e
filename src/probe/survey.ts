import { CLASSICAL_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { isUnusableCertificate } from '../libp2p/upgrader/tls/watch.ts'
import { ask, failureReason, noAnswer } from './ask.ts'
import { hangUp } from './dial.ts'
import { isPostQuantum, noFindings } from './findings.ts'
import { ClassicalGroupError, RefusalError } from './handshake.ts'
import { HYBRID_PROTOCOLS, KNOWN_PROTOCOLS, PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Answer } from './ask.ts'
import type { Findings } from './findings.ts'
import type { Handshakers } from './handshakers.ts'
import type { Opened, Route } from './route.ts'

export interface SurveyInit {
  route: Route
  handshakers: Handshakers

  /** For each connection. */
  milliseconds: number
}

/** The handshakes come in the order in which our nodes dial. Nearly every peer has /noise, so having it last also saves a connection. */
export function inSurveyOrder (added: string[]): string[] {
  const others = new Set(added.filter(protocol => !KNOWN_PROTOCOLS.includes(protocol)))

  return [...HYBRID_PROTOCOLS, ...others, PLAINTEXT_PROTOCOL, TLS_PROTOCOL, CLASSICAL_PROTOCOL]
}

/**
 * Asks one listener for protocols. An accepted proposal uses up its connection, so this takes one for each
 * protocol that the listener has, and one more if it lacks the last that is proposed.
 */
export class Survey {
  readonly findings: Findings = noFindings()
  readonly #init: SurveyInit
  #unasked: string[] = []
  #oneAtATime = false
  #askedAgain: string | undefined
  #hasRefusedNoise = false

  /** Those whose handshake is classical, and so runs under the other identity. */
  readonly #classical = new Set([CLASSICAL_PROTOCOL])

  constructor (init: SurveyInit) {
    this.#init = init
  }

  /** Never rejects: a failure is among the findings. */
  async askFor (protocols: string[]): Promise<void> {
    this.#unasked = [...protocols]

    try {
      while (this.#unasked.length > 0) {
        await this.#askOnNewConnection()
      }
    } catch (err) {
      this.findings.interruption = (err as Error).message
    }
  }

  async #askOnNewConnection (): Promise<void> {
    const proposals = this.#unasked.slice(0, this.#oneAtATime ? 1 : undefined)
    const { answer, ...opened } = await ask(this.#init.route, proposals)

    try {
      if (answer.outcome === 'accepted') {
        this.#decline(proposals.indexOf(answer.protocol))
        await this.#handshake(opened, answer.protocol)
      } else {
        this.#onNoneAccepted(answer, proposals.length)
      }
    } finally {
      hangUp(opened.connection)
    }
  }

  #onNoneAccepted (answer: Exclude<Answer, { outcome: 'accepted' }>, proposed: number): void {
    if (answer.outcome === 'declined') {
      this.#decline(proposed)
    } else if (answer.greeted && proposed > 1) {
      // Some listeners answer only a connection's first proposal, or its first few.
      this.#oneAtATime = true
    } else if (answer.outcome === 'silent') {
      throw new Error(noAnswer(this.#init.milliseconds))
    } else {
      this.#onHangUp()
    }
  }

  /** It may be an accident, until the listener has hung up twice on one proposal. */
  #onHangUp (): void {
    const { hungUpOn } = this.findings

    if (hungUpOn.length > 0 || this.#askedAgain === this.#unasked[0]) {
      hungUpOn.push(...this.#unasked.splice(0, 1))
    } else {
      this.#askedAgain = this.#unasked[0]
    }
  }

  #decline (count: number): void {
    this.findings.declined.push(...this.#unasked.splice(0, count))
  }

  /** The lesser protocols get a handshake too: a policy refuses /noise only there, and a binding is usually sent only there. */
  async #handshake ({ connection, signal }: Opened, protocol: string): Promise<void> {
    const { findings } = this
    const { handshakers, route: { identities } } = this.#init
    const isClassical = this.#classical.has(protocol)
    const handshaker = isClassical ? handshakers.classical(protocol) : handshakers.strong(protocol)
    const privateKey = isClassical ? identities.classical : identities.strong

    this.#unasked.shift()
    findings.accepted = [...new Set([...findings.accepted, protocol])]

    if (findings.fault != null) {
      findings.untried.push(protocol)

      return
    }

    if (protocol === TLS_PROTOCOL) {
      findings.tlsLimit = handshakers.tlsLimit
    }

    try {
      if (handshaker != null) {
        findings.handshakes.push(await handshaker(connection, { privateKey, signal, postQuantumOnly: identities.lasting && !isClassical }))
      }
    } catch (err) {
      this.#onFailure(protocol, err as Error)
    }
  }

  #onFailure (protocol: string, err: Error): void {
    const { findings } = this

    // A policy may refuse this TLS, and must then see the identity that it knows for a probe's.
    if (err instanceof ClassicalGroupError) {
      this.#classical.add(protocol)
      this.#unasked.unshift(protocol)

      return
    }

    // A refusal of /noise hides the peer's dial order and lets it pass, so one hang-up, which may be an accident, is not enough.
    if (protocol === CLASSICAL_PROTOCOL && err instanceof RefusalError && !this.#hasRefusedNoise && this.#lacksOrder(err)) {
      this.#hasRefusedNoise = true
      this.#unasked.unshift(protocol)

      return
    }

    // The probe only guessed that this unknown id runs the hybrid, so a failure is not the peer's fault.
    if (!KNOWN_PROTOCOLS.includes(protocol)) {
      return
    }

    const reason = failureReason(protocol, err, this.#init.milliseconds)

    findings.failures.push({ protocol, reason, refusal: err instanceof RefusalError ? err : undefined })

    // Two TLS failures are no fault. A probe without post-quantum TLS is rightly refused by a peer that demands it. And our nodes
    // go on to /noise after a certificate that TLS can't use.
    if (findings.handshakes.length === 0 && findings.tlsLimit == null && !isUnusableCertificate(err.cause)) {
      findings.fault = reason
    }
  }

  #lacksOrder ({ handshake }: RefusalError): boolean {
    const { handshakes } = this.findings

    return handshake == null && handshakes.some(isPostQuantum) && handshakes.every(({ signedProtocols }) => signedProtocols == null)
  }
}
