// The Node peer that every runtime and browser dials.
import assert from 'node:assert/strict'
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { ml_dsa65 as mlDsa65 } from '@noble/post-quantum/ml-dsa.js'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import type { DialReport, Target } from './app/dial.ts'

const HYBRID = '/noise-mlkem768-hfs/0.2.0'
const ECHO = '/compat/echo/1.0.0'

export interface Listener {
  tcp: Target
  webSocket: Target
  webSocketPort: number
  /** The WebSocket listener, reached through something that forwards to it. */
  behind(host: string, port: number): Target
  /** Throws unless both ends saw a hybrid connection with each other, both messages came back, and the dialer's ML-DSA works. */
  confirm(report: DialReport): void
  stop(): Promise<void>
}

export async function startListener (): Promise<Listener> {
  const node = await createLibp2p({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0', '/ip4/127.0.0.1/tcp/0/ws'] },
    transports: [tcp(), webSockets()],
    connectionEncrypters: [noiseHFS(), noise()],
    streamMuxers: [yamux()]
  })
  const encryptionOf = new Map<string, string | undefined>()

  await node.handle(ECHO, async (stream, connection) => {
    encryptionOf.set(connection.remotePeer.toString(), connection.encryption)

    for await (const chunk of stream) {
      stream.send(chunk)
    }

    await stream.close()
  })

  const addresses = node.getMultiaddrs().map(String)
  const [webSocket] = addresses.filter(address => address.includes('/ws/'))
  const [plain] = addresses.filter(address => address !== webSocket)

  return {
    tcp: { address: plain, protocol: ECHO },
    webSocket: { address: webSocket, protocol: ECHO },
    webSocketPort: Number(webSocket.split('/')[4]),
    behind: (host, port) => ({ address: `/dns4/${host}/tcp/${port}/ws/p2p/${node.peerId}`, protocol: ECHO }),
    confirm ({ localPeer, remotePeer, encryption, echoed, signed }) {
      assert.deepEqual(
        { remotePeer, dialer: encryption, listener: encryptionOf.get(localPeer), echoed },
        { remotePeer: node.peerId.toString(), dialer: HYBRID, listener: HYBRID, echoed: [16, 65_536] }
      )
      assert.deepEqual(signed.verdicts, [true, false])
      assert.ok(mlDsa65.verify(Uint8Array.from(signed.signature), Buffer.from(localPeer), Uint8Array.from(signed.publicKey)), 'its ML-DSA signature is wrong')
    },
    stop: async () => node.stop()
  }
}
