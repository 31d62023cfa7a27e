import { AbortError } from '../errors.ts'
import { NATIVE } from './attempt.ts'
import { ByteCounts } from './byte-counts.ts'
import { STANDARD_KEY_EXCHANGES } from './key-exchange.ts'
import { countersOf, registerConnectionMetrics } from './metrics.ts'
import { OpenConnections } from './open-connections.ts'
import { checkNative } from './options/protections.ts'
import { TLS_PROTOCOL } from './protocols.ts'
import { tlsAtBest } from './upgrader/tls/runtime.ts'
import { Warnings } from './warnings.ts'
import type { Attempt, Opening } from './attempt.ts'
import type { KeyExchange } from './key-exchange.ts'
import type { Counters } from './metrics.ts'
import type { ConnectionWatcher } from './open-connections.ts'
import type { Config } from './options/config.ts'
import type { NodeIdentity } from './options/identity-option.ts'
import type { Protections } from './options/protections.ts'
import type { Redials } from './upgrader/tls/redials.ts'
import type { ComponentLogger, ConnectionEncrypter, Libp2pEvents, MessageStream, Metrics, PeerId, TypedEventTarget, Upgrader } from '@libp2p/interface'

export type EncrypterList = Partial<Pick<Upgrader, 'getConnectionEncrypters'>>

interface NodeComponents {
  logger: ComponentLogger
  events?: TypedEventTarget<Libp2pEvents>
  metrics?: Metrics
}

/** What one of our encrypters tells its node about itself. */
export interface OwnEncrypter {
  encrypter: ConnectionEncrypter
  keyExchange: KeyExchange
  config: Config

  /** Whether its `secureOutbound` is sure to continue the handshake that `open` has begun. An overridden one may not. */
  takesOpening(): boolean
  open(): Promise<Opening>
}

/** An entry of the node's list of encrypters. */
export interface NodeEncrypter {
  protocol: string

  /** What the program gave libp2p. */
  listed: ConnectionEncrypter

  /** Whether libp2p calls this node's guard in its place. */
  guarded: boolean

  /** Our encrypter with this id. It is `listed` itself, or the encrypter inside a program's wrapper. */
  own: OwnEncrypter | undefined

  /** The best key exchange that it can give, if that is known. TLS may give a weaker one, depending on the peer. */
  atBest: KeyExchange | undefined
}

/** What the node asks of a running policy. */
export interface NodePolicy extends ConnectionWatcher {
  /** Whether it refuses every connection that isn't post-quantum, with a stranger too. */
  readonly refusesAllClassical: boolean

  /** Whether the user has declared this encrypter post-quantum. That counts only while its key exchange is unseen. */
  vouchesFor(encrypter: NodeEncrypter): boolean

  /** Rejects to refuse. */
  admit(attempt: Attempt, signal: AbortSignal | undefined): Promise<void>

  /** Whether `admit` would refuse now. It reports nothing. */
  refuses(attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean>

  /** Whether `admit` is sure to refuse. It doesn't wait for an answer that needs I/O, and reports nothing. */
  wouldRefuse(attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean>

  /** Whether `admit` may refuse an inbound attempt once its handshake has named the peer. */
  mayRefuseDialer(attempt: Attempt): boolean

  /** Whether the peer has connected post-quantum before, or is pinned. */
  knows(attempt: Attempt): boolean

  /** The protocol on which a known peer was marked. */
  markedOn(peerId: PeerId): Promise<string>
  onDowngrade(attempt: Attempt, enforced: boolean): void
}

/** An outbound connection that is about to choose its encrypter. */
export interface Dial {
  node: NodeSecurity
  encrypters: NodeEncrypter[]
  attempt: Attempt
  stream: MessageStream
  signal: AbortSignal | undefined
}

/** Fits a dial to what the policies would refuse. */
export interface DialPlanner {
  /** Whether a native connection would be refused, so that only a tunnel can save it. */
  needsTunnel(node: NodeSecurity, attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean>

  /** The index of the last encrypter that the dial needs to propose. */
  lastAcceptable(dial: Dial): Promise<number>

  /** Whether the last proposal must go without message 1. */
  waitsForEcho(dial: Dial, last: number): boolean

  /** The error for a dial whose last proposal the peer did not take. */
  explainNoEcho(dial: Dial, noEcho: NoEcho): Promise<Error>
}

export interface NoEcho {
  /** What `lastAcceptable` gave. */
  last: number

  /** Whether the peer's refusal was seen. */
  declined: boolean

  /** What libp2p threw, and the words that go before its message. */
  err: Error
  context: string
}

/** The classical packages share an id with our `noise()`, and must not be taken for a wrapper around it. */
const STOCK_ENCRYPTERS = ['@libp2p/noise', '@chainsafe/libp2p-noise']

const nodes = new WeakMap<object, NodeSecurity>()

/** What a node's encrypters, its policies and the patches of its upgrader share. */
export class NodeSecurity {
  readonly warnings: Warnings
  readonly counters: Counters | undefined
  readonly connections: OpenConnections
  readonly bytes: ByteCounts
  readonly protections: Protections = { prologue: false, binding: false }

  /** A connection has to pass each of them. */
  readonly policies: NodePolicy[] = []

  /** The parts of libp2p that are patched already. There are two upgraders if a program gives an encrypter a facade of the real one. */
  readonly attached = new WeakSet<object>()

  /** Maps each guard's method to the encrypter behind it. A guard whose method a program has replaced is no longer found here. */
  readonly guards = new WeakMap<object, ConnectionEncrypter>()

  /** The ids of the encrypters as the program gave them, before they were put in dial order. */
  orderAsListed: string[] | undefined

  /** Set by the first encrypter that has the `identity` option. */
  identity: NodeIdentity | undefined

  /** Set with the first policy. Without one, a dial may need every encrypter. */
  dialPlanner: DialPlanner | undefined

  /** Set while a stopping node waits for its tunnels to end. Its listeners still run then, so `admit` refuses new connections. */
  isStopping = false

  /** These are set once libp2p is patched for them. */
  redials: Redials | undefined
  tunnels: { isRuledOut(attempt: Attempt): boolean } | undefined
  readonly #own = new Map<string, OwnEncrypter>()
  #tlsAtBest: KeyExchange | undefined

  static of (components: NodeComponents): NodeSecurity {
    // The event bus stands for the node even if a program copies some of the components into an object of its own.
    const key = components.events ?? components
    const node = nodes.get(key) ?? new NodeSecurity(components)

    nodes.set(key, node)

    return node
  }

  private constructor ({ logger, events, metrics }: NodeComponents) {
    // An encrypter that is used without a node has no events, and no connections to count.
    const connectionMetrics = events && registerConnectionMetrics(metrics)

    this.warnings = new Warnings(logger.forComponent('libp2p:noise-hfs'))
    this.counters = countersOf(metrics)
    this.connections = new OpenConnections(events, connectionMetrics, this.policies)
    this.bytes = new ByteCounts(connectionMetrics?.bytes)
  }

  /** An encrypter replaces an earlier one with the same id, as it does in libp2p. */
  add (own: OwnEncrypter): void {
    this.#own.set(own.encrypter.protocol, own)
  }

  /** The node's encrypters, in the order in which it dials. Ours are found by their ids, since a program may wrap them. */
  encrypters (upgrader: EncrypterList): NodeEncrypter[] {
    return [...upgrader.getConnectionEncrypters?.() ?? []].map(([protocol, entry]) => this.describe(protocol, entry))
  }

  describe (protocol: string, entry: ConnectionEncrypter): NodeEncrypter {
    const listed = this.guards.get(entry.secureOutbound) ?? entry
    const own = isStock(listed) ? undefined : this.#own.get(protocol)

    return { protocol, listed, guarded: listed !== entry, own, atBest: own?.keyExchange ?? this.#foreignAtBest(protocol) }
  }

  /** Whether libp2p runs `encrypter` for the node's connections. A service may also make one, for streams of its own. */
  runs (encrypter: ConnectionEncrypter, upgrader: EncrypterList): boolean {
    const entry = this.encrypters(upgrader).find(({ protocol }) => protocol === encrypter.protocol)

    if (entry == null || isStock(entry.listed)) {
      return false
    }

    // A wrapper may create its encrypter on first use. Without a guard we can't see that, so we assume that this is the one.
    return entry.listed === encrypter || entry.own?.encrypter === encrypter || (entry.own == null && !entry.guarded)
  }

  /** Rejects if a policy refuses the attempt at its present stage. */
  async admit (attempt: Attempt, signal: AbortSignal | undefined): Promise<void> {
    if (this.isStopping) {
      throw new AbortError('the node is stopping')
    }

    if (attempt.protocol === NATIVE) {
      checkNative(this.protections, attempt, this.connections.open)
    }

    for (const policy of this.policies) {
      await policy.admit(attempt, signal)
    }
  }

  /**
   * Whether this node may refuse a dialer after the dialer's last handshake message. If so, the node agrees on no muxer in the
   * handshake. The dial then waits for the verdict, and fails if it is refused. That matters because libp2p backs off after a
   * failed dial, but not after a connection that opens and closes.
   */
  mayRefuseDialer (attempt: Attempt): boolean {
    return (this.protections.binding && attempt.keyExchange?.postQuantum !== true) ||
      this.policies.some(policy => policy.mayRefuseDialer(attempt))
  }

  #foreignAtBest (protocol: string): KeyExchange | undefined {
    if (protocol !== TLS_PROTOCOL) {
      return STANDARD_KEY_EXCHANGES.get(protocol)
    }

    this.#tlsAtBest ??= tlsAtBest()

    return this.#tlsAtBest
  }
}

/** A copy of `attempt` as it would be if `encrypter` were chosen and gave its best key exchange. */
export function foresee (attempt: Attempt, { protocol, atBest }: NodeEncrypter): Attempt {
  return { ...attempt, stage: 'chosen', protocol, keyExchange: atBest }
}

/** Whether one of the node's policies is sure to refuse `attempt`. */
export async function wouldRefuse ({ policies }: NodeSecurity, attempt: Attempt, signal?: AbortSignal): Promise<boolean> {
  return (await Promise.all(policies.map(async policy => policy.wouldRefuse(attempt, signal)))).includes(true)
}

function isStock (encrypter: ConnectionEncrypter): boolean {
  return STOCK_ENCRYPTERS.includes(Reflect.get(encrypter, Symbol.toStringTag))
}
