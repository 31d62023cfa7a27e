import { inspect } from 'node:util'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { fingerprintOf, mlDsaIdentity } from '../../src/identity/index.ts'
import { InvalidConfigError, InvalidUsageError, noise, noiseHFS, postQuantumPolicy, securityOf } from '../../src/index.ts'
import { NodeSecurity } from '../../src/libp2p/node-security.ts'
import { failureOf } from '../fixtures/async.ts'
import { countedDial } from '../fixtures/flights.ts'
import { HYBRID, link, startNode, stopAll } from '../fixtures/nodes.ts'
import { seedOf } from './provers.ts'

async function expectNoStart (message: RegExp, encrypters: () => any[], privateKey?: any): Promise<void> {
  expect(await failureOf(async () => startNode(encrypters(), { privateKey }))).to.be.instanceOf(InvalidConfigError).with.property('message').that.matches(message)
}

const withIdentity = (init?: any, more = {}): any[] => [noiseHFS({ identity: mlDsaIdentity(init), ...more }), tls(), noise()]

describe('the identity option', () => {
  afterEach(stopAll)

  it('shows each node the fingerprint that its peer knows as its own', async () => {
    const [dialer, listener] = [await startNode(withIdentity()), await startNode(withIdentity({ seed: seedOf(1) }))]

    await link(dialer, listener)

    expect(securityOf(dialer.getConnections()[0])).to.deep.equal({ postQuantum: true, keyExchange: 'X25519MLKEM768', fingerprint: await fingerprintOf(listener) })
    expect(securityOf(listener.getConnections()[0]).fingerprint).to.equal(await fingerprintOf(dialer)).and.to.match(/^[0-9a-f]{40}$/)
  })

  it('shows no fingerprint where there was no proof', async () => {
    const node = await startNode(withIdentity())

    for (const [encrypter, protocol] of [[noiseHFS(), HYBRID], [tls(), '/tls/1.0.0'], [noise(), '/noise']] as const) {
      const peer = await startNode([encrypter])

      expect([await link(node, peer), await link(peer, node)]).to.deep.equal([protocol, protocol])
      expect(node.getConnections(peer.peerId).map(connection => securityOf(connection).fingerprint)).to.deep.equal([undefined, undefined])
    }
  })

  it('costs no round trip', async () => {
    const plain = (): any[] => [noiseHFS(), tls(), noise()]

    expect(await countedDial(await startNode(withIdentity()), await startNode(withIdentity())))
      .to.deep.equal(await countedDial(await startNode(plain()), await startNode(plain())))
  })

  it('gives one libp2p key the same fingerprint each time, and another with a seed', async () => {
    const privateKey = await generateKeyPair('Ed25519')
    const seed = seedOf(1)
    const seeded = withIdentity({ seed })

    seed.fill(0)

    expect(await fingerprintOf(await startNode(withIdentity(), { privateKey, start: false }))).to.equal(await fingerprintOf(privateKey))
    expect(await fingerprintOf(await startNode(seeded, { privateKey }))).to.equal(await fingerprintOf(privateKey, { seed: seedOf(1) }))
      .and.not.to.equal(await fingerprintOf(privateKey))
  })

  it('gives each node its own key, if several share the option', async () => {
    const shared = withIdentity()

    expect(await fingerprintOf(await startNode(shared))).not.to.equal(await fingerprintOf(await startNode(shared)))
  })

  it('keeps its secret out of what a program can print', async () => {
    const identity = mlDsaIdentity({ seed: seedOf(171) })
    const node: any = await startNode([noiseHFS({ identity })])

    expect(inspect([identity, NodeSecurity.of(node.components).identity], { depth: 5, showHidden: true })).not.to.include('171')
  })

  for (const type of ['secp256k1', 'RSA'] as const) {
    it(`derives no key from an ${type} secret`, async () => {
      const privateKey = await generateKeyPair(type as any, 2048)

      await expectNoStart(new RegExp(`can find this node's ${type} key.*mlDsaIdentity\\({ seed }\\)`), withIdentity, privateKey)
      await expectNoStart(/the seed is taken from this node's/, () => withIdentity({ seed: privateKey.raw.slice(-32) }), privateKey)
      expect(await failureOf(fingerprintOf(privateKey))).to.be.instanceOf(InvalidConfigError)
    })
  }

  it('derives no key from what isn\'t the seed of a key that signs elsewhere', async () => {
    const key = await generateKeyPair('Ed25519')

    for (const raw of [undefined, new Uint8Array(0), new Uint8Array(64), key.publicKey.raw]) {
      await expectNoStart(/doesn't show its seed/, withIdentity, { type: key.type, publicKey: key.publicKey, sign: key.sign.bind(key), raw })
    }
  })

  it('refuses a secret that is also the static key of one of the node\'s encrypters', async () => {
    const privateKey = await generateKeyPair('Ed25519')
    const staticNoiseKey = privateKey.raw.slice(0, 32)

    await expectNoStart(/staticNoiseKey is the secret/, () => withIdentity({}, { staticNoiseKey }), privateKey)
    await expectNoStart(/staticNoiseKey is the secret/, () => [noiseHFS({ identity: mlDsaIdentity() }), noise({ staticNoiseKey })], privateKey)
    await expectNoStart(/staticNoiseKey is the secret/, () => withIdentity({ seed: seedOf(1) }, { staticNoiseKey: seedOf(1) }))
    await startNode(withIdentity({ seed: seedOf(1) }, { staticNoiseKey }), { privateKey })
  })

  it('runs no handshake with such a static key, if a program has wrapped the encrypters', async () => {
    const wrapped = (factory: any) => (components: any) => {
      const inner = factory(components)

      return { protocol: inner.protocol, secureInbound: inner.secureInbound.bind(inner), secureOutbound: inner.secureOutbound.bind(inner) }
    }
    const node = await startNode([noiseHFS({ identity: mlDsaIdentity({ seed: seedOf(1) }) }), noise({ staticNoiseKey: seedOf(1) })].map(wrapped))

    expect((await failureOf(link(node, await startNode([noise()])))).message).to.include('staticNoiseKey is the secret')
  })

  it('is refused if it comes after the policy has started, which would ignore its pins until then', async () => {
    const node: any = await startNode([noiseHFS()], { services: { policy: postQuantumPolicy({ require: 'always' }) } })

    expect(() => withIdentity()[0](node.components)).to.throw(InvalidConfigError, /make this encrypter when the node is created/)
  })

  it('refuses the public half of an Ed25519 key as its seed', async () => {
    const privateKey = await generateKeyPair('Ed25519')

    await expectNoStart(/taken from this node's public key/, () => withIdentity({ seed: privateKey.raw.slice(32) }), privateKey)
  })

  it('names the cause of any other mistake', async () => {
    await expectNoStart(/seed must be 32 bytes, and is 64 bytes/, () => withIdentity({ seed: new Uint8Array(64) }))
    await expectNoStart(/seed must be 32 bytes, and is not a Uint8Array but string$/, () => withIdentity({ seed: '01'.repeat(32) }))
    await expectNoStart(/write mlDsaIdentity\({ seed }\)/, () => withIdentity(seedOf(1)))
    await expectNoStart(/write seed/, () => withIdentity({ sead: seedOf(1) }))
    await expectNoStart(/pins belongs in the options of postQuantumPolicy/, () => withIdentity({ pins: {} }))
    await expectNoStart(/pins belongs in the options of postQuantumPolicy/, () => withIdentity({}, { pins: {} }))
    await expectNoStart(/give identity to noiseHFS/, () => [noiseHFS(), noise({ identity: mlDsaIdentity() })])
    await expectNoStart(/must all have the same seed/, () => [...withIdentity(), noiseHFS({ protocol: '/own/1', identity: mlDsaIdentity({ seed: seedOf(1) }) })])

    for (const identity of [mlDsaIdentity, true, 'ml-dsa']) {
      await expectNoStart(/identity must be mlDsaIdentity\(\)/, () => withIdentity({}, { identity }))
    }
  })

  it('says what fingerprintOf takes', async () => {
    const node = await startNode([noiseHFS()])

    expect(await failureOf(fingerprintOf(node))).to.be.instanceOf(InvalidUsageError).with.property('message').that.includes('has no ML-DSA key')
    expect(await failureOf(fingerprintOf(node.peerId as any))).to.be.instanceOf(InvalidUsageError).with.property('message').that.includes('securityOf')
  })
})
