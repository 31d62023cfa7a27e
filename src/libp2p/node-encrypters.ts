import { CLASSICAL_PROTOCOL } from './protocols.ts'
import type { ConnectionEncrypter } from '@libp2p/interface'

/** What one of our encrypters tells the other parts of the package about itself. */
export interface OwnEncrypter {
  encrypter: ConnectionEncrypter
  postQuantum: boolean
}

/** An entry of the node's encrypters, as we see it. */
export interface NodeEncrypter {
  protocol: string
  own: OwnEncrypter | undefined
  /** Whether the policy stands before it. */
  guarded: boolean
}

const ownEncrypters = new WeakMap<ConnectionEncrypter, OwnEncrypter>()
const guards = new WeakMap<ConnectionEncrypter, ConnectionEncrypter>()

export function markOwn (own: OwnEncrypter): void {
  ownEncrypters.set(own.encrypter, own)
}

/** Records that the policy has put `guard` in the place of `encrypter`. */
export function markGuard (guard: ConnectionEncrypter, encrypter: ConnectionEncrypter): void {
  guards.set(guard, guards.get(encrypter) ?? encrypter)
}

export function describeEncrypters (encrypters: Map<string, ConnectionEncrypter> | undefined): NodeEncrypter[] {
  return [...encrypters ?? []].map(([protocol, encrypter]) => ({
    protocol,
    own: ownEncrypters.get(guards.get(encrypter) ?? encrypter),
    guarded: guards.has(encrypter)
  }))
}

/** Says how a node that has a post-quantum encrypter can still be kept from using it. */
export function findWeakness (encrypters: NodeEncrypter[]): string | undefined {
  const hybrid = encrypters.findIndex(({ own }) => own?.postQuantum)
  const foreign = encrypters.filter(({ own, guarded }) => own == null && !guarded).map(({ protocol }) => protocol)
  const faults = []

  if (encrypters.slice(0, hybrid).some(({ protocol }) => protocol === CLASSICAL_PROTOCOL)) {
    faults.push(`${CLASSICAL_PROTOCOL} is listed before ${encrypters[hybrid].protocol}, so the connections that this node dials are classical: list noiseHFS() first`)
  }

  if (foreign.length > 0) {
    faults.push(`someone on the path can push connections onto ${foreign.join(' or ')} unnoticed: keep this package's noise() as the only fallback, or add postQuantumPolicy()`)
  }

  return faults.length > 0 ? faults.join('; and ') : undefined
}
