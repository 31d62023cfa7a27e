import { NATIVE, attemptOfConnection } from '../attempt.ts'
import { withDeadline } from '../deadline.ts'
import { PostQuantumRequiredError } from '../errors.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { ClassicalPeers } from './classical-peers.ts'
import { decide, isPostQuantum, vouchesFor } from './decision.ts'
import { markOf } from './marks/mark.ts'
import { timeLeft } from './time-left.ts'
import type { Objection, Rule } from './decision.ts'
import type { Downgrade, PostQuantumPolicyEvents, Refusal } from './interface.ts'
import type { KeepAlive } from './keep-alive.ts'
import type { PolicyMetrics } from './metrics.ts'
import type { TimeLimits } from './time-left.ts'
import type { Attempt } from '../attempt.ts'
import type { NodeEncrypter, NodePolicy } from '../node-security.ts'
import type { Connection, Logger, PeerId, TypedEventTarget, Upgrader } from '@libp2p/interface'

export interface EnforcerInit {
  rule: Rule
  dryRun: boolean
  events: TypedEventTarget<PostQuantumPolicyEvents>
  log: Logger
  probes: PeerId[]
  keepAlive: KeepAlive
  metrics: PolicyMetrics | undefined
  components: { upgrader: Upgrader }
}

/** The side of a policy that faces the connections: it acts on each decision, and notes how each peer connected. */
export class Enforcer implements NodePolicy {
  readonly classicalPeers = new ClassicalPeers()
  readonly refusesAllClassical: boolean
  readonly #init: EnforcerInit
  readonly #metrics: PolicyMetrics | undefined
  /** An attempt passes two guards if a service has wrapped the first, and is still reported once. */
  readonly #reported = new WeakSet<Attempt>()
  readonly #reused = new WeakSet<Connection>()

  constructor (init: EnforcerInit) {
    this.#init = init
    this.refusesAllClassical = init.rule.require === 'always' && !init.dryRun
    this.#metrics = init.metrics
  }

  async admit (attempt: Attempt, signal: AbortSignal | undefined): Promise<void> {
    if (this.#init.dryRun) {
      // Only after the handshake, which names the peer. Nothing waits for it, so a slow answer fails no connection.
      if (attempt.stage === 'secured') {
        void this.#rehearse(attempt)
      }

      return
    }

    // Only the handshake shows whether a dialer is one of the probes.
    if (attempt.direction === 'inbound' && attempt.stage !== 'secured' && this.#mayBeProbe(attempt)) {
      return
    }

    // A native connection may be judged before libp2p has started the clock of its upgrade.
    const isUntimed = attempt.direction === 'inbound' && attempt.protocol === NATIVE
    const timed = isUntimed ? this.#init.components.upgrader.createInboundAbortSignal(signal as AbortSignal) : undefined
    const objection = await decide(attempt, this.#init.rule, timed ?? signal)

    timed?.clear()

    if (objection != null) {
      const { cause } = objection

      if (attempt.direction === 'outbound' && attempt.peerId != null) {
        this.#init.keepAlive.onRefusedDial(attempt.peerId)
      }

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

    const { rule } = this.#init

    if (attempt.peerId != null && rule.require !== 'always') {
      await rule.marks.confirm(attempt.peerId)
    }

    const objection = await withDeadline(0, async () => decide(attempt, rule, signal, true)).catch(() => undefined)

    // A failure to decide may pass before the fallback is needed.
    return objection != null && !('cause' in objection)
  }

  mayRefuseDialer (attempt: Attempt): boolean {
    return !this.#init.dryRun && !isPostQuantum(attempt, this.#init.rule) && (attempt.peerId == null || this.#isProbe(attempt))
  }

  knows ({ peerId }: Attempt): boolean {
    return peerId != null && this.#init.rule.marks.has(peerId)
  }

  async markedOn (peerId: PeerId): Promise<string> {
    return this.#init.rule.marks.protocolOf(peerId)
  }

  vouchesFor ({ protocol, atBest }: NodeEncrypter): boolean {
    return atBest == null && vouchesFor(protocol, this.#init.rule)
  }

  /** Only now has a peer passed the gaters, so one that they deny uses up no mark. */
  onOpen (connection: Connection): void {
    const attempt = attemptOfConnection(connection)
    const postQuantum = isPostQuantum(attempt, this.#init.rule)

    // A peer that dials with TLS, or on a transport's own encryption, may have the hybrid all the same.
    const isBest = attempt.keyExchange != null && (attempt.protocol !== TLS_PROTOCOL || attempt.direction === 'outbound')

    if (postQuantum) {
      this.#init.rule.marks.add(connection.remotePeer, { mark: markOf(connection, attempt.protocol, connection.direction === 'outbound'), isBest })
    }

    this.classicalPeers.onOpen(connection, postQuantum)
    this.#metrics?.classicalPeers.update(this.classicalPeers.size)
  }

  /** The program has dialed a peer that was connected already. */
  onReuse (connection: Connection): void {
    const attempt = attemptOfConnection(connection)

    // A program may dial before each request.
    if (!this.#reused.has(connection) && isPostQuantum(attempt, this.#init.rule)) {
      this.#reused.add(connection)
      this.#init.rule.marks.add(connection.remotePeer, { mark: markOf(connection, attempt.protocol, true), isBest: false })
    }
  }

  onClose (connection: Connection): void {
    this.classicalPeers.onClose(connection)
    this.#metrics?.classicalPeers.update(this.classicalPeers.size)
  }

  onDowngrade ({ peerId, protocol, direction, remoteAddr }: Attempt, enforced: boolean): void {
    const detail: Downgrade = { peerId: peerId as PeerId, protocol, direction, remoteAddr, enforced }

    this.#init.events.safeDispatchEvent('downgrade', { detail })
  }

  async #rehearse (attempt: Attempt): Promise<void> {
    await withDeadline(timeLeft(attempt, this.#init.components as TimeLimits), async signal => {
      const objection = await decide(attempt, this.#init.rule, signal)

      if (objection != null) {
        this.#report(attempt, objection)
      }
    }).catch(() => {})
  }

  #isProbe ({ peerId, direction }: Attempt): boolean {
    return direction === 'inbound' && this.#init.probes.some(probe => probe.equals(peerId))
  }

  #mayBeProbe (attempt: Attempt): boolean {
    return attempt.peerId == null ? this.#init.probes.length > 0 : this.#isProbe(attempt)
  }

  /** Returns the message that it logs. */
  #report (attempt: Attempt, { reason, text }: Objection): string {
    const { peerId, protocol, direction, remoteAddr, keyExchange } = attempt
    const enforced = !this.#init.dryRun
    const party = `${peerId == null ? '' : ` with ${peerId}`}${remoteAddr == null ? '' : ` (${direction}, ${remoteAddr})`}`
    const seen = protocol === TLS_PROTOCOL || keyExchange == null ? ` (its key exchange is ${keyExchange?.name ?? 'unverified'})` : ''
    const message = `${enforced ? 'refused' : 'would have refused'} ${protocol}${party}: ${text}${seen}`
    const detail: Refusal = { ...peerId == null ? {} : { peerId }, protocol, direction, remoteAddr, reason, enforced }

    if (this.#isProbe(attempt)) {
      detail.probe = true
    }

    if (!this.#reported.has(attempt)) {
      this.#reported.add(attempt)

      if (detail.probe == null) {
        this.#metrics?.[enforced ? 'refusals' : 'dryRunRefusals'].increment({ [reason]: 1 })
      }

      this.#init.log.error('%s', message)
      this.#init.events.safeDispatchEvent('refusal', { detail })
    }

    return message
  }
}
