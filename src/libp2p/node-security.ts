import { countersOf } from './metrics.ts'
import { OpenConnections } from './open-connections.ts'
import { Warnings } from './warnings.ts'
import type { Attempt, Opening, Protection } from './attempt.ts'
import type { Counters } from './metrics.ts'
import type { ConnectionWatcher } from './open-connections.ts'
import type { Downgrade } from './policy/interface.ts'
import type { ComponentLogger, ConnectionEncrypter, Libp2pEvents, Metrics, TypedEventTarget, Upgrader } from '@libp2p/interface'

export type EncrypterList = Partial<Pick<Upgrader, 'getConnectionEncrypters'>>

export interface NodeComponents {
  logger: ComponentLogger
  upgrader: EncrypterList
  events?: TypedEventTarget<Libp2pEvents>
  metrics?: Metrics
}

/** What one of our encrypters tells its node about itself. */
export interface OwnEncrypter {
  encrypter: ConnectionEncrypter
  protection: Protection

  /** Whether its `secureOutbound` is sure to carry on from what `open` gives. */
  takesOpening(): boolean
  open(): Promise<Opening>
}

/** An entry of the node's list of encrypters. */
export interface NodeEncrypter {
  protocol: string

  /** What the program gave libp2p. */
  listed: ConnectionEncrypter

  /** Our encrypter of that id. It is `listed`, or what a program's wrapper stands for. */
  own: OwnEncrypter | undefined

  /** What its handshake is going to show. */
  protection: Protection
}

/** What the node asks of a running policy. */
export interface NodePolicy extends ConnectionWatcher {
  readonly postQuantumProtocols: readonly string[]

  /** Rejects to refuse. */
  admit(attempt: Attempt, signal: AbortSignal | undefined): Promise<void>

  /** Whether `admit` is sure to refuse. It doesn't wait for an answer that needs I/O, and reports nothing. */
  wouldRefuse(attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean>

  /** Whether the peer has connected post-quantum before. */
  knows(attempt: Attempt): boolean
  onDowngrade(downgrade: Downgrade): void
}

/** The classical packages share an id with our `noise()`, and must not be taken for a wrapper around it. */
const STOCK_ENCRYPTERS = ['@libp2p/noise', '@chainsafe/libp2p-noise']

const nodes = new WeakMap<object, NodeSecurity>()

/** What a node's encrypters, its policies and the patches of its upgrader share. */
export class NodeSecurity {
  readonly warnings: Warnings
  readonly counters: Counters | undefined
  readonly connections: OpenConnections

  /** A connection has to pass each of them. */
  readonly policies: NodePolicy[] = []

  /** `false` on any encrypter turns it off. */
  pipelining = true

  /** Whether the upgrader's methods have been wrapped. */
  attached = false

  /** The guards that stand in libp2p's list, each with the encrypter behind it. */
  readonly guards = new Map<ConnectionEncrypter, ConnectionEncrypter>()
  readonly #own = new Map<string, OwnEncrypter>()

  static of (components: NodeComponents): NodeSecurity {
    // The event bus stands for the node even if a program copies some of the components into an object of its own.
    const key = components.events ?? components
    const node = nodes.get(key) ?? new NodeSecurity(components)

    nodes.set(key, node)

    return node
  }

  private constructor ({ logger, events, metrics }: NodeComponents) {
    this.warnings = new Warnings(logger.forComponent('libp2p:noise-hfs'))
    this.counters = countersOf(metrics)
    this.connections = new OpenConnections(events, metrics, this.policies)
  }

  /** As in libp2p, the last in the list wins an id. One that a service makes later, for its own use, replaces none. */
  add (own: OwnEncrypter, components: NodeComponents): void {
    if (!this.#own.has(own.encrypter.protocol) || !hasUpgrader(components)) {
      this.#own.set(own.encrypter.protocol, own)
    }
  }

  /** The node's encrypters, in the order in which it dials. Ours are found by their ids, since a program may wrap them. */
  encrypters (upgrader: EncrypterList): NodeEncrypter[] {
    return [...upgrader.getConnectionEncrypters?.() ?? []].map(([protocol, entry]) => this.describe(protocol, this.guards.get(entry) ?? entry))
  }

  describe (protocol: string, listed: ConnectionEncrypter): NodeEncrypter {
    const isStock = STOCK_ENCRYPTERS.includes(Reflect.get(listed, Symbol.toStringTag))
    const own = isStock ? undefined : this.#own.get(protocol)

    return { protocol, listed, own, protection: own?.protection ?? 'unverified' }
  }

  /** Rejects if a policy refuses. Every connection is put to this before its handshake and after it, and a dial in between too. */
  async admit (attempt: Attempt, signal: AbortSignal | undefined): Promise<void> {
    for (const policy of this.policies) {
      await policy.admit(attempt, signal)
    }
  }
}

/** A copy of `attempt` as it would stand if `encrypter` were chosen. */
export function foresee (attempt: Attempt, { protocol, protection }: NodeEncrypter): Attempt {
  return { ...attempt, stage: 'chosen', protocol, protection }
}

/** libp2p's components throw for the upgrader while the listed encrypters are being made. */
function hasUpgrader (components: NodeComponents): boolean {
  try {
    return components.upgrader != null
  } catch {
    return false
  }
}
