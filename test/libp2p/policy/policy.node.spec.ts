import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise as stockNoise } from '@libp2p/noise'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { MemoryDatastore } from 'datastore-core'
import { Key } from 'interface-datastore'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { bytes, text } from '../../fixtures/bytes.ts'
import { HYBRID, expectEcho, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { pipe } from '../../fixtures/pipe.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import { PREFIX, UNSAVED, expectRefused, guardedNode, knownTo, twins, upgradeNative } from './guarded-node.ts'

describe('postQuantumPolicy', () => {
  afterEach(stopAll)

  it('always: takes the hybrid, and refuses stock Noise, our noise and classical TLS', async () => {
    const node = await guardedNode({ require: 'always' })

    for (const encrypter of [stockNoise(), noise(), classicalTls()]) {
      await expectRefused(node, await startNode([encrypter]), /not a post-quantum connection, and the policy always requires one/)
    }

    const hybrid = await startNode([noiseHFS()])
    expect([await link(node, hybrid), await link(hybrid, node)]).to.deep.equal([HYBRID, HYBRID])
  })

  it('counts our post-quantum encrypters under any id, and lets no given id overrule what it saw', async () => {
    const services = { policy: postQuantumPolicy({ require: 'always', postQuantumProtocols: ['/tls/1.0.0', '/classical'] }) }
    const node = await startNode([noiseHFS({ protocol: '/mine' }), noise({ protocol: '/classical' }), tls()], { services })

    expect(await link(node, await startNode([noiseHFS({ protocol: '/mine' })]))).to.equal('/mine')
    expect(await link(node, await startNode([tls()]))).to.equal('/tls/1.0.0')
    await expectRefused(node, await startNode([noise({ protocol: '/classical' })]), /refused \/classical/)
    await expectRefused(node, await startNode([classicalTls()]), /refused \/tls.*its key exchange is X25519\)/)
    expect(await knownTo(node)).to.have.lengthOf(2)
  })

  for (const method of ['upgradeInbound', 'upgradeOutbound']) {
    it(`covers transports with their own encryption in ${method}`, async () => {
      const [hybrid] = await twins()
      const [always, known, lenient] = [await guardedNode({ require: 'always' }), await guardedNode({ require: 'known-peers' }), await guardedNode({ require: 'always', postQuantumProtocols: ['native'] })]

      expect(await failureOf(upgradeNative(always, method, hybrid.peerId))).to.include({ name: 'PostQuantumRequiredError', code: 'ERR_POST_QUANTUM_REQUIRED' })
      expect(always.seen).to.be.empty()

      await upgradeNative(lenient, method, hybrid.peerId)
      await upgradeNative(known, method, hybrid.peerId)
      await link(hybrid, known)

      expect(await failureOf(upgradeNative(known, method, hybrid.peerId))).to.have.property('message').that.matches(/refused native.*before/)
    })
  }

  for (const type of ['Ed25519', 'RSA']) {
    it(`known-peers: holds an ${type} peer to the hybrid once it has used it, until the mark is cleared`, async () => {
      const node = await guardedNode({ require: 'known-peers' })
      const [hybrid, classical] = await twins(type)
      const earlier = await node.dial(classical.getMultiaddrs())

      expect(await knownTo(node)).to.deep.equal([])
      await link(hybrid, node)

      expect(await knownTo(node)).to.deep.equal([hybrid.peerId.toString()])
      await expectRefused(node, classical, /has connected post-quantum before/)
      await expectEcho(earlier)
      expect(await link(node, await startNode([stockNoise()]))).to.equal('/noise')

      await node.services.policy.clearKnownPeer(hybrid.peerId)
      expect(await link(node, classical)).to.equal('/noise')
    })
  }

  it('known-peers: keeps its marks through a restart, in the documented format and outside the peer store', async () => {
    const datastore = new MemoryDatastore()
    const first = await guardedNode({ require: 'known-peers' }, { datastore })
    const [hybrid, classical] = await twins()

    await first.dial(hybrid.getMultiaddrs())
    await first.peerStore.delete(hybrid.peerId)
    await first.stop()

    const mark = JSON.parse(text(await datastore.get(new Key(PREFIX + hybrid.peerId.toCID().toString()))))
    expect(mark).to.have.all.keys('protocol', 'since', 'dialed', 'host').and.include({ protocol: HYBRID, dialed: true, host: '127.0.0.1', since: new Date(mark.since).toISOString() })

    const second = await guardedNode({ require: 'known-peers' }, { datastore })
    await expectRefused(second, classical, /before/)

    await second.stop()
    await second.start()
    await expectRefused(second, classical, /before/)

    await second.services.policy.clearKnownPeers()
    expect(await knownTo(second)).to.deep.equal([])
    await link(second, classical)
  })

  // Users have stored this form, so it must open in every later release.
  it('known-peers: reads version 1 marks, whatever their value', async () => {
    const datastore = new MemoryDatastore()
    await datastore.put(new Key(`${PREFIX}bafzbeie5745rpv2m6tjyuugywy4d5ewrqgqqhfnf445he3omzpjbx5xqxe`), bytes('not JSON'))

    expect(await knownTo(await guardedNode({ require: 'known-peers' }, { datastore }))).to.deep.equal(['QmYyQSo1c1Ym7orWxLYvCrM2EmxFTANf8wXmmE7DWjhx5N'])
  })

  it('known-peers: stops marking at the cap, and evicts nobody', async () => {
    const datastore = new MemoryDatastore()
    const [hybrid, classical] = await twins()
    const first = await guardedNode({ require: 'known-peers' }, { datastore })
    await link(first, hybrid)
    await first.stop()

    const node = await guardedNode({ require: 'known-peers', maxKnownPeers: 2 }, { datastore })
    await Promise.all([1, 2, 3].map(async () => link(await startNode([noiseHFS()]), node)))

    expect(await knownTo(node)).to.have.lengthOf(2).and.include(hybrid.peerId.toString())
    expect(node.counts[UNSAVED]).to.equal(2)
    await expectRefused(node, classical, /before/)
  })

  it('known-peers: marks no peer that a gater denies', async () => {
    const node = await guardedNode({ require: 'known-peers' }, { connectionGater: { denyOutboundEncryptedConnection: () => true } })
    await failureOf(node.dial((await startNode([noiseHFS()])).getMultiaddrs()))

    expect(await knownTo(node)).to.deep.equal([])
  })

  it('known-peers: refuses when a read fails, and remembers when a write fails', async () => {
    for (const [method, reason] of [['queryKeys', /could not be decided.*disk fault/], ['put', /before/]] as const) {
      const datastore: any = new MemoryDatastore()
      const original = datastore[method].bind(datastore)
      datastore[method] = (key: any, ...rest: unknown[]) => {
        if (String(key.prefix ?? key).startsWith('/libp2p-noise-hfs/')) {
          throw new Error('disk fault')
        }

        return original(key, ...rest)
      }

      const node = await guardedNode({ require: 'known-peers' }, { datastore })
      const [hybrid, classical] = await twins()

      if (method === 'put') {
        await link(node, hybrid)
        await until(() => node.counts[UNSAVED] === 1)
      }

      await expectRefused(node, classical, reason)
    }
  })

  it('a function: lets a peer be classical only by returning false', async () => {
    const [allowed, other] = [await startNode([stockNoise()]), await startNode([stockNoise()])]
    const node = await guardedNode({ require: async peerId => !peerId.equals(allowed.peerId) })

    expect([await link(node, allowed), await link(allowed, node)]).to.deep.equal(['/noise', '/noise'])
    await expectRefused(node, other, /requires one of this peer/)
    await expectRefused(await guardedNode({ require: (() => {}) as any }), other, /requires one of this peer/)
    await expectRefused(await guardedNode({ require: () => { throw new Error('no list') } }), other, /could not be decided.*no list/)
  })

  it('gives up on a function that never answers when the signal aborts', async () => {
    const node: any = await guardedNode({ require: async () => new Promise(() => {}) })
    const remotePeer = peerIdFromPrivateKey(await generateKeyPair('Ed25519'))
    const secure = node.components.upgrader.getConnectionEncrypters().get('/noise').secureOutbound(pipe()[0], { remotePeer, signal: AbortSignal.timeout(10) })

    expect(await failureOf(secure)).to.have.property('name', 'PostQuantumRequiredError')
  })

  it('keeps the node from starting if its hook doesn\'t take', async () => {
    for (const spoil of [
      (upgrader: any) => { const original = upgrader.getConnectionEncrypters(); upgrader.getConnectionEncrypters = () => new Map(original) },
      (upgrader: any) => Object.freeze(upgrader),
      (upgrader: any) => { upgrader.upgradeOutbound = undefined }
    ]) {
      const services = { spoiler: ({ upgrader }: any) => [spoil(upgrader)], policy: postQuantumPolicy({ require: 'always' }) }

      expect(await failureOf(startNode([noiseHFS(), noise()], { services }))).to.have.property('message').that.matches(/could not attach/)
    }
  })

  it('refuses bad options', () => {
    for (const init of [undefined, {}, { require: true }, { require: 'always', postQuantumProtocols: ['/noise'] }, { require: 'known-peers', maxKnownPeers: 0 }]) {
      expect(() => postQuantumPolicy(init as any)).to.throw().with.property('name', 'InvalidConfigError')
    }
  })
})
