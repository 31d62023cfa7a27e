// Dials over WebTransport, for webtransport.fleet.ts.
import { ping } from '@libp2p/ping'
import { webTransport } from '@libp2p/webtransport'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'

export async function dial (address, require) {
  const node = await createLibp2p({
    transports: [webTransport()],
    connectionEncrypters: [noiseHFS(), noise()],
    streamMuxers: [yamux()],
    connectionGater: { denyDialMultiaddr: () => false },
    services: { ping: ping(), policy: postQuantumPolicy({ require }) }
  })

  try {
    const { encryption, remotePeer } = await node.dial(multiaddr(address))

    await node.services.ping.ping(remotePeer)

    return encryption
  } finally {
    await node.stop()
  }
}
