import { noise as stockNoise } from '@libp2p/noise'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
import { expectEncryption, linkOver, serve } from './links.ts'
import { DIALER, LISTENER } from './peers.ts'
import { sleep, timed } from './rounds.ts'
import type { EncrypterFactory, Identity } from './peers.ts'
import type { Batch } from './rounds.ts'
import type { Link } from './services.ts'
import type { Libp2p } from '@libp2p/interface'
import type { Ping } from '@libp2p/ping'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { PostQuantumPolicyInit } from 'libp2p-noise-hfs'

type Node = Libp2p<{ ping: Ping }>

export interface Setup {
  name: string
  dialer: EncrypterFactory[]

  /** @default the dialer's */
  listener?: EncrypterFactory[]

  /** Whether both nodes have a policy, and so count their bytes. */
  policy?: PostQuantumPolicyInit

  /** What they must agree on. */
  protocol: string
}

export interface NodePair {
  setup: Setup
  dialer: Node
  listener: Node
}

export const HYBRID = '/noise-mlkem768-hfs/0.2.0'
export const STOCK: Setup = { name: 'Stock', dialer: [stockNoise()], protocol: '/noise' }
export const TLS: Setup = { name: 'TLS', dialer: [tls()], protocol: '/tls/1.0.0' }
export const OURS: Setup = { name: 'Ours', dialer: [noiseHFS(), noise()], protocol: HYBRID }

export const CONTENDERS = [STOCK, TLS, OURS]

/** Gives `use` two whole libp2p nodes for each setup, on loopback TCP and yamux, and then stops them. */
export async function withNodes <T> (setups: Setup[], use: (pairs: NodePair[]) => Promise<T>): Promise<T> {
  const pairs = await Promise.all(setups.map(async setup => ({
    setup,
    dialer: await createNode(DIALER, setup.dialer, [], setup.policy),
    listener: await createNode(LISTENER, setup.listener ?? setup.dialer, ['/ip4/127.0.0.1/tcp/0'], setup.policy)
  })))

  try {
    return await use(pairs)
  } finally {
    await Promise.all(pairs.flatMap(({ dialer, listener }) => [dialer, listener]).map(async node => node.stop()))
  }
}

export async function linkPair ({ setup, dialer, listener }: NodePair): Promise<Link> {
  await serve(listener)

  return linkOver(await dialer.dial(listener.getMultiaddrs()), setup.protocol)
}

/** Each operation is a new connection and one ping. Hanging up is not timed. */
export function firstPings ({ setup, dialer, listener }: NodePair, address: Multiaddr = listener.getMultiaddrs()[0]): Batch {
  return async (count) => {
    let wall = 0

    for (let i = 0; i < count; i++) {
      wall += (await timed(async () => dialer.services.ping.ping(address))).wall

      const [connection] = dialer.getConnections()

      expectEncryption(connection, setup.protocol)
      await connection.close()

      while (dialer.getConnections().length + listener.getConnections().length > 0) {
        await sleep(0)
      }
    }

    return { wall }
  }
}

async function createNode (
  { privateKey }: Identity, connectionEncrypters: EncrypterFactory[], listen: string[], policy: Setup['policy']
): Promise<Node> {
  return createLibp2p({
    privateKey,
    addresses: { listen },
    transports: [tcp()],
    connectionEncrypters,
    streamMuxers: [yamux()],
    connectionManager: { inboundConnectionThreshold: Number.MAX_SAFE_INTEGER },
    connectionMonitor: { enabled: false },
    services: { ping: ping(), ...policy && { policy: postQuantumPolicy(policy) } }
  })
}
