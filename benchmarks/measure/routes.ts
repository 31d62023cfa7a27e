// The ways from one whole node to another. The nodes run until the benchmark's process ends.
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { dialLink, serve } from './links.ts'
import { startListenerProcess } from './listener-process.ts'
import { LOOPBACK, startPair } from './nodes.ts'
import { nodeOptions } from './setups.ts'
import type { Link } from './services.ts'
import type { Setup } from './setups.ts'
import type { Libp2p } from '@libp2p/interface'

export type Route = (setup: Setup) => Promise<Link>

export async function overTcp (setup: Setup): Promise<Link> {
  const { dialer, listener } = await startPair(setup)

  return dialLink(dialer, await serve(listener), setup)
}

export async function overWebSocket (setup: Setup): Promise<Link> {
  const start = async (listen: string[]): Promise<Libp2p> =>
    createLibp2p({ ...nodeOptions(setup.dialer), addresses: { listen }, transports: [webSockets()] })

  return dialLink(await start([]), await serve(await start([`${LOOPBACK}/ws`])), setup)
}

/** All three nodes have the setup's encrypters, so each byte is encrypted for its hop and from end to end. */
export async function overRelay (setup: Setup): Promise<Link> {
  const start = async (listen: string[], services = {}): Promise<Libp2p> => createLibp2p({
    ...nodeOptions(setup.dialer),
    addresses: { listen },
    transports: [tcp(), circuitRelayTransport()],
    services: { identify: identify(), ...services }
  })
  const relay = await start([LOOPBACK], { relay: circuitRelayServer({ reservations: { applyDefaultLimit: false } }) })
  const listener = await start([`${relay.getMultiaddrs()[0].toString()}/p2p-circuit`])

  return dialLink(await start([]), await serve(listener), setup)
}

export async function toAnotherProcess (setup: Setup): Promise<Link> {
  const { address } = await startListenerProcess(setup, LOOPBACK)

  return dialLink(await createLibp2p({ ...nodeOptions(setup.dialer), transports: [tcp()] }), multiaddr(address), setup)
}
