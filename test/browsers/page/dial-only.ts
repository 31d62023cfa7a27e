// Dials and no more, since the proxy that counts its flights lets nothing else back.
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'

export interface DialJob {
  address: string
  hybridOnly: boolean
}

async function dial ({ address, hybridOnly }: DialJob): Promise<string | undefined> {
  const node = await createLibp2p({
    transports: [webSockets()],
    connectionEncrypters: hybridOnly ? [noiseHFS()] : [noiseHFS(), noise()],
    streamMuxers: [yamux()],
    connectionGater: { denyDialMultiaddr: () => false }
  })

  return (await node.dial(multiaddr(address))).encryption
}

Object.assign(globalThis, { outcome: dial(JSON.parse(decodeURIComponent(location.hash.slice(1)))) })
