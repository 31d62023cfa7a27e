// The nodes of the benchmark `tunnel`. It runs on Node and in the browser, and they run until the process or page ends.
import { circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { webRTC, webRTCDirect } from '@libp2p/webrtc'
import { webSockets } from '@libp2p/websockets'
import { createLibp2p } from 'libp2p'
import { noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
import { serve } from './links.ts'
import { HYBRID, nodeOptions } from './setups.ts'
import type { Setup } from './setups.ts'
import type { Libp2p } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'

/** What a node has besides its encrypters and its muxer. */
export type Stack = Pick<Libp2pOptions, 'transports' | 'services'>

export const NATIVE: Setup = { name: 'Native', dialer: [noiseHFS({ tunnel: false })], protocol: 'native' }
export const TUNNEL: Setup = { name: 'Tunnel', dialer: [noiseHFS()], protocol: HYBRID }
export const SETUPS = [NATIVE, TUNNEL]

// The default is to ask public STUN servers, and to offer every interface.
const rtcConfiguration = { iceServers: [], bindAddress: '127.0.0.1' }

export const WEBRTC: Stack = { transports: [webSockets(), circuitRelayTransport(), webRTC({ rtcConfiguration })], services: { identify: identify() } }
export const WEBRTC_DIRECT: Stack = { transports: [webRTCDirect({ rtcConfiguration })], services: { identify: identify() } }

export async function startNode ({ dialer, policy }: Setup, { transports, services }: Stack, listen: string[] = []): Promise<Libp2p> {
  return createLibp2p({
    ...nodeOptions(dialer),
    addresses: { listen },
    transports,
    connectionGater: { denyDialMultiaddr: () => false },
    services: { ...services, ...policy && { policy: postQuantumPolicy(policy) } }
  })
}

/** Starts the far end of the workloads, and gives its address that is not a relayed one. */
export async function startListener (setup: Setup, stack: Stack, listen: string[]): Promise<string> {
  const node = await startNode(setup, stack, listen)

  await serve(node)

  return node.getMultiaddrs().map(String).filter(address => !address.includes('/p2p-circuit/p2p/'))[0]
}
