import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { MemoryDatastore } from 'datastore-core'
import { Key } from 'interface-datastore'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../../src/index.ts'
import { tlsOffersPostQuantum } from '../../../src/libp2p/upgrader/tls/runtime.ts'
import { failureOf } from '../../fixtures/async.ts'
import { bytes, text } from '../../fixtures/bytes.ts'
import { countedDial as dial } from '../../fixtures/flights.ts'
import { HYBRID, alteringRelay, expectEcho, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls, tlsWith, withGroups } from '../../fixtures/tls.ts'
import { PREFIX, expectRefused, guardedNode } from '../policy/guarded-node.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

const orderOf = async (encrypters: any[]): Promise<string[]> => [...(await startNode(encrypters) as any).components.upgrader.getConnectionEncrypters().keys()]

describe('the order of a dial', () => {
  afterEach(stopAll)

  it('is post-quantum with every peer that can be, whatever the order of the list', async () => {
    const peers = [[[noise(), tls(), noiseHFS()], HYBRID], [[stockNoise(), tls()], TLS], [[tls(), stockNoise()], TLS]] as const
    const [h, t, n] = [noiseHFS(), tls(), noise()]

    for (const list of [[h, t, n], [h, n, t], [t, h, n], [t, n, h], [n, h, t], [n, t, h], [stockNoise(), t, h, n]]) {
      const node = await startNode(list)

      for (const [encrypters, protocol] of peers) {
        expect(await link(node, await startNode([...encrypters]))).to.equal(protocol)
      }

      expect(node.getConnections().map(connection => securityOf(connection).postQuantum)).to.deep.equal([true, true, true])
      expect(await link(node, await startNode([stockNoise()]))).to.equal('/noise')
      expect(node.errors).to.be.empty()
    }
  })

  it('leaves equals as they were listed', async () => {
    expect(await orderOf([noise({ protocol: '/b' }), noiseHFS({ protocol: '/z' }), noise(), tls(), noiseHFS(), noise({ protocol: '/a' })]))
      .to.deep.equal(['/z', HYBRID, TLS, '/b', '/noise', '/a'])
  })

  it('is the list\'s with keepOrder on either encrypter', async () => {
    expect(await orderOf([noise({ keepOrder: true }), tls(), noiseHFS()])).to.deep.equal(['/noise', TLS, HYBRID])
    expect(await orderOf([noise(), tls(), noiseHFS({ keepOrder: true })])).to.deep.equal(['/noise', TLS, HYBRID])
  })

  it('doesn\'t move TLS up where it offers no hybrid group', async () => {
    expect(await withGroups('X25519', async () => orderOf([noise(), tls(), noiseHFS()]))).to.deep.equal([HYBRID, '/noise', TLS])
  })

  for (const groups of ['auto', 'DEFAULT', 'X25519', 'P-256:X25519', 'X25519:X25519MLKEM768', '*X25519MLKEM768/X25519', '?x25519mlkem768:X25519', 'DEFAULT:-X25519MLKEM768', 'DEFAULT:-P-256']) {
    it(`rightly tells whether TLS offers a hybrid group with ${groups}`, async () => {
      const [client, server] = [await startNode([tlsWith(groups)]), await startNode([tlsWith('X25519MLKEM768')])]
      const connects = await client.dial(server.getMultiaddrs()).then(() => true, () => false)

      expect(await withGroups(groups, async () => tlsOffersPostQuantum())).to.equal(connects)
    })
  }
})

describe('a dial to a marked peer, with TLS in the list', () => {
  afterEach(stopAll)

  /** One identity with the hybrid, with TLS in its place, and with neither. */
  async function triplets (): Promise<TestNode[]> {
    const privateKey = await generateKeyPair('Ed25519')

    return Promise.all([[noiseHFS(), tls(), noise()], [tls(), stockNoise()], [stockNoise()]].map(async list => startNode(list, { privateKey })))
  }

  const keyOf = ({ peerId }: TestNode): Key => new Key(PREFIX + peerId.toCID().toString())

  for (const require of ['known-peers', 'always'] as const) {
    it(`${require}: takes 1 round trip on the hybrid and 3 on TLS, after a restart too`, async () => {
      const datastore = new MemoryDatastore()
      const [hybrid, overTls] = [await startNode([noiseHFS(), tls(), noise()]), await startNode([tls(), stockNoise()])]
      const first = await guardedNode({ require }, { datastore })

      expect([await dial(first, hybrid), await dial(first, overTls)]).to.deep.equal([[HYBRID, 2], [TLS, 3]])
      expect([await dial(first, hybrid), await dial(first, overTls)]).to.deep.equal([[HYBRID, 1], [TLS, 3]])
      await first.stop()

      const second = await guardedNode({ require }, { datastore })

      expect([await dial(second, hybrid), await dial(second, overTls)]).to.deep.equal([[HYBRID, 1], [TLS, 3]])
    })

    it(`${require}: follows a peer from the hybrid to TLS and back, with no failed dial`, async () => {
      const datastore = new MemoryDatastore()
      const node = await guardedNode({ require }, { datastore })
      const [hybrid, overTls] = await triplets()
      const stored = async (): Promise<string> => {
        await node.stop()
        await node.start()

        return JSON.parse(text(await datastore.get(keyOf(hybrid)))).protocol
      }

      await link(node, hybrid)
      expect([await dial(node, overTls), await dial(node, overTls), await stored()]).to.deep.equal([[TLS, 4], [TLS, 3], TLS])
      expect([await dial(node, hybrid), await dial(node, hybrid), await stored()]).to.deep.equal([[HYBRID, 2], [HYBRID, 1], HYBRID])

      await link(overTls, node)
      expect([await dial(node, hybrid), node.refusals]).to.deep.equal([[HYBRID, 1], []])
    })
  }

  it('reaches a peer that has only TLS left through a relay too', async () => {
    const relay = await startNode([tls()], { services: { identify: identify(), relay: circuitRelayServer() } })
    const options = { transports: [tcp(), circuitRelayTransport()], services: { identify: identify() } }
    const [address, privateKey] = [`${relay.getMultiaddrs()[0]}/p2p-circuit`, await generateKeyPair('Ed25519')]
    const node = await guardedNode({ require: 'always' }, options)

    await link(node, await startNode([noiseHFS()], { privateKey }))

    const peer = await startNode([tls()], { ...options, privateKey, addresses: { listen: [address] } })
    const connection = await node.dial(multiaddr(`${address}/p2p/${peer.peerId}`), { force: true })

    await expectEcho(connection)
    expect([connection.encryption, connection.direct, node.refusals]).to.deep.equal([TLS, false, []])
  })

  it('is refused once, with the reason, if the peer has neither left', async () => {
    const node = await guardedNode({ require: 'known-peers' })
    const [hybrid, , classical] = await triplets()

    await link(node, hybrid)
    await expectRefused(node, classical, /refused \/noise.*has connected post-quantum before/)
    expect([await dial(node, hybrid), await dial(node, hybrid)]).to.deep.equal([[HYBRID, 2], [HYBRID, 1]])
  })

  it('is not admitted on /noise or on classical TLS once it was marked on TLS', async () => {
    const privateKey = await generateKeyPair('Ed25519')
    const [node, peer] = [await guardedNode({ require: 'known-peers' }), await startNode([tls(), stockNoise()], { privateKey })]

    await link(peer, node)

    expect((await failureOf(node.dial(await alteringRelay(peer, TLS), { force: true }))).message).to.match(/refused \/noise.*before/)
    await expectRefused(node, await startNode([classicalTls()], { privateKey }), /refused \/tls.*before/)
  })

  for (const [fault, get] of [
    ['fails', async () => { throw new Error('no disk') }],
    ['hangs', async () => new Promise(() => {})],
    ['holds something else', async () => bytes('null')]
  ] as const) {
    it(`connects either way if the store ${fault} when a mark is read`, async () => {
      const datastore = new MemoryDatastore()
      const [hybrid, overTls] = [await startNode([noiseHFS()]), await startNode([tls()])]

      for (const peer of [hybrid, overTls]) {
        await datastore.put(keyOf(peer), new Uint8Array())
      }

      const broken = { queryKeys: datastore.queryKeys.bind(datastore), batch: datastore.batch.bind(datastore), get }
      const policy = (components: any): unknown => postQuantumPolicy({ require: 'known-peers' })({ datastore: broken, upgrader: components.upgrader, events: components.events, logger: components.logger })
      const node = await startNode([noiseHFS(), tls(), noise()], { services: { policy } })

      expect([await dial(node, hybrid), await dial(node, overTls), await dial(node, overTls)]).to.deep.equal([[HYBRID, 1], [TLS, 4], [TLS, 3]])
    })
  }
})
