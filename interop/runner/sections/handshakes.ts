import { GO, JS, JS_BY_NPM, JS_NOBLE, RUST, withFlags } from '../peers.ts'
import { pairCheck } from '../section.ts'
import { judgeHandshake } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'

/** Every run has new keys, so a fault that depends on their bytes gets more than one chance */
const REPETITIONS = 3

const CORNER = 'dialer \\ listener'
const OURS = [JS, JS_NOBLE]
const FOREIGN = [RUST, GO]

export const BUILT_IN_PEERS = [...OURS, ...FOREIGN]

export function handshakes (extraPeers: Peer[]): Section {
  return { title: 'Handshakes', corner: CORNER, checks: everyPair([...BUILT_IN_PEERS, ...extraPeers]) }
}

export function binding (extraPeers: Peer[]): Section {
  return {
    title: 'Handshakes with our `extension` binding on, which the others ignore',
    corner: CORNER,
    checks: everyPair([...bound('extension'), ...FOREIGN, ...extraPeers])
  }
}

export function identityBinding (): Section {
  return { title: 'Handshakes with the `identity` binding', corner: CORNER, checks: everyPair(bound('identity')) }
}

export function npmCommands (): Section {
  return {
    title: '`npm run interop:dial` and `interop:listen`',
    corner: 'other side',
    checks: [JS_BY_NPM, GO].flatMap(other => [
      pairCheck(other.name, 'we dial', JS_BY_NPM, other, judgeHandshake),
      pairCheck(other.name, 'we listen', other, JS_BY_NPM, judgeHandshake)
    ])
  }
}

function bound (variant: string): Peer[] {
  return OURS.map(peer => withFlags(peer, '--transcript-binding', variant))
}

function everyPair (peers: Peer[]): Check[] {
  return peers.flatMap(dialer => peers.flatMap(listener => {
    return Array.from({ length: REPETITIONS }, () => pairCheck(dialer.name, listener.name, dialer, listener, judgeHandshake))
  }))
}
