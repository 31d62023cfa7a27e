// The guide's recipes for relays, WebRTC and QUIC.
import assert from 'node:assert/strict'
import { quic } from '@chainsafe/libp2p-quic'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../src/index.ts'
import { ECHO, HYBRID, expectEcho, startNode, stopAll } from '../fixtures/nodes.ts'
import { dialNative, overWebRTC } from '../fixtures/transports.ts'
import { eventually } from './eventually.ts'
import { extractRecipes, recipe } from './guide.ts'
import type { PostQuantumPolicyInit, PostQuantumReport } from '../../src/index.ts'
import type { TestNode } from '../fixtures/nodes.ts'
import type { Party } from '../fixtures/transports.ts'
import type { Connection } from '@libp2p/interface'

const EXEMPT_NATIVE: PostQuantumPolicyInit = { require: (_, { protocol, known }) => known && protocol !== 'native' }
const UNVERIFIED = { postQuantum: false, keyExchange: undefined }

async function startPeer (postQuantum: unknown, listen: string[], ...transports: any[]): Promise<TestNode> {
  return startNode([noiseHFS(), noise()], {
    addresses: { listen },
    transports: [tcp(), circuitRelayTransport(), ...transports],
    services: { identify: identify(), postQuantum }
  })
}

function addressOf (node: TestNode, ending: string): any {
  return node.getMultiaddrs().find(address => address.toString().endsWith(`${ending}/p2p/${node.peerId}`))
}

async function startRelay (...encrypters: any[]): Promise<{ id: string, circuit: string }> {
  const relay = await startNode(encrypters, { services: { identify: identify(), relay: circuitRelayServer() } })

  return { id: relay.peerId.toString(), circuit: `${relay.getMultiaddrs()[0]}/p2p-circuit` }
}

async function classicalPeersOf (node: TestNode): Promise<string[]> {
  return (await recipe('watch.ts')).stillClassical(node.services.postQuantum)
}

/** Checks that an echo counts at both ends, once in each direction, and as `kind` alone. */
async function expectCounted (kind: keyof PostQuantumReport['bytes'], connection: Connection, ends: TestNode[]): Promise<void> {
  // A relay's default limit is 128 KiB. Identify and the like stay well under the unit.
  const unit = 10_000
  const read = async (): Promise<any[]> => Promise.all(ends.map(async node => (await node.services.postQuantum.report()).bytes))
  const before = await read()

  await expectEcho(connection, 5 * unit)

  for (const [i, bytes] of (await read()).entries()) {
    const grown = Object.keys(bytes).map(key => [key, Math.floor((bytes[key] - before[i][key]) / unit)])

    assert.deepEqual(Object.fromEntries(grown), { postQuantum: 0, classical: 0, unverified: 0, [kind]: 10 })
  }
}

describe('a relayed connection', () => {
  afterEach(stopAll)

  // The dialer's list decides the relayed connection, and the relay has only one encrypter.
  const cases = [
    { kind: 'postQuantum', relay: 'classical', relayHas: stockNoise(), dialerHas: [noiseHFS(), noise()] },
    { kind: 'postQuantum', relay: 'post-quantum', relayHas: noiseHFS(), dialerHas: [noiseHFS(), noise()] },
    { kind: 'classical', relay: 'classical', relayHas: stockNoise(), dialerHas: [noise()] },
    { kind: 'classical', relay: 'post-quantum', relayHas: noiseHFS(), dialerHas: [noise({ keepOrder: true }), noiseHFS()] }
  ] as const

  for (const { kind, relay, relayHas, dialerHas } of cases) {
    it(`counts its bytes once, as ${kind}, through a ${relay} relay`, async () => {
      const policy = postQuantumPolicy({ require: 'known-peers' })
      const listener = await startPeer(policy, [(await startRelay(relayHas)).circuit])
      const dialer = await startNode([...dialerHas], {
        transports: [tcp(), circuitRelayTransport()],
        services: { identify: identify(), postQuantum: policy }
      })

      await expectCounted(kind, await dialer.dial(addressOf(listener, '/p2p-circuit')), [dialer, listener])
    })
  }
})

describe('a relay that is still classical', () => {
  before(extractRecipes)
  afterEach(stopAll)

  it('keeps a node that always requires post-quantum from starting', async () => {
    const { circuit } = await startRelay(stockNoise())

    await assert.rejects(startPeer(postQuantumPolicy({ require: 'always' }), [circuit]), /always requires/)
  })

  it('carries post-quantum connections once it is exempt, and no one else is', async () => {
    const { exceptRelay } = await recipe('classical-relay.ts')
    const { id, circuit } = await startRelay(stockNoise())
    const listener = await startPeer(exceptRelay(id), [circuit])
    const dialer = await startPeer(exceptRelay(id), [])
    const stranger = await startNode([stockNoise()])

    assert.equal((await dialer.dial(addressOf(listener, '/p2p-circuit'))).encryption, HYBRID)
    assert.deepEqual(await classicalPeersOf(listener), [`${id} on /noise`])
    await assert.rejects(listener.dial(stranger.getMultiaddrs()), /requires one of this peer/)
  })
})

describe('WebRTC through a relay', () => {
  before(extractRecipes)
  afterEach(stopAll)

  async function stage (name: string): Promise<Party> {
    const { connectionEncrypters, services } = (await recipe('stages.ts')).stages[name]

    return { encrypters: connectionEncrypters, services }
  }

  it('is post-quantum at every stage, with no exemption and no refusal', async () => {
    for (const name of Object.keys((await recipe('stages.ts')).stages)) {
      const pair = await overWebRTC(await stage(name), await stage(name))
      const ends = [pair.dialer, pair.listener]

      if (pair.dialer.services.postQuantum != null) {
        await expectCounted('postQuantum', await dialNative(pair), ends)
        assert.deepEqual(await Promise.all(ends.map(classicalPeersOf)), [[], []])
        assert.deepEqual(ends.flatMap(({ errors }) => errors.filter(error => error.includes('refused'))), [])
      }

      assert.equal((await dialNative(pair)).encryption, HYBRID)
    }
  })

  const withoutTunnel = { encrypters: [noiseHFS({ tunnel: false }), noise()] }

  it('is refused at stage 2 with a peer that has no tunnel, which leaves a connection that runs no application protocol', async () => {
    const pair = await overWebRTC({ services: { postQuantum: postQuantumPolicy({ require: 'known-peers' }) } }, withoutTunnel)

    await assert.rejects(pair.dialer.dial(pair.address), /refused native.*before/)
    await assert.rejects(pair.dialer.getConnections(pair.listener.peerId)[0].newStream(ECHO), { name: 'LimitedConnectionError' })
  })

  it('runs with such a peer under a rule that exempts it, and is reported as unverified', async () => {
    const services = { postQuantum: postQuantumPolicy(EXEMPT_NATIVE) }
    const pair = await overWebRTC({ services }, { ...withoutTunnel, services })
    const connection = await dialNative(pair)

    assert.deepEqual(securityOf(connection), UNVERIFIED)
    await expectCounted('unverified', connection, [pair.dialer, pair.listener])
    assert.deepEqual(await classicalPeersOf(pair.dialer), [`${pair.listener.peerId} on native`])
    assert.deepEqual(await classicalPeersOf(pair.listener), [`${pair.dialer.peerId} on native`])
  })
})

describe('QUIC', () => {
  before(extractRecipes)
  afterEach(stopAll)

  async function pair (policy: unknown): Promise<TestNode[]> {
    const listen = ['/ip4/127.0.0.1/tcp/0', '/ip4/127.0.0.1/udp/0/quic-v1']

    return Promise.all([[], listen].map(async listen => startPeer(policy, listen, quic({ ipv6: false }))))
  }

  it('is reported as native and unverified at stage 1, with what would be refused', async () => {
    const [dialer, listener] = await pair((await recipe('stages.ts')).stages.observe.services.postQuantum)
    const { logRefusals } = await recipe('watch.ts')
    const lines: string[] = []

    logRefusals(listener.services.postQuantum, (line: string) => lines.push(line))
    await expectCounted('unverified', await dialer.dial(addressOf(listener, '/quic-v1')), [dialer, listener])

    assert.deepEqual((await dialer.services.postQuantum.report()).connections, { native: 1 })
    assert.deepEqual(await classicalPeersOf(listener), [`${dialer.peerId} on native`])
    await eventually(() => { assert.deepEqual(lines, [`would refuse ${dialer.peerId} on native: always-required`]) })
  })

  it('is tunnelled at stage 2 once the peer is marked', async () => {
    const [dialer, listener] = await pair(postQuantumPolicy({ require: 'known-peers' }))
    const overTcp = listener.getMultiaddrs().filter(address => address.toString().includes('/tcp/'))

    await (await dialer.dial(overTcp)).close()
    await expectCounted('postQuantum', await dialer.dial(addressOf(listener, '/quic-v1')), [dialer, listener])
  })

  it('is admitted and marked on the user\'s guess, and stays unverified', async () => {
    const [dialer, listener] = await pair(postQuantumPolicy({ require: 'always', postQuantumProtocols: ['native'] }))
    const connection = await dialer.dial(addressOf(listener, '/quic-v1'))

    await expectCounted('unverified', connection, [dialer, listener])
    assert.deepEqual(securityOf(connection), UNVERIFIED)
    assert.deepEqual((await dialer.services.postQuantum.listKnownPeers()).map(String), [String(listener.peerId)])
  })

  it('is let through by a rule that exempts it', async () => {
    const [dialer, listener] = await pair(postQuantumPolicy(EXEMPT_NATIVE))

    await expectEcho(await dialer.dial(addressOf(listener, '/quic-v1')))
  })
})
