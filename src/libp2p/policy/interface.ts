import type {
  AbortOptions, ComponentLogger, Connection, Libp2pEvents, Metrics, PeerId, TypedEventTarget, Upgrader
} from '@libp2p/interface'

/** A connection that is being set up. */
export interface ConnectionAttempt {
  /** What `connection.encryption` would be: the encrypter's id, or `native`. */
  protocol: string

  /** What `connection.direction` would be. */
  direction: Connection['direction']

  /** The address that the transport gave. It may lack the peer's id. */
  remoteAddr: Connection['remoteAddr']
}

/** What a `require` function is told of a connection that is classical or unverified. */
export interface RequireContext extends ConnectionAttempt {
  /** Whether the peer is marked as having connected post-quantum. */
  known: boolean
}

/** The options of `postQuantumPolicy`. */
export interface PostQuantumPolicyInit {
  /**
   * Whose connections must be post-quantum. Whatever it says, a pinned peer must prove its key.
   *
   * - `always`: everyone's.
   * - `known-peers`: those of a peer that has connected post-quantum before.
   * - `pinned`: everyone's, and only the peers in `pins` are admitted.
   * - A function: those for which it doesn't return `false`. If it throws, the connection is refused.
   * A dial asks it ahead about the fallback, so a call doesn't mean that a connection is classical.
   */
  require: 'always' | 'known-peers' | 'pinned' | ((peerId: PeerId, context: RequireContext) => boolean | Promise<boolean>)

  /**
   * The fingerprint of the ML-DSA key that each of these peers must prove, or a list of which it must prove one.
   * It needs the encrypter's `identity` option. Other peers are pinned to the first key that they prove.
   *
   * @default none
   */
  pins?: Readonly<Record<string, string | readonly string[]>> | ReadonlyMap<PeerId | string, string | readonly string[]>

  /**
   * Refuses nothing, and reports each connection that would have been refused.
   *
   * @default false
   */
  dryRun?: boolean

  /**
   * Values of `connection.encryption` whose unverified connections are admitted and marked as if they were
   * post-quantum. That is a guess: `native` includes WebRTC on Node, which is classical. It never
   * overrules a key exchange that was seen, so it has no effect on Noise or TLS.
   *
   * @default []
   */
  postQuantumProtocols?: readonly string[]

  /**
   * The most peers that are marked, of which half may be on TLS. At the limit, a peer that this node dials takes
   * the place of one that only dialed in, and the host with the most marks gives way to other hosts.
   *
   * @default 100_000
   */
  maxKnownPeers?: number

  /**
   * Peers that may roll back. They count as unmarked and unpinned for as long as they are listed.
   *
   * @default []
   */
  rollbacks?: ReadonlyArray<PeerId | string>

  /**
   * The ids that `noise-hfs probe --identity` dials with. They are refused like anyone else, but
   * the event says that it was a probe, and the counters leave it out.
   *
   * @default []
   */
  probes?: ReadonlyArray<PeerId | string>

  /**
   * Takes this package's warnings about the node, its encrypters' too.
   *
   * @default they go to stderr, or to the browser's console
   */
  onWarning?(message: string): void
}

/** What the policy needs of a `Datastore`, from any version of interface-datastore. */
export interface MarkDatastore {
  /** Lists the keys under a prefix. */
  queryKeys(query: Record<'prefix', string>, options?: AbortOptions): Iterable<object> | AsyncIterable<object>

  /** Whether a `Key` has a value. */
  has(key: object, options?: AbortOptions): boolean | Promise<boolean>

  /** Gives the value of a `Key`. */
  get(key: object, options?: AbortOptions): Uint8Array | Promise<Uint8Array>

  /** Gathers changes that are written together. */
  batch(): {
    /** Sets the value of a `Key`. */
    put(key: object, value: Uint8Array): void

    /** Removes a `Key`. */
    delete(key: object): void

    /** Writes the changes. */
    commit(): unknown
  }
}

/** What the policy takes from its node. */
export interface PostQuantumPolicyComponents {
  /** The policy stands between it and the encrypters. */
  upgrader: Upgrader

  /** Holds the marks. */
  datastore: MarkDatastore

  /** Tells of new connections. */
  events: TypedEventTarget<Libp2pEvents>

  /** The policy logs as `libp2p:noise-hfs:policy`. */
  logger: ComponentLogger

  /** Where the counters go. */
  metrics?: Metrics
}

/**
 * Why a connection was refused.
 *
 * - `always-required`: `require` is `always`.
 * - `known-peer`: `require` is `known-peers`, and the peer is marked.
 * - `required-of-peer`: the `require` function didn't return `false`.
 * - `pin-mismatch`: the peer is pinned, and proved another ML-DSA key or none.
 * - `not-pinned`: `require` is `pinned`, and the peer is not in `pins`.
 * - `undecided`: the function threw, or the connection's time ran out first.
 * - `marks-unreadable`: the datastore could not say whether the peer is marked, or which key is pinned.
 */
export type RefusalReason = 'always-required' | 'known-peer' | 'required-of-peer' | 'pin-mismatch' | 'not-pinned' | 'undecided' | 'marks-unreadable'

/** A connection that the policy refused, or would have. */
export interface Refusal extends ConnectionAttempt {
  /** Absent only if no handshake has run and the address names no peer. */
  peerId?: PeerId

  /** It also labels the refusal in the metrics. */
  reason: RefusalReason

  /** `false` in a dry run. */
  enforced: boolean

  /** Set if the dialer is one of the option `probes`. */
  probe?: true

  /** For `pin-mismatch`, the fingerprints of which the peer had to prove one. */
  pinned?: string[]

  /** The fingerprint of the ML-DSA key that the peer proved, if it proved one. */
  fingerprint?: string
}

/** A handshake whose signed lists showed that someone altered the choice of protocol. */
export interface Downgrade extends ConnectionAttempt {
  /** The peer that signed the other list. */
  peerId: PeerId

  /** `false` if `transcriptBinding.mode` is `warn`. */
  enforced: boolean
}

/** The events of the running policy. */
export interface PostQuantumPolicyEvents {
  /** Once for each connection that was refused, or would have been. */
  refusal: CustomEvent<Refusal>

  /** One of the node's encrypters detected a downgrade. */
  downgrade: CustomEvent<Downgrade>
}

/** A peer with a classical or unverified connection that is still open, or that was its latest. */
export interface ClassicalPeer {
  /** The peer. */
  peerId: PeerId

  /** That connection's `encryption`. */
  protocol: string

  /** That connection's address. */
  remoteAddr: Connection['remoteAddr']

  /** When it closed, or now if it is open, in milliseconds since 1970. */
  lastSeen: number
}

/** Where a node stands. `JSON.stringify` turns it into a record, with ids and addresses as strings. */
export interface PostQuantumReport {
  /** The number of open connections for each `connection.encryption` that has any. */
  connections: Record<string, number>

  /** What the node's streams have sent and received since it was created, by the key exchange of their connection. */
  bytes: Record<'postQuantum' | 'classical' | 'unverified', number>

  /** Those that are connected, and the last 4,096 that left. */
  classicalPeers: ClassicalPeer[]

  /** Every warning that this package has given about the node. */
  warnings: string[]
}

/** The running policy, in `node.services`. */
export interface PostQuantumPolicy extends TypedEventTarget<PostQuantumPolicyEvents> {
  /** Says what is protected now, and which peers are not. */
  report(): Promise<PostQuantumReport>

  /** The peers that are marked as post-quantum, or have a stored pin. */
  listKnownPeers(options?: AbortOptions): Promise<PeerId[]>

  /** Removes a peer's mark and its stored pin, so that its next connection counts as a first meeting. */
  clearKnownPeer(peerId: PeerId | string, options?: AbortOptions): Promise<void>

  /** Removes every mark and every stored pin. */
  clearKnownPeers(options?: AbortOptions): Promise<void>

  /** Removes a peer's mark and its stored pin, and leaves it without them until `endRollback`, through restarts too. */
  allowRollback(peerId: PeerId | string, options?: AbortOptions): Promise<void>

  /** Lets the peer's next post-quantum connection mark and pin it again. */
  endRollback(peerId: PeerId | string, options?: AbortOptions): Promise<void>

  /** The peers between `allowRollback` and `endRollback`, and those of the option `rollbacks`. */
  listRollbacks(options?: AbortOptions): Promise<PeerId[]>
}
