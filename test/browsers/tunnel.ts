// Checks the tunnel inside WebRTC, between Chromium, Firefox and Node.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { circuitRelayServer } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { RTCPeerConnection } from 'node-datachannel/polyfill'
import { removeDialRaces } from '../fixtures/webrtc-races.ts'
import { PeerConnections } from './page/peer-connections.ts'
import { Peer } from './page/peer.ts'
import { chromiumWith, firefoxWith } from './webrtc.ts'
import type { Tally } from '../runtimes/tally.ts'
import type { PeerInit } from './page/peer.ts'
import type { WebRTCBrowser } from './webrtc.ts'

type Place = 'Chromium' | 'Firefox' | 'Node' | 'stock Node'
type Transport = '/webrtc' | '/webrtc-direct'

interface End {
  role: 'dialer' | 'listener'
  peer: Pick<Peer, keyof Peer>
  rtc: Pick<PeerConnections, 'unclosed' | 'remoteAddress'>
  close(): Promise<void>
}

interface Route {
  dialer: End
  listener: End
  address: string
}

const HYBRID = '/noise-mlkem768-hfs/0.2.0'
const SCRIPT = { entryPoints: ['test/browsers/page/tunnel.ts'] }
const ECHOED = 3_000_000

/** More than yamux's first window, so that the close has to wait for the other end. */
const LAST_WORDS = 1_000_000

const ROUTES: Array<[Place, Place, Transport]> = [
  ['Chromium', 'Node', '/webrtc'],
  ['Node', 'Chromium', '/webrtc'],
  ['Chromium', 'Node', '/webrtc-direct'],
  ['Chromium', 'Firefox', '/webrtc'],
  ['Firefox', 'Chromium', '/webrtc'],
  ['Chromium', 'stock Node', '/webrtc'],
  ['stock Node', 'Chromium', '/webrtc'],
  ['Chromium', 'stock Node', '/webrtc-direct']
]

const onNode = new PeerConnections(RTCPeerConnection)

removeDialRaces(RTCPeerConnection)

export async function checkTunnels (tally: Tally): Promise<void> {
  const browsers: Partial<Record<Place, WebRTCBrowser>> = {}
  const relay = await createLibp2p({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] },
    transports: [webSockets()],
    connectionEncrypters: [noiseHFS(), noise()],
    streamMuxers: [yamux()],
    connectionManager: { inboundConnectionThreshold: 1000 },
    services: { identify: identify(), relay: circuitRelayServer() }
  })
  const listen = { '/webrtc': [`${relay.getMultiaddrs()[0]}/p2p-circuit`, '/webrtc'], '/webrtc-direct': ['/ip4/127.0.0.1/udp/0/webrtc-direct'] }

  try {
    browsers.Chromium = await chromiumWith(SCRIPT)
    browsers.Firefox = await firefoxWith(SCRIPT)

    for (const [from, to, transport] of ROUTES) {
      const withStock = [from, to].includes('stock Node')
      const ours = withStock ? 'lenient' : 'strict'
      const kindAt = (place: Place): PeerInit['kind'] => place === 'stock Node' ? 'stock' : ours

      await tally.check(`${from} to ${to}, ${transport}`, async () => {
        const dialer = await endIn(browsers[from], 'dialer')
        const listener = await endIn(browsers[to], 'listener')

        try {
          await dialer.peer.start({ kind: kindAt(from), listen: [] })

          const addresses = await listener.peer.start({ kind: kindAt(to), listen: listen[transport] })
          const [address] = addresses.filter(each => each.includes(`${transport}/`))

          return await Promise.race([(withStock ? checkNative : checkTunnel)({ dialer, listener, address }), failAfter(90)])
        } finally {
          await Promise.all([dialer.close(), listener.close()])
        }
      })
    }
  } finally {
    await Promise.all([relay.stop(), browsers.Chromium?.close(), browsers.Firefox?.close()])
  }
}

async function checkTunnel (route: Route): Promise<string> {
  for (const [near, far] of [[route.dialer, route.listener], [route.listener, route.dialer]]) {
    await connect(route, HYBRID)
    await expectEcho(near, ECHOED)
    await near.peer.sendAndClose(LAST_WORDS)
    await eventually(`what the ${near.role} wrote before its close`, async () => far.peer.arrival(), { bytes: LAST_WORDS, intact: true })
    await expectEnded(route, `the ${near.role}'s close`)

    await connect(route, HYBRID)
    await expectEcho(near, 1)
    await near.peer.abort()
    await expectEnded(route, `the ${near.role}'s abort`)
  }

  return `hybrid, echoed ${ECHOED} bytes each way, and each end's close and abort ended both`
}

async function checkNative (route: Route): Promise<string> {
  await connect(route, 'native')
  await expectEcho(route.dialer, 100_000)
  await expectEcho(route.listener, 100_000)

  return 'native, echoed each way'
}

/** Dials, and checks that each end is told of one connection, which is direct and on loopback. */
async function connect ({ dialer, listener, address }: Route, encryption: string): Promise<void> {
  await dialer.peer.dial(address)

  for (const [end, direction] of [[dialer, 'outbound'], [listener, 'inbound']] as const) {
    await eventually(`the ${end.role}'s connections`, async () => end.peer.connections(), [{ direction, encryption, direct: true, limited: false }])
  }

  // Chromium hides an address that it learned from a packet before it was signalled. The other end then has the pair.
  const addresses = [await dialer.rtc.remoteAddress(), await listener.rtc.remoteAddress()]

  assert.deepEqual(new Set(addresses.filter(address => address !== '')), new Set(['127.0.0.1']))
}

async function expectEcho ({ peer }: End, bytes: number): Promise<void> {
  assert.deepEqual(await peer.echo(bytes), { bytes, intact: true })
}

async function expectEnded ({ dialer, listener }: Route, cause: string): Promise<void> {
  for (const { role, peer, rtc } of [dialer, listener]) {
    await eventually(`the ${role}'s connections after ${cause}`, async () => peer.connections(), [])
    await eventually(`the ${role}'s RTCPeerConnections after ${cause}`, async () => rtc.unclosed(), [])
  }
}

/** It gives up before ICE would notice a silent peer, so a close that never reaches the other end fails. */
async function eventually <T> (what: string, read: () => Promise<T>, expected: T): Promise<void> {
  const deadline = Date.now() + 10_000

  for (let actual = await read(); !isDeepStrictEqual(actual, expected); actual = await read()) {
    assert.ok(Date.now() < deadline, `${what}: ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`)
    await sleep(20)
  }
}

async function failAfter (seconds: number): Promise<never> {
  await sleep(seconds * 1000, undefined, { ref: false })
  throw new Error(`no result after ${seconds} s`)
}

/** An end in a new page of that browser, or else in this process. */
async function endIn (browser: WebRTCBrowser | undefined, role: End['role']): Promise<End> {
  if (browser == null) {
    const peer = new Peer()

    onNode.forget()

    return { role, peer, rtc: onNode, close: async () => peer.stop() }
  }

  const tab = await browser.open()
  const exported = (name: string): any => new Proxy({}, { get: (_, method) => async (...args: unknown[]) => tab.call(`${name}.${String(method)}`, ...args) })

  return { role, peer: exported('peer'), rtc: exported('rtc'), close: tab.close }
}
