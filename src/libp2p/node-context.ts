import { countersOf } from './metrics.ts'
import { OpenConnections } from './open-connections.ts'
import { Warnings } from './warnings.ts'
import type { Counters } from './metrics.ts'
import type { Downgrade } from './policy/interface.ts'
import type { ComponentLogger, Libp2pEvents, Metrics, TypedEventTarget } from '@libp2p/interface'

interface NodeComponents {
  logger: ComponentLogger
  events?: TypedEventTarget<Libp2pEvents>
  metrics?: Metrics
}

/** What a node's encrypters and its policy share. */
export interface NodeContext {
  warnings: Warnings
  counters: Counters | undefined
  connections: OpenConnections
  /** The policy's `postQuantumProtocols`. */
  declaredPostQuantum: Set<string>
  downgradeListeners: Array<(downgrade: Downgrade) => void>
}

const contexts = new WeakMap<object, NodeContext>()

export function contextOf (components: NodeComponents): NodeContext {
  // The event bus stands for the node even if a program copies some of the components into an object of its own.
  const node = components.events ?? components
  let context = contexts.get(node)

  if (context == null) {
    context = {
      warnings: new Warnings(components.logger.forComponent('libp2p:noise-hfs')),
      counters: countersOf(components.metrics),
      connections: new OpenConnections(components.events, components.metrics),
      declaredPostQuantum: new Set(),
      downgradeListeners: []
    }
    contexts.set(node, context)
  }

  return context
}
