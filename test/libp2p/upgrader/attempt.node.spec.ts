import { noise as stockNoise } from '@libp2p/noise'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { attemptOfConnection } from '../../../src/libp2p/attempt.ts'
import { protectionOf } from '../../../src/libp2p/key-exchange.ts'
import { NodeSecurity } from '../../../src/libp2p/node-security.ts'
import { failureOf } from '../../fixtures/async.ts'
import { HYBRID, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { connect, createPeer } from '../../fixtures/peers.ts'
import { TLS, classicalTls } from '../../fixtures/tls.ts'
import { upgradeNative } from '../policy/guarded-node.ts'

const psk = new Uint8Array(95)
generateKey(psk)

describe('the attempt of a connection', () => {
  afterEach(stopAll)

  for (const [where, options] of [['', {}], [', behind pnet', { connectionProtector: preSharedKey({ psk }) }]] as const) {
    it(`is there from connection:open on, with no policy${where}`, async () => {
      const node = await startNode([noiseHFS(), noise(), tls()], options)
      const seen: unknown[] = []

      node.addEventListener('connection:open', ({ detail }) => {
        const { stage, protocol, direction, peerId, keyExchange, signedProtocols } = attemptOfConnection(detail)

        seen.push([stage, protocol, direction, detail.remotePeer.equals(peerId), protectionOf(keyExchange), signedProtocols])
      })

      for (const [encrypters, protocol, protection, signed] of [
        [[noiseHFS()], HYBRID, 'post-quantum', undefined],
        [[noise(), noise({ protocol: '/mine' })], '/noise', 'classical', ['/noise', '/mine']],
        [[stockNoise()], '/noise', 'classical', undefined],
        [[tls()], TLS, 'post-quantum', undefined],
        [[classicalTls()], TLS, 'classical', undefined]
      ] as any[]) {
        const other = await startNode(encrypters, options)

        await link(node, other)
        await link(other, node)
        expect(seen.splice(0)).to.deep.equal(['outbound', 'inbound'].map(direction => ['secured', protocol, direction, true, protection, signed]))
      }

      await upgradeNative(node, 'upgradeInbound', (await startNode([])).peerId)
      expect(seen).to.deep.equal([['secured', 'native', 'inbound', true, 'unverified', undefined]])
    })
  }

  it('is put to the policy at each stage, a hybrid one too, and a dialer can still be refused unseen', async () => {
    const [node, other] = [await startNode([noiseHFS(), noise()]), await startNode([noiseHFS()])]
    const stages: string[] = []
    let refuseAt = ''

    NodeSecurity.of((node as any).components).policies.push({
      async admit ({ stage, keyExchange }: any) {
        stages.push(`${stage} ${protectionOf(keyExchange)}`)

        if (stage === refuseAt) {
          throw new Error('not this peer')
        }
      },
      wouldRefuse: async () => false,
      mayRefuseDialer: () => false,
      onOpen () {},
      onClose () {}
    } as any)

    refuseAt = 'authenticated'
    expect((await failureOf(node.dial(other.getMultiaddrs()))).message).to.include('at message 2: not this peer')
    expect(other.counts.libp2p_noise_xxhandshake_successes_total).to.equal(0)

    refuseAt = ''
    stages.length = 0
    await link(node, other)
    expect(stages.splice(0)).to.deep.equal(['chosen post-quantum', 'authenticated post-quantum', 'secured post-quantum'])
    await link(other, node)
    expect(stages).to.deep.equal(['chosen post-quantum', 'secured post-quantum'])
  })

  it('marks a peer of any post-quantum id behind a protector', async () => {
    const options = { connectionProtector: preSharedKey({ psk }) }
    const node = await startNode([noiseHFS({ protocol: '/mine' }), noise()], { ...options, services: { policy: postQuantumPolicy({ require: 'always' }) } })

    expect(await link(node, await startNode([noiseHFS({ protocol: '/mine' })], options))).to.equal('/mine')
    expect(await node.services.policy.listKnownPeers()).to.have.lengthOf(1)
    expect((await failureOf(node.dial((await startNode([stockNoise()], options)).getMultiaddrs()))).message).to.include('refused /noise')
  })

  it('has to pass every policy of the node, each by its own options', async () => {
    const node = await startNode([noiseHFS(), tls()], {
      services: {
        trial: postQuantumPolicy({ require: 'always', dryRun: true, postQuantumProtocols: ['native'] }),
        policy: postQuantumPolicy({ require: 'always' })
      }
    })

    expect((await failureOf(upgradeNative(node, 'upgradeInbound', (await startNode([])).peerId))).message).to.include('refused native')
  })

  it('shows nothing of itself in an encrypter\'s result', async () => {
    const bound = async (): ReturnType<typeof createPeer> => createPeer(noise({ transcriptBinding: { securityProtocols: ['/noise'] } }))
    const { outbound } = await connect(await bound(), await bound())

    expect(outbound).to.have.all.keys('connection', 'remotePeer', 'remoteExtensions', 'streamMuxer')
  })
})
