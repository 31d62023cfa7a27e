// A real Kubo has no hybrid Noise, and is post-quantum through TLS.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { libp2pDefaults } from '@helia/libp2p'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { multiaddr } from '@multiformats/multiaddr'
import { LevelDatastore } from 'datastore-level'
import { mlDsaIdentity } from '../../src/identity/index.ts'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../src/index.ts'
import { readAll } from '../fixtures/async.ts'
import { alteringRelay, startNode, stopAll } from '../fixtures/nodes.ts'
import { tap } from '../fixtures/tap.ts'
import { TLS } from '../fixtures/tls.ts'
import { eventually } from './eventually.ts'
import { startKubo } from './kubo.ts'
import type { Kubo } from './kubo.ts'
import type { PostQuantumPolicyInit } from '../../src/index.ts'
import type { TestNode } from '../fixtures/nodes.ts'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { Libp2pOptions } from 'libp2p'

const POST_QUANTUM_TLS = { encryption: TLS, postQuantum: true, keyExchange: 'X25519MLKEM768' }
const CLASSICAL_TLS = { encryption: TLS, postQuantum: false, keyExchange: 'X25519' }
const CLASSICAL_NOISE = { encryption: '/noise', postQuantum: false, keyExchange: 'X25519' }

const ALWAYS = { require: 'always' } as const
const RULES = ['known-peers', 'always'] as const
const VOUCHED_FOR = [[], [TLS]]
const DIRECTIONS = ['outbound', 'inbound'] as const
const RECOMMENDED = [noiseHFS(), tls(), noise()]

const LISTS: Record<string, any> = {
  '[noiseHFS(), tls(), noise()]': RECOMMENDED,
  '[noiseHFS(), noise(), tls()]': [noiseHFS(), noise(), tls()],
  '[noiseHFS(), tls()]': [noiseHFS(), tls()],
  'an ML-DSA identity': [noiseHFS({ identity: mlDsaIdentity() }), tls(), noise()],
  'the list from Helia\'s merge': libp2pDefaults({ config: 'merge', connectionEncrypters: [noiseHFS()] }).connectionEncrypters
}

type Direction = typeof DIRECTIONS[number]

type WatchedNode = TestNode & {
  /** What each connection was at `connection:open`. */
  opened: Array<{ peer: string, direction: string, relayed: boolean, security: object }>
  refusals: string[]
}

async function start (encrypters: any[], policy?: PostQuantumPolicyInit, options: Libp2pOptions<any> = {}): Promise<WatchedNode> {
  const services = { ...policy && { postQuantum: postQuantumPolicy(policy) }, ...options.services ?? { identify: identify() } }
  const node = Object.assign(await startNode(encrypters, { ...options, services }), { opened: [], refusals: [] }) as WatchedNode

  node.addEventListener('connection:open', ({ detail }) => node.opened.push({
    peer: String(detail.remotePeer),
    direction: detail.direction,
    relayed: String(detail.remoteAddr).includes('/p2p-circuit'),
    security: { encryption: detail.encryption, ...securityOf(detail) }
  }))
  node.services.postQuantum?.addEventListener('refusal', ({ detail }) => node.refusals.push(`${detail.direction} ${detail.protocol} ${detail.reason}`))

  return node
}

/** `through` gives the address to dial in place of the listener's own. */
async function dial (node: TestNode, kubo: Kubo, direction: Direction, through = async (listener: any) => listener.getMultiaddrs()[0]): Promise<void> {
  await (direction === 'outbound' ? node.dial(await through(kubo)) : kubo.dial(await through(node)))
}

/** Checks that just one connection has opened with Kubo, and that a protocol runs on it. */
async function expectConnection (node: WatchedNode, kubo: Kubo, direction: Direction, security: object, relayed = false): Promise<void> {
  const peer = String(kubo.peerId)

  await eventually(() => { assert.equal(node.getConnections(kubo.peerId).length, 1) })

  const ping = await node.getConnections(kubo.peerId)[0].newStream('/ipfs/ping/1.0.0', { runOnLimitedConnection: true })

  ping.send(new Uint8Array(32).fill(1))
  assert.deepEqual([...(await readAll(ping, 32)).data], Array(32).fill(1))
  assert.deepEqual(node.opened.filter(opened => opened.peer === peer), [{ peer, direction, relayed, security }])
}

async function marksOf (node: TestNode): Promise<string[]> {
  return (await node.services.postQuantum.listKnownPeers()).map(String)
}

describe('Kubo, dialed by our node', () => { testDials('outbound') })
describe('Kubo, dialing our node', () => { testDials('inbound') })

function testDials (direction: Direction): void {
  let kubo: Kubo
  let classicalKubo: Kubo

  before(async () => {
    kubo = await startKubo()
    classicalKubo = await startKubo({ classical: true })
  })

  afterEach(stopAll)
  after(async () => Promise.all([kubo?.stop(), classicalKubo?.stop()]))

  Object.entries(LISTS).forEach(([name, list]) => {
    it(`is post-quantum with ${name} and no policy`, async () => {
      const node = await start(list)

      await dial(node, kubo, direction)
      await expectConnection(node, kubo, direction, POST_QUANTUM_TLS)
    })

    it(`is admitted and marked with ${name} under "always"`, async () => {
      const node = await start(list, ALWAYS)

      await dial(node, kubo, direction)
      await expectConnection(node, kubo, direction, POST_QUANTUM_TLS)
      assert.deepEqual(await marksOf(node), [String(kubo.peerId)])
      assert.deepEqual((await node.services.postQuantum.report()).classicalPeers, [])
      assert.deepEqual(node.refusals, [])
    })
  })

  it('has the group that the ServerHello names on the wire', async () => {
    // The key_share extension: its type and length, then the group and the length of the key (RFC 8446, 4.2.8).
    const cases = [[kubo, POST_QUANTUM_TLS, '0033 0464 11ec 0460'], [classicalKubo, CLASSICAL_TLS, '0033 0024 001d 0020']] as const

    for (const [peer, security, keyShare] of cases) {
      const node = await start(RECOMMENDED)
      const { address, down } = await tap(direction === 'outbound' ? peer : node)

      await dial(node, peer, direction, async () => address)
      await expectConnection(node, peer, direction, security)
      assert.ok(Buffer.concat(down).includes(keyShare.replaceAll(' ', ''), 0, 'hex'))
    }
  })

  it('is classical without tls(), and is reported so', async () => {
    const node = await start([noiseHFS(), noise()], { require: 'known-peers' })

    await dial(node, kubo, direction)
    await expectConnection(node, kubo, direction, CLASSICAL_NOISE)

    const { bytes, classicalPeers } = await node.services.postQuantum.report()

    assert.deepEqual(classicalPeers.map(({ peerId }) => String(peerId)), [String(kubo.peerId)])
    assert.deepEqual([bytes.postQuantum, bytes.classical > 0, bytes.unverified], [0, true, 0])
    assert.deepEqual(await marksOf(node), [])
  })

  it('follows the dialer\'s list under keepOrder', async () => {
    const node = await start([noiseHFS({ keepOrder: true }), noise(), tls()])

    await dial(node, kubo, direction)
    await expectConnection(node, kubo, direction, direction === 'outbound' ? CLASSICAL_NOISE : POST_QUANTUM_TLS)
  })

  VOUCHED_FOR.forEach(postQuantumProtocols => {
    it(`is refused by "always" if its TLS is classical, with postQuantumProtocols [${postQuantumProtocols}]`, async () => {
      const node = await start(RECOMMENDED, { ...ALWAYS, postQuantumProtocols })

      await assert.rejects(dial(node, classicalKubo, direction), direction === 'outbound' ? /its key exchange is X25519\)/ : /failed to negotiate security/)
      assert.deepEqual(node.refusals, [`${direction} ${TLS} always-required`])
      assert.deepEqual(node.opened, [])
      assert.deepEqual(await marksOf(node), [])
    })

    it(`is not marked if its TLS is classical, with postQuantumProtocols [${postQuantumProtocols}]`, async () => {
      const node = await start(RECOMMENDED, { require: 'known-peers', postQuantumProtocols })

      await dial(node, classicalKubo, direction)
      await expectConnection(node, classicalKubo, direction, CLASSICAL_TLS)
      assert.deepEqual(await marksOf(node), [])
    })
  })

  it('is pushed onto /noise by an altered TLS proposal only while it is unmarked', async () => {
    // Without identify, Kubo learns no address that leads around the proxy.
    const unmarked = await start(RECOMMENDED, { require: 'known-peers' }, { services: {} })
    const marked = await start(RECOMMENDED, { require: 'known-peers' }, { services: {} })
    const altered = async (listener: any): Promise<Multiaddr> => alteringRelay(listener, TLS)

    await dial(unmarked, kubo, direction, altered)
    await expectConnection(unmarked, kubo, direction, CLASSICAL_NOISE)

    await dial(marked, kubo, 'outbound')
    await marked.hangUp(kubo.peerId)

    // Kubo's dial may succeed, since it ends its handshake before we learn who it is. It may also find the last connection.
    await eventually(async () => {
      await dial(marked, kubo, direction, altered).catch(() => {})
      assert.equal(marked.refusals[0], `${direction} /noise known-peer`)
    })
    assert.deepEqual(marked.opened.map(({ security }) => security), [POST_QUANTUM_TLS])
  })

  RULES.forEach(require => {
    it(`can be dialed under "${require}" once this has marked it, after a restart too`, async () => {
      const folder = mkdtempSync(path.join(tmpdir(), 'marks-'))
      const datastore = new LevelDatastore(folder)
      const options = { datastore, privateKey: await generateKeyPair('Ed25519') }

      try {
        await datastore.open()

        const node = await start(RECOMMENDED, { require }, options)

        await dial(node, kubo, direction)
        await expectConnection(node, kubo, direction, POST_QUANTUM_TLS)
        await node.hangUp(kubo.peerId)
        node.opened.length = 0
        await dial(node, kubo, 'outbound')
        await expectConnection(node, kubo, 'outbound', POST_QUANTUM_TLS)

        await node.stop()
        await datastore.close()
        await datastore.open()

        const restarted = await start(RECOMMENDED, { require }, options)

        assert.deepEqual(await marksOf(restarted), [String(kubo.peerId)])
        await dial(restarted, kubo, 'outbound')
        await expectConnection(restarted, kubo, 'outbound', POST_QUANTUM_TLS)
        assert.deepEqual([...node.refusals, ...restarted.refusals], [])
      } finally {
        await stopAll()
        await datastore.close()
        rmSync(folder, { recursive: true })
      }
    })
  })
}

describe('Kubo through a relay', () => {
  const running: Kubo[] = []

  afterEach(async () => Promise.all([stopAll(), running.pop()?.stop()]))

  for (const policy of [undefined, ALWAYS]) {
    it(`is post-quantum in both directions ${policy == null ? 'with no policy' : 'under "always"'}`, async () => {
      const relay = await startNode(RECOMMENDED, { services: { identify: identify(), relay: circuitRelayServer() } })
      const circuit = `${relay.getMultiaddrs()[0]}/p2p-circuit`
      const kubo = await startKubo({ relay: relay.getMultiaddrs()[0] })

      running.push(kubo)
      await eventually(() => { assert.ok(relay.services.relay.reservations.has(kubo.peerId)) })

      for (const direction of DIRECTIONS) {
        const node = await start(RECOMMENDED, policy, { addresses: { listen: [circuit] }, transports: [tcp(), circuitRelayTransport()] })

        await dial(node, kubo, direction, async listener => multiaddr(`${circuit}/p2p/${listener.peerId}`))
        await expectConnection(node, kubo, direction, POST_QUANTUM_TLS, true)
      }
    })
  }
})
