import { TypedEventEmitter, isPeerId } from '@libp2p/interface'
import { peerIdFromString } from '@libp2p/peer-id'
import { InvalidConfigError, InvalidUsageError } from '../../errors.ts'
import { printable } from '../../options/warn.ts'
import { NodeSecurity } from '../node-security.ts'
import { checkOptions } from '../options/known-options.ts'
import { checkLibp2pVersion } from '../options/set-up.ts'
import { attach } from '../upgrader/attach.ts'
import { guardEncrypters } from '../upgrader/guard.ts'
import { isPostQuantum } from './decision.ts'
import { dialPlanner } from './dial-planner.ts'
import { refuseDoomedDials } from './doomed-dials.ts'
import { Enforcer } from './enforcer.ts'
import { checkPolicyInit } from './options.ts'
import { PeerMarks } from './peer-marks.ts'
import type { Rule } from './decision.ts'
import type {
  PostQuantumPolicy, PostQuantumPolicyComponents, PostQuantumPolicyEvents, PostQuantumPolicyInit, PostQuantumReport
} from './interface.ts'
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
  const warnings = checkPolicyInit(init)

  return components => new Policy(components, init, warnings)
}

class Policy extends TypedEventEmitter<PostQuantumPolicyEvents> implements PostQuantumPolicy, Startable {
  readonly [Symbol.toStringTag] = 'libp2p-noise-hfs/policy'

  readonly #components: PostQuantumPolicyComponents
  readonly #node: NodeSecurity
  readonly #marks: PeerMarks
  readonly #rule: Rule
  readonly #enforcer: Enforcer

  constructor (components: PostQuantumPolicyComponents, init: PostQuantumPolicyInit, warnings: string[]) {
    super()

    const { require, dryRun = false, postQuantumProtocols = [], maxKnownPeers = 100_000, onWarning } = init
    const node = NodeSecurity.of(components)
    const log = components.logger.forComponent('libp2p:noise-hfs:policy')

    function onUnsaved (marks: number, reason: string): void {
      node.counters?.policyUnsavedMarks.increment(marks)
      log.error('could not store marks: %s', reason)
    }

    this.#components = components
    this.#node = node
    this.#marks = new PeerMarks({ datastore: components.datastore, limit: maxKnownPeers, warn: node.warnings.add, onUnsaved })
    this.#rule = { require, postQuantumProtocols: [...postQuantumProtocols], marks: this.#marks }
    this.#enforcer = new Enforcer({ rule: this.#rule, dryRun, events: this, log, metrics: components.metrics, upgrader: components.upgrader })

    node.warnings.redirect(onWarning)
    warnings.forEach(message => { node.warnings.add(message) })
  }

  /** It stays attached through a stop, so that a restart has no gap. */
  beforeStart (): void {
    const { upgrader } = this.#components
    const { policies, warnings } = this.#node

    if (policies.includes(this.#enforcer)) {
      return
    }

    checkLibp2pVersion(this.#components)

    try {
      attach(this.#node, this.#components)
    } catch (cause) {
      throw new InvalidConfigError('postQuantumPolicy could not attach to this libp2p\'s upgrader, so the node would run unprotected', { cause })
    }

    policies.push(this.#enforcer)
    this.#node.dialPlanner = dialPlanner
    refuseDoomedDials(this.#node, this.#components)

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
    await this.#marks.start()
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
    await this.#marks.delete(toPeerId('clearKnownPeer', peerId), this.#signalOf(options))
  }

  async clearKnownPeers (options?: AbortOptions): Promise<void> {
    // One letter away from `clearKnownPeer(peerId)`, and that slip would unmark everyone.
    if (typeof options === 'string' || isPeerId(options) || Array.isArray(options) || 'peerId' in Object(options)) {
      throw new InvalidUsageError('clearKnownPeers removes every mark, and takes no peer: call clearKnownPeer for each')
    }

    await this.#marks.clear(this.#signalOf(options))
  }

  async allowRollback (peerId: PeerId | string, options?: AbortOptions): Promise<void> {
    await this.#marks.allowRollback(toPeerId('allowRollback', peerId), this.#signalOf(options))

    if (this.#rule.require === 'always') {
      this.#node.warnings.add('allowRollback only keeps a peer unmarked, and require: "always" refuses it all the same: exempt it with a function')
    }
  }

  async endRollback (peerId: PeerId | string, options?: AbortOptions): Promise<void> {
    await this.#marks.endRollback(toPeerId('endRollback', peerId), this.#signalOf(options))
  }

  async listRollbacks (options?: AbortOptions): Promise<PeerId[]> {
    return this.#marks.listRollbacks(this.#signalOf(options))
  }

  #signalOf (options: AbortOptions | undefined): AbortSignal | undefined {
    checkOptions('policyCall', options, this.#node.warnings.add)

    return options?.signal
  }
}

/** Takes an id as it is pasted from a log or a list. */
function toPeerId (method: string, peerId: PeerId | string): PeerId {
  if (typeof (peerId as PeerId)?.toCID === 'function') {
    return peerId as PeerId
  }

  try {
    return peerIdFromString((peerId as string).slice(0, 256).replace(/[\s"',]/g, '').replace(/^\/p2p\//, ''))
  } catch (cause) {
    const given = typeof peerId === 'string' ? `"${printable(peerId)}" is no peer's id` : `this is of type ${typeof peerId}`

    throw new InvalidUsageError(`${method} takes a PeerId or its string, and ${given}`, { cause })
  }
}
