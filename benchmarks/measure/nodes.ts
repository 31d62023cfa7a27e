// Whole nodes on loopback TCP. They run until the benchmark's process ends.
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { createLibp2p } from 'libp2p'
import { postQuantumPolicy } from 'libp2p-noise-hfs'
import { sleep, timed } from './rounds.ts'
import { expectEncryption, nodeOptions } from './setups.ts'
import type { EncrypterFactory } from './peers.ts'
import type { Batch } from './rounds.ts'
import type { Setup } from './setups.ts'
import type { Libp2p } from '@libp2p/interface'
import type { Ping } from '@libp2p/ping'
import type { Multiaddr } from '@multiformats/multiaddr'

type Node = Libp2p<{ ping: Ping }>

export interface NodePair {
  setup: Setup
  dialer: Node
  listener: Node
}

export const LOOPBACK = '/ip4/127.0.0.1/tcp/0'

export async function startPair (setup: Setup): Promise<NodePair> {
  return {
    setup,
    dialer: await startNode(setup.dialer, [], setup.policy),
    listener: await startNode(setup.listener ?? setup.dialer, [LOOPBACK], setup.policy)
  }
}

/** Each operation is a new connection and one ping. Hanging up is not timed. */
export function firstPings ({ setup, dialer, listener }: NodePair, address: Multiaddr = listener.getMultiaddrs()[0]): Batch {
  return async (count) => {
    let elapsed = 0

    for (let i = 0; i < count; i++) {
      elapsed += await timed(async () => dialer.services.ping.ping(address))

      const [connection] = dialer.getConnections()

      expectEncryption(connection, setup)
      await connection.close()

      while (dialer.getConnections().length + listener.getConnections().length > 0) {
        await sleep(0)
      }
    }

    return elapsed
  }
}

async function startNode (encrypters: EncrypterFactory[], listen: string[], policy: Setup['policy']): Promise<Node> {
  return createLibp2p({
    ...nodeOptions(encrypters),
    addresses: { listen },
    transports: [tcp()],
    services: { ping: ping(), ...policy && { policy: postQuantumPolicy(policy) } }
  })
}
