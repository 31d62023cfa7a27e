import { AbortError } from '../../errors.ts'
import { NATIVE, attemptOfConnection } from '../attempt.ts'
import { withDeadline } from '../deadline.ts'
import { PostQuantumRequiredError } from '../errors.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { ClassicalPeers } from './classical-peers.ts'
import { confirmStored, decide, decideByPins, isPostQuantum, vouchesFor } from './decision.ts'
import { markOf } from './marks/mark.ts'
import { RefusedHosts } from './refused-hosts.ts'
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

/** Applies a policy's decisions to connections, and records how each peer connected. */
export class Enforcer implements NodePolicy {
  readonly classicalPeers = new ClassicalPeers()
  readonly refusesAllClassical: boolean
  /** Set from the moment that the node begins to stop, until it starts again. */
  hasStopped = false
  readonly #init: EnforcerInit
  readonly #metrics: PolicyMetrics | undefined
  /** Keeps a refusal from being reported twice. An attempt passes two guards if a service has wrapped the first. */
  readonly #reported = new WeakSet<Attempt>()
  readonly #reused = new WeakSet<Connection>()
  readonly #refusedHosts = new RefusedHosts()

  constructor (init: EnforcerInit) {
    this.#init = init
    this.refusesAllClassical = (init.rule.require === 'always' || init.rule.require === 'pinned') && !init.dryRun
    this.#metrics = init.metrics
  }

  async admit (attempt: Attempt, signal: AbortSignal | undefined): Promise<void> {
    if (this.#init.dryRun) {
      // A dry run judges only after the handshake has named the peer. The connection doesn't wait for the verdict.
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
    const { rule } = this.#init

    // The pins are checked again, since another connection may have pinned the peer during `decide`. Don't await anything between this
    // check and the claim below.
    const objection = await decide(attempt, rule, timed ?? signal) ?? decideByPins(attempt, rule)
    const { stage, peerId, fingerprint, transport } = attempt

    timed?.clear()

    if (objection != null) {
      throw this.#isDueToStop(objection) ? new AbortError('the node is stopping') : this.#refuse(attempt, objection)
    }

    if (stage === 'secured' && peerId != null && fingerprint != null) {
      rule.pins?.claim(peerId, fingerprint, transport)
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

    await confirmStored(attempt, rule, signal)

    const objection = await withDeadline(0, async () => decide(attempt, rule, signal, true)).catch(() => undefined)

    // A failure to decide is no sure refusal, since the next try may succeed.
    return objection != null && !('cause' in objection)
  }

  mayRefuseDialer (attempt: Attempt): boolean {
    if (isPostQuantum(attempt, this.#init.rule)) {
      return this.#refusedHosts.has(attempt)
    }

    return !this.#init.dryRun && (attempt.peerId == null || this.#isProbe(attempt))
  }

  knows ({ peerId }: Attempt): boolean {
    const { marks, pins } = this.#init.rule

    return peerId != null && (marks.has(peerId) || pins?.of(peerId) != null)
  }

  async markedOn (peerId: PeerId): Promise<string> {
    return this.#init.rule.marks.protocolOf(peerId)
  }

  vouchesFor ({ protocol, atBest }: NodeEncrypter): boolean {
    return atBest == null && vouchesFor(protocol, this.#init.rule)
  }

  /** A peer is marked only when its connection opens, so that one which a gater denies uses up no mark. */
  onOpen (connection: Connection): void {
    const attempt = attemptOfConnection(connection)
    const postQuantum = isPostQuantum(attempt, this.#init.rule)

    // A peer that dials with TLS or over a native transport may still have the hybrid.
    const isBest = attempt.keyExchange != null && (attempt.protocol !== TLS_PROTOCOL || attempt.direction === 'outbound')

    if (postQuantum) {
      this.#init.rule.marks.add(connection.remotePeer, { mark: markOf(connection, attempt.protocol, connection.direction === 'outbound'), isBest })
    }

    if (attempt.fingerprint != null) {
      this.#pin(connection, attempt.fingerprint)
    }

    this.classicalPeers.onOpen(connection, postQuantum)
    this.#metrics?.classicalPeers.update(this.classicalPeers.size)
  }

  /** The program has dialed a peer that was connected already. */
  onReuse (connection: Connection): void {
    const attempt = attemptOfConnection(connection)

    // Each connection is handled once, since a program may dial before every request.
    if (!this.#reused.has(connection) && isPostQuantum(attempt, this.#init.rule)) {
      this.#reused.add(connection)
      this.#init.rule.marks.add(connection.remotePeer, { mark: markOf(connection, attempt.protocol, true), isBest: false })

      if (attempt.fingerprint != null) {
        this.#init.rule.pins?.onReuse(connection, attempt.fingerprint)
      }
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

  #pin (connection: Connection, fingerprint: string): void {
    const { dryRun, rule: { marks, pins } } = this.#init

    if (pins?.isConfigured(connection.remotePeer) === false) {
      marks.warnIfForgetful()
    }

    if (dryRun) {
      pins?.addAfterLookUp(connection, fingerprint)
    } else {
      pins?.add(connection, fingerprint)
    }
  }

  #refuse (attempt: Attempt, objection: Objection): Error {
    const { cause } = objection

    if (attempt.direction === 'outbound' && attempt.peerId != null) {
      this.#init.keepAlive.onRefusedDial(attempt.peerId)
    }

    if (attempt.direction === 'inbound' && isPostQuantum(attempt, this.#init.rule)) {
      this.#refusedHosts.add(attempt)
    }

    return new PostQuantumRequiredError(this.#report(attempt, objection), cause == null ? undefined : { cause })
  }

  async #rehearse (attempt: Attempt): Promise<void> {
    await withDeadline(timeLeft(attempt, this.#init.components as TimeLimits), async signal => {
      const objection = await decide(attempt, this.#init.rule, signal)

      if (objection != null && !this.#isDueToStop(objection)) {
        this.#report(attempt, objection)
      }
    }).catch(() => {})
  }

  /** A stop aborts the reads of the datastore, and the program may then close it. That is no refusal, and no failure of the store. */
  #isDueToStop (objection: Objection): boolean {
    return this.hasStopped && 'cause' in objection
  }

  #isProbe ({ peerId, direction }: Attempt): boolean {
    return direction === 'inbound' && this.#init.probes.some(probe => probe.equals(peerId))
  }

  #mayBeProbe (attempt: Attempt): boolean {
    return attempt.peerId == null ? this.#init.probes.length > 0 : this.#isProbe(attempt)
  }

  /** Returns the message that it logs. */
  #report (attempt: Attempt, { reason, text, pinned }: Objection): string {
    const { peerId, protocol, direction, remoteAddr, keyExchange, fingerprint } = attempt
    const enforced = !this.#init.dryRun
    const party = `${peerId == null ? '' : ` with ${peerId}`}${remoteAddr == null ? '' : ` (${direction}, ${remoteAddr})`}`
    // The key exchange is named only where it is the cause. A refusal by a pin may be for a TLS that never ran.
    const isByPin = reason === 'pin-mismatch' || reason === 'not-pinned'
    const seen = !isByPin && (keyExchange == null || (protocol === TLS_PROTOCOL && !keyExchange.postQuantum)) ? ` (its key exchange is ${keyExchange?.name ?? 'unverified'})` : ''
    const message = `${enforced ? 'refused' : 'would have refused'} ${protocol}${party}: ${text}${seen}`
    const detail: Refusal = { ...peerId == null ? {} : { peerId }, protocol, direction, remoteAddr, reason, enforced }

    if (this.#isProbe(attempt)) {
      detail.probe = true
    }

    if (pinned != null) {
      detail.pinned = [...pinned]
    }

    if (fingerprint != null) {
      detail.fingerprint = fingerprint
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
