import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { ECHO_PROTOCOL, MAX_ECHO_LENGTH } from './echo-protocol.ts'
import type { Libp2p, Stream } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { Libp2pOptions } from 'libp2p'

export interface Listener {
  node: Libp2p
  address: Multiaddr
  stop(): Promise<void>
}

/** A libp2p node on a free loopback port that echoes what it is sent. */
export async function startListener (connectionEncrypters: Libp2pOptions['connectionEncrypters'], services?: Libp2pOptions['services']): Promise<Listener> {
  const node = await createLibp2p({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] },
    transports: [webSockets()],
    streamMuxers: [yamux()],
    connectionEncrypters,
    services,
    // Every click is a new connection from one host, and a quick hand passes the defaults.
    connectionManager: { inboundConnectionThreshold: 100, maxIncomingPendingConnections: 100 }
  })

  await node.handle(ECHO_PROTOCOL, echo)

  return { node, address: node.getMultiaddrs()[0], stop: async () => node.stop() }
}

async function echo (stream: Stream): Promise<void> {
  let length = 0

  for await (const chunk of stream) {
    length += chunk.byteLength

    if (length > MAX_ECHO_LENGTH) {
      throw new Error(`an echo takes at most ${MAX_ECHO_LENGTH} bytes`)
    }

    stream.send(chunk)
  }

  await stream.close()
}
