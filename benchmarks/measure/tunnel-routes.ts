// What the benchmark `tunnel` runs on Node, wherever its dialers are.
import { circuitRelayServer } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { webSockets } from '@libp2p/websockets'
import { TIME_LIMIT_MS } from './child.ts'
import { delayingUdpProxy } from './delaying-udp-proxy.ts'
import { startListenerProcess } from './listener-process.ts'
import { LOOPBACK } from './nodes.ts'
import { SETUPS, TUNNEL, startListener, startNode } from './tunnel-nodes.ts'
import type { Route } from './tunnel-contest.ts'
import type { Stack } from './tunnel-nodes.ts'

export const UDP_LOOPBACK = '/ip4/127.0.0.1/udp/0'

/** Starts a relay, and gives what a node listens on to be reached by /webrtc. */
export async function startRelay (): Promise<string[]> {
  // One relayed connection carries the signalling of every dial, which is more than the default limits allow.
  const services = { identify: identify(), relay: circuitRelayServer({ reservations: { defaultDataLimit: 2n ** 30n, defaultDurationLimit: TIME_LIMIT_MS } }) }
  const relay = await startNode(TUNNEL, { transports: [webSockets()], services }, [`${LOOPBACK}/ws`])

  return [`${relay.getMultiaddrs()[0]}/p2p-circuit`, '/webrtc']
}

export async function startRoute (name: string, stack: Stack, listen: string[]): Promise<Route> {
  return { name, addresses: await Promise.all(SETUPS.map(async setup => startListener(setup, stack, listen))) }
}

/** Each listener has a process, since a second one in the same process would answer from the first one's port. */
export async function startDirectRoute (name: string): Promise<Route> {
  const listeners = await Promise.all(SETUPS.map(async setup => startListenerProcess(setup, `${UDP_LOOPBACK}/webrtc-direct`, 'tunnel-listener-child.ts')))

  return { name, addresses: listeners.map(({ address }) => address) }
}

/** Adds the proxies to a route over UDP. */
export async function withDelays (route: Route, quick: boolean): Promise<Route> {
  const delayed = await Promise.all((quick ? [2, 10] : [60, 160]).map(async roundTripMs => ({
    roundTripMs,
    addresses: await Promise.all(route.addresses.map(async address => delayingUdpProxy(address, roundTripMs)))
  })))

  return { ...route, delayed }
}
