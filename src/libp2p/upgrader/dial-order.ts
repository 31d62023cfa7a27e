import { TLS_PROTOCOL } from '../protocols.ts'
import type { NodeEncrypter, NodeSecurity } from '../node-security.ts'
import type { ConnectionEncrypter, Upgrader } from '@libp2p/interface'

/** The hybrid is stronger than TLS, which is post-quantum only if the peer's is too. */
export const WEAK = 0
const POST_QUANTUM_TLS = 1
export const HYBRID = 2

export function strengthOf ({ protocol, atBest }: NodeEncrypter): number {
  if (atBest?.postQuantum !== true) {
    return WEAK
  }

  return protocol === TLS_PROTOCOL ? POST_QUANTUM_TLS : HYBRID
}

/** Encrypters of equal strength keep their order. */
export function strongestFirst (encrypters: NodeEncrypter[]): NodeEncrypter[] {
  return [...encrypters].sort((one, other) => strengthOf(other) - strengthOf(one))
}

/** Sorts the list that libp2p proposes from. The transcript binding reads the same list, and so signs the order that is really used. */
export function dialStrongestFirst (node: NodeSecurity, upgrader: Upgrader): void {
  const list = upgrader.getConnectionEncrypters()
  const encrypters = node.encrypters(upgrader)

  node.orderAsListed ??= [...list.keys()]

  if (encrypters.some(({ own }) => own?.config.keepOrder)) {
    return
  }

  for (const { protocol } of strongestFirst(encrypters)) {
    const entry = list.get(protocol) as ConnectionEncrypter

    list.delete(protocol)
    list.set(protocol, entry)
  }
}
