import { NATIVE, attemptOfConnection } from '../attempt.ts'
import { withDeadline } from '../deadline.ts'
import { PostQuantumRequiredError } from '../errors.ts'
import { registerPolicyMetrics } from '../metrics.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { ClassicalPeers } from './classical-peers.ts'
import { decide, isPostQuantum, vouchesFor } from './decision.ts'
import type { Objection, Rule } from './decision.ts'
import type { Downgrade, PostQuantumPolicyEvents, Refusal, RefusalReason } from './interface.ts'
import type { Attempt } from '../attempt.ts'
import type { PolicyMetrics } from '../metrics.ts'
import type { NodePolicy } from '../node-security.ts'
import type { Connection, Logger, Metrics, PeerId, TypedEventTarget, Upgrader } from '@libp2p/interface'

/** As long as libp2p gives an upgrade. A dry run outlives the upgrade, and so can't use its signal. */
const DRY_RUN_TIMEOUT_MS = 10_000

// A series that first appears at 1 shows no increase, so each starts at 0.
const NO_REFUSALS: Record<RefusalReason, 0> = { 'always-required': 0, 'known-peer': 0, 'required-of-peer': 0, undecided: 0, 'marks-unreadable': 0 }

export interface EnforcerInit {
  rule: Rule
  dryRun: boolean
  events: TypedEventTarget<PostQuantumPolicyEvents>
  log: Logger
  metrics: Metrics | undefined
  upgrader: Upgrader
}

/** The side of a policy that faces the connections: it acts on each decision, and notes how each peer connected. */
export class Enforcer implements NodePolicy {
  readonly classicalPeers = new ClassicalPeers()
  readonly refusesAllClassical: boolean
  readonly #init: EnforcerInit
  readonly #metrics: PolicyMetrics | undefined
  /** An attempt passes two guards if a service has wrapped the first, and is still reported once. */
  readonly #reported = new WeakSet<Attempt>()

  constructor (init: EnforcerInit) {
    this.#init = init
    this.refusesAllClassical = init.rule.require === 'always' && !init.dryRun
    this.#metrics = registerPolicyMetrics(init.metrics)
    this.#metrics?.refusals.increment(NO_REFUSALS)
    this.#metrics?.dryRunRefusals.increment(NO_REFUSALS)
  }

  async admit (attempt: Attempt, signal: AbortSignal | undefined): Promise<void> {
    if (this.#init.dryRun) {
      // Only after the handshake, which names the peer. Nothing waits for it, so a slow answer fails no connection.
      if (attempt.stage === 'secured') {
        void this.#rehearse(attempt)
      }

      return
    }

    // A native connection may be judged before libp2p has started the clock of its upgrade.
    const isUntimed = attempt.direction === 'inbound' && attempt.protocol === NATIVE
    const timed = isUntimed ? this.#init.upgrader.createInboundAbortSignal(signal as AbortSignal) : undefined
    const objection = await decide(attempt, this.#init.rule, timed ?? signal)

    timed?.clear()

    if (objection != null) {
      const { cause } = objection

      throw new PostQuantumRequiredError(this.#report(attempt, objection), cause == null ? undefined : { cause })
    }
  }

  async refuses (attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean> {
    return !this.#init.dryRun && await decide(attempt, this.#init.rule, signal) != null
  }

  async wouldRefuse (attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean> {
    if (this.#init.dryRun) {
      return false
    }

    const objection = await withDeadline(0, async () => decide(attempt, this.#init.rule, signal)).catch(() => undefined)

    // A failure to decide may pass before the fallback is needed.
    return objection != null && !('cause' in objection)
  }

  knows ({ peerId }: Attempt): boolean {
    return peerId != null && this.#init.rule.marks.has(peerId)
  }

  async markedOn (peerId: PeerId): Promise<string> {
    return this.#init.rule.marks.protocolOf(peerId)
  }

  vouchesFor (protocol: string): boolean {
    return vouchesFor(protocol, this.#init.rule)
  }

  /** Only now has a peer passed the gaters, so one that they deny uses up no mark. */
  onOpen (connection: Connection): void {
    const attempt = attemptOfConnection(connection)
    const postQuantum = isPostQuantum(attempt, this.#init.rule)

    if (postQuantum) {
      this.#init.rule.marks.add(connection.remotePeer, attempt.protocol)
    }

    // A peer that dials with TLS, or on a transport's own encryption, may have the hybrid all the same.
    if (attempt.keyExchange?.postQuantum === true && (attempt.protocol !== TLS_PROTOCOL || attempt.direction === 'outbound')) {
      this.#init.rule.marks.move(connection.remotePeer, attempt.protocol)
    }

    this.classicalPeers.onOpen(connection, postQuantum)
    this.#metrics?.classicalPeers.update(this.classicalPeers.size)
  }

  onClose (connection: Connection): void {
    this.classicalPeers.onClose(connection)
    this.#metrics?.classicalPeers.update(this.classicalPeers.size)
  }

  onDowngrade (detail: Downgrade): void {
    this.#init.events.safeDispatchEvent('downgrade', { detail })
  }

  async #rehearse (attempt: Attempt): Promise<void> {
    const objection = await decide(attempt, this.#init.rule, AbortSignal.timeout(DRY_RUN_TIMEOUT_MS))

    if (objection != null) {
      this.#report(attempt, objection)
    }
  }

  /** Returns the message that it logs. */
  #report (attempt: Attempt, { reason, text }: Objection): string {
    const { peerId, protocol, direction, remoteAddr, keyExchange } = attempt
    const enforced = !this.#init.dryRun
    const party = `${peerId == null ? '' : ` with ${peerId}`}${remoteAddr == null ? '' : ` (${direction}, ${remoteAddr})`}`
    const seen = protocol === TLS_PROTOCOL || keyExchange == null ? ` (its key exchange is ${keyExchange?.name ?? 'unverified'})` : ''
    const message = `${enforced ? 'refused' : 'would have refused'} ${protocol}${party}: ${text}${seen}`
    const detail: Refusal = { ...peerId == null ? {} : { peerId }, protocol, direction, remoteAddr, reason, enforced }

    if (!this.#reported.has(attempt)) {
      this.#reported.add(attempt)
      this.#metrics?.[enforced ? 'refusals' : 'dryRunRefusals'].increment({ [reason]: 1 })
      this.#init.log.error('%s', message)
      this.#init.events.safeDispatchEvent('refusal', { detail })
    }

    return message
  }
}
