import { TypedEventEmitter, isPeerId } from '@libp2p/interface'
import { InvalidConfigError, InvalidUsageError, refuseIf } from '../../errors.ts'
import { NodeSecurity } from '../node-security.ts'
import { checkLibp2pVersion } from '../options/set-up.ts'
import { attach } from '../upgrader/attach.ts'
import { guardEncrypters } from '../upgrader/guard.ts'
import { isPostQuantum } from './decision.ts'
import { dialPlanner } from './dial-planner.ts'
import { refuseDoomedDials } from './doomed-dials.ts'
import { Enforcer } from './enforcer.ts'
import { KeepAlive } from './keep-alive.ts'
import { PeerMarks } from './marks/peer-marks.ts'
import { registerPolicyMetrics } from './metrics.ts'
import { checkOptions, parsePolicyInit } from './options.ts'
import { watchReuse } from './own-dials.ts'
import { toPeerId } from './peer-ids.ts'
import type { Rule } from './decision.ts'
import type {
  PostQuantumPolicy, PostQuantumPolicyComponents, PostQuantumPolicyEvents, PostQuantumPolicyInit, PostQuantumReport
} from './interface.ts'
import type { PolicyConfig } from './options.ts'
import type { ConnectionOpener } from './own-dials.ts'
import type { AbortOptions, PeerId, Startable } from '@libp2p/interface'

/**
 * A libp2p service that refuses connections which aren't post-quantum, before any
 * stream can run, and reports where the node stands. It needs no help from the peer.
 *
 * @example
 *
 * ```ts
 * import { createLibp2p } from 'libp2p'
 * import { noise, noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
 *
 * const node = await createLibp2p({
 *   connectionEncrypters: [noiseHFS(), noise()],
 *   services: { postQuantum: postQuantumPolicy({ require: 'known-peers' }) }
 * })
 * ```
 */
export function postQuantumPolicy (init: PostQuantumPolicyInit): (components: PostQuantumPolicyComponents) => PostQuantumPolicy {
  const config = parsePolicyInit(init)

  return components => new Policy(components, config)
}

class Policy extends TypedEventEmitter<PostQuantumPolicyEvents> implements PostQuantumPolicy, Startable {
  readonly [Symbol.toStringTag] = 'libp2p-noise-hfs/policy'

  readonly #components: PostQuantumPolicyComponents
  readonly #config: PolicyConfig
  readonly #node: NodeSecurity
  readonly #marks: PeerMarks
  readonly #keepAlive: KeepAlive
  readonly #rule: Rule
  readonly #enforcer: Enforcer

  constructor (components: PostQuantumPolicyComponents, config: PolicyConfig) {
    super()

    const { require, dryRun, postQuantumProtocols, maxKnownPeers, pins = new Map(), rollbacks, probes, onWarning, warnings } = config
    const node = NodeSecurity.of(components)
    const log = components.logger.forComponent('libp2p:noise-hfs:policy')
    const metrics = registerPolicyMetrics(components.metrics)

    function onUnsaved (marks: number, reason: string): void {
      metrics?.unsavedMarks.increment(marks)
      log.error('could not store marks: %s', reason)
    }

    const seesProofs = (): boolean => node.identity != null
    const marks = new PeerMarks({ datastore: components.datastore, limit: maxKnownPeers, pins, rollbacks, seesProofs, warn: node.warnings.add, onUnsaved })

    this.#components = components
    this.#config = config
    this.#node = node
    this.#marks = marks
    // A service that libp2p has yet to construct may give the node its identity.
    this.#rule = { require, postQuantumProtocols, marks, get pins () { return seesProofs() ? marks.pins : undefined } }
    this.#keepAlive = new KeepAlive(components, log)
    this.#enforcer = new Enforcer({ rule: this.#rule, dryRun, probes, keepAlive: this.#keepAlive, events: this, log, metrics, components })

    node.warnings.redirect(onWarning)
    warnings.forEach(message => { node.warnings.add(message) })
  }

  /** Attaches the policy to libp2p. A stop doesn't detach it, so no connection goes unjudged during a restart. */
  beforeStart (): void {
    const { upgrader, connectionManager } = this.#components as PostQuantumPolicyComponents & { connectionManager?: ConnectionOpener }
    const { policies, warnings } = this.#node

    this.#enforcer.hasStopped = false

    if (policies.includes(this.#enforcer)) {
      return
    }

    checkLibp2pVersion(this.#components)
    refuseIf(
      this.#config.pins != null && this.#rule.pins == null,
      'pins needs a node that checks ML-DSA proofs: give it noiseHFS({ identity: mlDsaIdentity() }), from libp2p-noise-hfs/identity'
    )

    if (this.#config.rollbacks.length > 0 && !this.#config.dryRun) {
      this.#warnIfRollbackInVain('rollbacks')
    }

    try {
      attach(this.#node, this.#components)
    } catch (cause) {
      throw new InvalidConfigError('postQuantumPolicy could not attach to this libp2p\'s upgrader, so the node would run unprotected', { cause })
    }

    policies.push(this.#enforcer)
    this.#node.dialPlanner = dialPlanner
    refuseDoomedDials(this.#node, this.#components)

    // A program that builds the policy's components by hand may leave this one out.
    if (connectionManager != null) {
      watchReuse(connectionManager, connection => { this.#enforcer.onReuse(connection) })
    }

    if (!this.#node.encrypters(upgrader).some(({ protocol, atBest }) => isPostQuantum({ protocol, keyExchange: atBest }, this.#rule))) {
      warnings.add(
        'this node has postQuantumPolicy() but no post-quantum encrypter, so the policy can only refuse: ' +
        'add noiseHFS() to connectionEncrypters'
      )
    }
  }

  async start (): Promise<void> {
    // Another service may have changed the list in its `beforeStart`. Nothing listens yet.
    guardEncrypters(this.#node, this.#components.upgrader)

    if (this.#rule.require === 'known-peers') {
      this.#marks.warnIfForgetful()
    }

    await this.#marks.start()
  }

  beforeStop (): void {
    this.#enforcer.hasStopped = true
  }

  async stop (): Promise<void> {
    await this.#marks.stop()
  }

  async report (): Promise<PostQuantumReport> {
    const { connections, bytes, warnings } = this.#node
    const { 'post-quantum': postQuantum, classical, unverified } = bytes.publish()
    const counts: Record<string, number> = {}

    for (const { encryption } of connections.open) {
      counts[String(encryption)] = (counts[String(encryption)] ?? 0) + 1
    }

    return {
      connections: counts,
      bytes: { postQuantum, classical, unverified },
      classicalPeers: this.#enforcer.classicalPeers.list(),
      warnings: warnings.list()
    }
  }

  async listKnownPeers (options?: AbortOptions): Promise<PeerId[]> {
    return this.#marks.list(this.#signalOf(options))
  }

  async clearKnownPeer (peerId: PeerId | string, options?: AbortOptions): Promise<void> {
    const peer = toPeerId('clearKnownPeer', peerId)

    await this.#marks.delete(peer, this.#signalOf(options)).finally(() => { this.#keepAlive.redial(peer) })
    this.#warnIfConfigured('clearKnownPeer', peer)
  }

  async clearKnownPeers (options?: AbortOptions): Promise<void> {
    // This name is one letter away from `clearKnownPeer(peerId)`, and that slip would unmark everyone.
    if (typeof options === 'string' || isPeerId(options) || Array.isArray(options) || 'peerId' in Object(options)) {
      throw new InvalidUsageError('clearKnownPeers removes every mark, and takes no peer: call clearKnownPeer for each')
    }

    await this.#marks.clear(this.#signalOf(options)).finally(() => { this.#keepAlive.redial() })
  }

  async allowRollback (peerId: PeerId | string, options?: AbortOptions): Promise<void> {
    const peer = toPeerId('allowRollback', peerId)

    await this.#marks.allowRollback(peer, this.#signalOf(options)).finally(() => { this.#keepAlive.redial(peer) })
    this.#warnIfConfigured('allowRollback', peer)
    this.#warnIfRollbackInVain('allowRollback')
  }

  async endRollback (peerId: PeerId | string, options?: AbortOptions): Promise<void> {
    await this.#marks.endRollback(toPeerId('endRollback', peerId), this.#signalOf(options))
  }

  async listRollbacks (options?: AbortOptions): Promise<PeerId[]> {
    return this.#marks.listRollbacks(this.#signalOf(options))
  }

  /** Under "always" a rollback has no use, unless the node checks pins: there it frees the peer from its pin. */
  #warnIfRollbackInVain (name: string): void {
    if (this.#rule.require === 'always' && this.#rule.pins == null) {
      this.#node.warnings.add(`${name} only keeps a peer unmarked, and require: "always" refuses it all the same: exempt it with a function`)
    }
  }

  #warnIfConfigured (method: string, peer: PeerId): void {
    if (this.#marks.pins.isConfigured(peer)) {
      this.#node.warnings.add(`${method} removes only what is stored, so ${peer} must still prove its key: remove it from the option pins`)
    }
  }

  #signalOf (options: AbortOptions | undefined): AbortSignal | undefined {
    checkOptions('policyCall', options, this.#node.warnings.add)

    return options?.signal
  }
}
