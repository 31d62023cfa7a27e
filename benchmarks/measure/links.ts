// The two ends of a link between whole nodes. It runs on Node and in the browser.
import { fromLibp2p } from './byte-stream.ts'
import { SERVICES, protocolOf } from './services.ts'
import { expectEncryption } from './setups.ts'
import type { Link } from './services.ts'
import type { Setup } from './setups.ts'
import type { Connection, Libp2p } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

// The default limits would count a stream that has had its answer and is still closing.
const LIMITS = { maxInboundStreams: 1024, maxOutboundStreams: 1024 }

/** Gives the node the far end of every workload, and returns its address. */
export async function serve (node: Libp2p): Promise<Multiaddr> {
  for (const [name, service] of Object.entries(SERVICES)) {
    await node.handle(protocolOf(name), stream => { service(fromLibp2p(stream)) }, LIMITS)
  }

  return node.getMultiaddrs()[0]
}

export async function dialLink (dialer: Libp2p, address: Multiaddr, setup: Setup): Promise<Link> {
  const connection = await dialer.dial(address)

  // A relay's connection is checked too.
  dialer.getConnections().forEach(each => { expectEncryption(each, setup) })

  return linkOver(connection)
}

export function linkOver (connection: Connection): Link {
  return async service => fromLibp2p(await connection.newStream(protocolOf(service), LIMITS))
}
