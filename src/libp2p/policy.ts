import { raceSignal } from 'race-signal'
import { InvalidConfigError, InvalidUsageError, reasonOf } from '../noise/errors.ts'
import { PostQuantumRequiredError } from './errors.ts'
import { countersOf } from './metrics.ts'
import { describeEncrypters } from './node-encrypters.ts'
import { PeerMarks } from './peer-marks.ts'
import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL } from './protocols.ts'
import { guardUpgrader } from './upgrader-hook.ts'
import type { Counters } from './metrics.ts'
import type { AbortOptions, ComponentLogger, Connection, Libp2pEvents, Logger, Metrics, PeerId, Startable, TypedEventTarget, Upgrader } from '@libp2p/interface'
import type { Datastore } from 'interface-datastore'

/** The options of `postQuantumPolicy`. */
export interface PostQuantumPolicyInit {
  /**
   * Whose connections must be post-quantum.
   *
   * - `always`: everyone's.
   * - `known-peers`: those of a peer that has connected post-quantum before.
   * - A function: those of any peer for which it doesn't return `false`. If it throws, the connection is refused.
   */
  require: 'always' | 'known-peers' | ((peerId: PeerId) => boolean | Promise<boolean>)

  /**
   * More values of `connection.encryption` that count as post-quantum, such as
   * `/tls/1.0.0` or `native`. This package's post-quantum encrypters always count.
   *
   * @default []
   */
  postQuantumProtocols?: readonly string[]

  /**
   * The most peers that `known-peers` marks. Past it, new peers go unmarked and old marks stay.
   *
   * @default 100_000
   */
  maxKnownPeers?: number
}

/** What the policy takes from its node. */
export interface PostQuantumPolicyComponents {
  /** The policy stands between it and the encrypters. */
  upgrader: Upgrader

  /** Holds the marks of `known-peers`. */
  datastore: Datastore

  /** Tells of new connections. */
  events: TypedEventTarget<Libp2pEvents>

  /** The policy logs as `libp2p:noise-hfs:policy`. */
  logger: ComponentLogger

  /** Where the counters go. */
  metrics?: Metrics
}

/** The running policy, in `node.services`. */
export interface PostQuantumPolicy {
  /** The peers that are marked as post-quantum. */
  listKnownPeers(options?: AbortOptions): Promise<PeerId[]>

  /** Removes a peer's mark, so that it may connect classically until it next connects post-quantum. */
  clearKnownPeer(peerId: PeerId, options?: AbortOptions): Promise<void>

  /** Removes every mark. */
  clearKnownPeers(options?: AbortOptions): Promise<void>
}

/**
 * A libp2p service that refuses connections which aren't post-quantum, before
 * any stream can run. It needs no help from the peer.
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
  checkInit(init)

  return components => new Policy(components, init)
}

class Policy implements PostQuantumPolicy, Startable {
  readonly [Symbol.toStringTag] = 'libp2p-noise-hfs/policy'

  readonly #components: PostQuantumPolicyComponents
  readonly #require: PostQuantumPolicyInit['require']
  readonly #postQuantum: Set<string>
  readonly #marks: PeerMarks
  readonly #log: Logger
  readonly #counters: Counters | undefined
  #attached = false

  constructor (components: PostQuantumPolicyComponents, init: PostQuantumPolicyInit) {
    this.#components = components
    this.#require = init.require
    this.#postQuantum = new Set([HYBRID_PROTOCOL, IDENTITY_BOUND_PROTOCOL, ...init.postQuantumProtocols ?? []])
    this.#marks = new PeerMarks(components.datastore, init.maxKnownPeers ?? 100_000)
    this.#log = components.logger.forComponent('libp2p:noise-hfs:policy')
    this.#counters = countersOf(components.metrics)
  }

  /** It stays attached through a stop, so that a restart has no gap. */
  beforeStart (): void {
    if (this.#attached) {
      return
    }

    const { upgrader, events } = this.#components

    guardUpgrader(upgrader, async (protocol, peer, options) => this.#admit(protocol, peer, options))
    this.#attached = true

    for (const { protocol, own } of describeEncrypters(upgrader.getConnectionEncrypters())) {
      if (own?.postQuantum === true) {
        this.#postQuantum.add(protocol)
      }
    }

    // Only now has a peer passed the gaters, so one that they deny uses up no mark.
    if (this.#require === 'known-peers') {
      events.addEventListener('connection:open', event => { this.#mark(event.detail) })
    }
  }

  start (): void {}

  async stop (): Promise<void> {
    await this.#marks.flush()
  }

  async listKnownPeers (options?: AbortOptions): Promise<PeerId[]> {
    return this.#marks.list(options)
  }

  async clearKnownPeer (peerId: PeerId, options?: AbortOptions): Promise<void> {
    if (typeof peerId?.toCID !== 'function') {
      throw new InvalidUsageError('clearKnownPeer takes a PeerId')
    }

    await this.#marks.delete(peerId, options)
  }

  async clearKnownPeers (options?: AbortOptions): Promise<void> {
    await this.#marks.delete(undefined, options)
  }

  async #admit (protocol: string, peer: PeerId | undefined, options: AbortOptions): Promise<void> {
    if (this.#postQuantum.has(protocol)) {
      return
    }

    let reason
    let cause

    try {
      reason = await raceSignal(this.#whyRequired(peer, options), options.signal)
    } catch (err) {
      cause = err
      reason = `it could not be decided whether this peer needs one (${reasonOf(err)})`
    }

    if (reason != null) {
      const err = new PostQuantumRequiredError(`refused ${protocol}${peer == null ? '' : ` with ${peer}`}: it is not a post-quantum connection, and ${reason}`, cause == null ? undefined : { cause })

      this.#counters?.policyRefusals.increment()
      this.#log.error('%s', err.message)

      throw err
    }
  }

  async #whyRequired (peer: PeerId | undefined, options: AbortOptions): Promise<string | undefined> {
    const require = this.#require

    if (require === 'always') {
      return 'the policy always requires one'
    }

    if (peer == null) {
      return undefined
    }

    if (require === 'known-peers') {
      return await this.#marks.has(peer, options) ? 'this peer has connected post-quantum before' : undefined
    }

    return await require(peer) === false ? undefined : 'the policy requires one of this peer'
  }

  #mark ({ remotePeer, encryption }: Connection): void {
    if (encryption != null && this.#postQuantum.has(encryption)) {
      this.#marks.add(remotePeer, encryption).catch(err => {
        this.#counters?.policyUnsavedMarks.increment()
        this.#log.error('could not store the mark of %p - %e', remotePeer, err)
      })
    }
  }
}

function checkInit (init: PostQuantumPolicyInit): void {
  const { require, postQuantumProtocols = [], maxKnownPeers = 1 } = init ?? {}

  if (require !== 'always' && require !== 'known-peers' && typeof require !== 'function') {
    throw new InvalidConfigError('postQuantumPolicy needs require: "always", "known-peers" or a function of the peer id')
  }

  if (!Array.isArray(postQuantumProtocols) || postQuantumProtocols.some(id => typeof id !== 'string' || id === CLASSICAL_PROTOCOL)) {
    throw new InvalidConfigError(`postQuantumProtocols must be an array of protocol ids, and ${CLASSICAL_PROTOCOL} is never post-quantum`)
  }

  if (!Number.isSafeInteger(maxKnownPeers) || maxKnownPeers < 1) {
    throw new InvalidConfigError('maxKnownPeers must be a whole number above 0')
  }
}
