// WebRTC between today's package and a released one, which has no tunnel and is installed under the name `released`.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { webRTC, webRTCDirect } from '@libp2p/webrtc'
import { cleanup } from 'node-datachannel'
import { RTCPeerConnection } from 'node-datachannel/polyfill'
import { redialIfLost } from '../../fixtures/upgrades.ts'
import { removeDialRaces } from '../../fixtures/webrtc-races.ts'
import { dialAndEcho, startNode } from './nodes.ts'
import type { Libp2p } from '@libp2p/interface'
import type * as Plugin from 'libp2p-noise-hfs'
import type { TestContext } from 'node:test'

type Package = typeof Plugin & { name: string }

const [released, current] = await Promise.all(['released', 'libp2p-noise-hfs'].map(async (name): Promise<Package> => ({ name, ...await import(name) })))

removeDialRaces(RTCPeerConnection)

// The default is to ask public STUN servers, and to offer every interface.
const rtcConfiguration = { iceServers: [], bindAddress: '127.0.0.1' }

async function start (t: TestContext, { noiseHFS, noise }: Package, listen: string[], services = {}): Promise<Libp2p> {
  return startNode(t, {
    addresses: { listen },
    transports: [tcp(), circuitRelayTransport(), webRTC({ rtcConfiguration }), webRTCDirect({ rtcConfiguration })],
    connectionEncrypters: [noiseHFS(), noise()],
    services: { identify: identify(), ...services }
  })
}

for (const [dials, listens] of [[released, current], [current, released]]) {
  for (const transport of ['/webrtc', '/webrtc-direct']) {
    await test(`${dials.name} dials ${listens.name} on ${transport}, and both stay native`, async t => {
      const relay = await start(t, current, ['/ip4/127.0.0.1/tcp/0'], { relay: circuitRelayServer() })
      const dialer = await start(t, dials, [])
      const listener = await start(t, listens, transport === '/webrtc' ? [`${relay.getMultiaddrs()[0]}/p2p-circuit`, transport] : [`/ip4/127.0.0.1/udp/0${transport}`])
      const addresses = listener.getMultiaddrs().filter(address => String(address).includes(`${transport}/`))

      await redialIfLost(dialer, async () => dialer.dial(addresses))

      assert.equal((await dialAndEcho(dialer, listener)).encryption, 'native')
      assert.equal(listener.getConnections(dialer.peerId).at(-1)?.encryption, 'native')
    })
  }
}

cleanup()
