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
import { failureOf } from '../../fixtures/async.ts'
import { bytes, text } from '../../fixtures/bytes.ts'
import { countedDial as dial } from '../../fixtures/flights.ts'
import { HYBRID, alteringRelay, expectEcho, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls, tlsOfTomorrow } from '../../fixtures/tls.ts'
import { PREFIX, expectRefused, guardedNode } from '../policy/guarded-node.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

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
    expect([await dial(node, hybrid), await dial(node, hybrid)]).to.deep.equal([[HYBRID, 1], [HYBRID, 1]])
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

      const broken = { queryKeys: datastore.queryKeys.bind(datastore), batch: datastore.batch.bind(datastore), has: datastore.has.bind(datastore), get }
      const policy = (components: any): unknown => postQuantumPolicy({ require: 'known-peers' })({ datastore: broken, upgrader: components.upgrader, events: components.events, logger: components.logger })
      const node = await startNode([noiseHFS(), tls(), noise()], { services: { policy } })

      expect([await dial(node, hybrid), await dial(node, overTls), await dial(node, overTls)]).to.deep.equal([[HYBRID, 1], [TLS, 4], [TLS, 3]])
    })
  }
})

describe('a dial to a peer whose certificate TLS can\'t use', () => {
  afterEach(stopAll)

  for (const pipelining of [true, false]) {
    it(`goes on to /noise, and tries TLS again the next time, with pipelining ${pipelining}`, async () => {
      const privateKey = await generateKeyPair('Ed25519')
      const node = await startNode([noiseHFS({ pipelining }), noise(), tls()])
      const peer = await startNode([stockNoise(), tlsOfTomorrow], { privateKey })
      const connection = await node.dial(peer.getMultiaddrs())

      await expectEcho(connection)
      expect([connection.encryption, securityOf(connection).postQuantum]).to.deep.equal(['/noise', false])
      await peer.stop()

      const mended = await startNode([stockNoise(), tls()], { privateKey, addresses: { listen: [String(connection.remoteAddr.decapsulateCode(421))] } })

      expect(await link(node, mended)).to.equal(TLS)
    })
  }

  it('is still stopped by the binding and by the policy, with the certificate as the cause', async () => {
    const [bound, stock] = [await startNode([noise(), tlsOfTomorrow]), await startNode([stockNoise(), tlsOfTomorrow])]
    const guarded = await guardedNode({ require: 'always' })

    expect((await failureOf((await startNode([tls(), noise()])).dial(bound.getMultiaddrs()))).message).to.match(/not valid yet; on a second dial: .*downgrade detected/)
    expect((await failureOf(guarded.dial(stock.getMultiaddrs()))).message).to.equal('The certificate is not valid yet')
    expect(guarded.seen).to.be.empty()
  })

  it('is not made again after another failure of TLS', async () => {
    const node = await startNode([noiseHFS(), tls(), noise()])
    const peer = await startNode([stockNoise(), (components: any) => Object.assign(tls()(components), { async secureInbound () { throw new Error('no') } })])

    await failureOf(node.dial(peer.getMultiaddrs()))
    expect(node.seen).to.be.empty()
  })
})
