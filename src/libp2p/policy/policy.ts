import { TypedEventEmitter, isPeerId } from '@libp2p/interface'
import { peerIdFromString } from '@libp2p/peer-id'
import { InvalidUsageError } from '../../errors.ts'
import { checkOptions } from '../options/known-options.ts'
import { printable } from '../../options/warn.ts'
import { registerPolicyMetrics } from '../metrics.ts'
import { contextOf } from '../node-context.ts'
import { checkLibp2pVersion } from '../options/set-up.ts'
import { HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL } from '../protocols.ts'
import { guardUpgrader } from '../upgrader/guard.ts'
import { describeEncrypters } from '../upgrader/node-encrypters.ts'
import { ClassicalPeers } from './classical-peers.ts'
import { checkPolicyInit } from './options.ts'
import { PeerMarks } from './peer-marks.ts'
import { PolicyGate } from './policy-gate.ts'
import type {
  PostQuantumPolicy, PostQuantumPolicyComponents, PostQuantumPolicyEvents, PostQuantumPolicyInit, PostQuantumReport,
  Refusal, RefusalReason
} from './interface.ts'
import type { PolicyMetrics } from '../metrics.ts'
import type { NodeContext } from '../node-context.ts'
import type { AbortOptions, Connection, Logger, PeerId, Startable } from '@libp2p/interface'

// A series that first appears at 1 shows no increase, so each starts at 0.
const NO_REFUSALS: Record<RefusalReason, 0> = { 'always-required': 0, 'known-peer': 0, 'required-of-peer': 0, undecided: 0, 'marks-unreadable': 0 }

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
  readonly #context: NodeContext
  readonly #log: Logger
  readonly #metrics: PolicyMetrics | undefined
  readonly #always: boolean
  readonly #postQuantum: Set<string>
  readonly #marks: PeerMarks
  readonly #gate: PolicyGate
  readonly #classicalPeers = new ClassicalPeers()
  #attached = false

  constructor (components: PostQuantumPolicyComponents, init: PostQuantumPolicyInit, warnings: string[]) {
    super()

    const { require, dryRun, postQuantumProtocols = [], maxKnownPeers = 100_000, onWarning } = init
    const context = contextOf(components)

    this.#components = components
    this.#context = context
    this.#log = components.logger.forComponent('libp2p:noise-hfs:policy')
    this.#metrics = registerPolicyMetrics(components.metrics)
    this.#always = require === 'always'
    this.#postQuantum = new Set([HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL, ...postQuantumProtocols])
    this.#marks = new PeerMarks({ datastore: components.datastore, limit: maxKnownPeers, warn: context.warnings.add, onUnsaved: this.#onUnsaved })
    this.#gate = new PolicyGate({ require, dryRun, postQuantum: this.#postQuantum, marks: this.#marks, onRefusal: this.#onRefusal })

    context.warnings.redirect(onWarning)
    warnings.forEach(message => { context.warnings.add(message) })
    postQuantumProtocols.forEach(protocol => context.declaredPostQuantum.add(protocol))
  }

  /** It stays attached through a stop, so that a restart has no gap. */
  beforeStart (): void {
    if (this.#attached) {
      return
    }

    const { upgrader } = this.#components
    const { warnings, connections, downgradeListeners } = this.#context

    checkLibp2pVersion(this.#components)
    guardUpgrader(upgrader, this.#gate)
    this.#attached = true

    const encrypters = describeEncrypters(upgrader.getConnectionEncrypters())
    encrypters.filter(({ own }) => own?.postQuantum).forEach(({ protocol }) => this.#postQuantum.add(protocol))

    if (!encrypters.some(({ protocol }) => this.#postQuantum.has(protocol))) {
      warnings.add(
        'this node has postQuantumPolicy() but no post-quantum encrypter, so the policy can only refuse: ' +
        'add noiseHFS() to connectionEncrypters'
      )
    }

    this.#metrics?.refusals.increment(NO_REFUSALS)
    this.#metrics?.dryRunRefusals.increment(NO_REFUSALS)
    downgradeListeners.push(detail => this.safeDispatchEvent('downgrade', { detail }))
    connections.watchers.push({ onOpen: this.#onOpen, onClose: this.#onClose })
  }

  async start (): Promise<void> {
    await this.#marks.start()
  }

  async stop (): Promise<void> {
    await this.#marks.stop()
  }

  async report (): Promise<PostQuantumReport> {
    const { connections, warnings } = this.#context
    const counts: Record<string, number> = {}

    for (const { encryption } of connections.open) {
      counts[String(encryption)] = (counts[String(encryption)] ?? 0) + 1
    }

    return { connections: counts, classicalPeers: this.#classicalPeers.list(), warnings: warnings.list() }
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

    if (this.#always) {
      this.#context.warnings.add('allowRollback only keeps a peer unmarked, and require: "always" refuses it all the same: exempt it with a function')
    }
  }

  async endRollback (peerId: PeerId | string, options?: AbortOptions): Promise<void> {
    await this.#marks.endRollback(toPeerId('endRollback', peerId), this.#signalOf(options))
  }

  async listRollbacks (options?: AbortOptions): Promise<PeerId[]> {
    return this.#marks.listRollbacks(this.#signalOf(options))
  }

  #signalOf (options: AbortOptions | undefined): AbortSignal | undefined {
    checkOptions('policyCall', options, this.#context.warnings.add)

    return options?.signal
  }

  /** Only now has a peer passed the gaters, so one that they deny uses up no mark. */
  readonly #onOpen = (connection: Connection): void => {
    const protocol = String(connection.encryption)

    if (this.#postQuantum.has(protocol)) {
      this.#marks.add(connection.remotePeer, protocol)
    }

    this.#classicalPeers.onOpen(connection, this.#postQuantum.has(protocol))
    this.#metrics?.classicalPeers.update(this.#classicalPeers.size)
  }

  readonly #onClose = (connection: Connection): void => {
    this.#classicalPeers.onClose(connection)
    this.#metrics?.classicalPeers.update(this.#classicalPeers.size)
  }

  readonly #onRefusal = (refusal: Refusal, message: string): void => {
    if (refusal.enforced) {
      this.#context.counters?.policyRefusals.increment()
    }

    this.#metrics?.[refusal.enforced ? 'refusals' : 'dryRunRefusals'].increment({ [refusal.reason]: 1 })
    this.#log.error('%s', message)
    this.safeDispatchEvent('refusal', { detail: refusal })
  }

  readonly #onUnsaved = (marks: number, reason: string): void => {
    this.#context.counters?.policyUnsavedMarks.increment(marks)
    this.#log.error('could not store marks: %s', reason)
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
