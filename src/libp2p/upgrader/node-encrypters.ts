import type { DialPlanner } from './dial-plan.ts'
import type { Opening } from '../handshake/handshake.ts'
import type { ConnectionEncrypter } from '@libp2p/interface'

/** What one of our encrypters tells the other parts of the package about itself. */
export interface OwnEncrypter {
  encrypter: ConnectionEncrypter
  postQuantum: boolean
  /** The option, which speaks for the whole node when it is `false`. */
  pipelining: boolean
  /** What starts a handshake ahead of `secureOutbound`, if that can be done. */
  opener(): (() => Promise<Opening>) | undefined
}

/** An entry of the node's encrypters, as we see it. */
export interface NodeEncrypter {
  protocol: string
  own: OwnEncrypter | undefined
  /** Present if a policy stands before it. */
  planDial: DialPlanner | undefined
}

const ownEncrypters = new WeakMap<ConnectionEncrypter, OwnEncrypter>()
const guards = new WeakMap<ConnectionEncrypter, { guarded: ConnectionEncrypter, planDial: DialPlanner }>()

export function markOwn (own: OwnEncrypter): void {
  ownEncrypters.set(own.encrypter, own)
}

/** Records that a policy has put `guard` in the place of `encrypter`. */
export function markGuard (guard: ConnectionEncrypter, encrypter: ConnectionEncrypter, planDial: DialPlanner): void {
  guards.set(guard, { guarded: guards.get(encrypter)?.guarded ?? encrypter, planDial })
}

export function describeEncrypters (encrypters: Map<string, ConnectionEncrypter> | undefined): NodeEncrypter[] {
  return [...encrypters ?? []].map(([protocol, encrypter]) => ({
    protocol,
    own: ownEncrypters.get(guards.get(encrypter)?.guarded ?? encrypter),
    planDial: guards.get(encrypter)?.planDial
  }))
}
