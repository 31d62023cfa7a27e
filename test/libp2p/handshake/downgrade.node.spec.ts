import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { HYBRID, alteringRelay, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls } from '../../fixtures/tls.ts'

const DOWNGRADES = 'libp2p_noise_security_protocol_downgrades_total'

describe('a relay that alters the proposal', () => {
  afterEach(stopAll)

  it('changes nothing when it alters nothing', async () => {
    const listener = await startNode([noiseHFS(), noise()])

    expect(await link(await startNode([noiseHFS(), noise()]), listener, await alteringRelay(listener))).to.equal(HYBRID)
  })

  it('downgrades nodes whose fallback is the stock noise', async () => {
    const listener = await startNode([noiseHFS(), stockNoise()])

    expect(await link(await startNode([noiseHFS(), stockNoise()]), listener, await alteringRelay(listener, HYBRID))).to.equal('/noise')
  })

  for (const services of [{}, { policy: postQuantumPolicy({ require: 'known-peers' }) }]) {
    it(`is caught by [noiseHFS(), noise()] with no options${'policy' in services ? ', behind a policy too' : ''}`, async () => {
      const [dialer, listener] = [await startNode([noiseHFS(), noise()], { services }), await startNode([noiseHFS(), noise()], { services })]
      const err = await failureOf(dialer.dial(await alteringRelay(listener, HYBRID)))

      expect(err.message).to.include('downgrade').and.include(HYBRID).and.include('uses /noise')
      expect(dialer.counts[DOWNGRADES]).to.equal(1)
      expect([...dialer.seen, ...listener.seen]).to.be.empty()
    })
  }

  it('gains nothing from [noiseHFS(), noise(), tls()]: TLS is post-quantum, and a fall past it is caught', async () => {
    const [dialer, listener] = [await startNode([noiseHFS(), noise(), tls()]), await startNode([noiseHFS(), noise(), tls()])]

    expect((await failureOf(dialer.dial(await alteringRelay(listener, HYBRID, TLS)))).message).to.include('downgrade detected')
    expect(await link(dialer, listener, await alteringRelay(listener, HYBRID, '/noise'))).to.equal(TLS)
    expect(securityOf(dialer.getConnections()[0]).postQuantum).to.equal(true)
  })

  it('pushes a peer whose TLS is classical onto that without the policy, and not with it', async () => {
    const services = { policy: postQuantumPolicy({ require: 'always' }) }
    const [node, guarded] = [await startNode([noiseHFS(), noise(), tls()]), await startNode([noiseHFS(), noise(), tls()], { services })]
    const peer = await startNode([noiseHFS(), noise(), classicalTls()])

    expect(await link(node, peer, await alteringRelay(peer, HYBRID))).to.equal(TLS)
    expect(await failureOf(guarded.dial(await alteringRelay(peer, HYBRID)))).to.have.property('message').that.includes(`refused ${TLS}`)
    await failureOf(peer.dial(await alteringRelay(guarded, HYBRID)))

    expect(guarded.seen).to.be.empty()
    expect(guarded.counts.libp2p_noise_policy_refusals_by_reason_total).to.equal(2)
  })
})

describe('transcript binding between honest nodes', () => {
  afterEach(stopAll)

  it('raises no false alarm, whatever each lists', async () => {
    const transcriptBinding = {}
    const lists = [
      [noiseHFS(), noise()], [noise(), noiseHFS()], [noise()], [stockNoise()], [noiseHFS(), stockNoise()], [noise(), tls()],
      [noise({ keepOrder: true }), tls(), noiseHFS()], [tls(), noiseHFS(), noise()], [noiseHFS({ transcriptBinding }), tls(), noise({ transcriptBinding })],
      [noiseHFS({ transcriptBinding: { variant: 'identity' } }), noiseHFS(), noise()]
    ]
    const nodes = await Promise.all([...lists, ...lists].map(async list => startNode(list)))
    const idsOf = (node: any): string[] => [...node.components.upgrader.getConnectionEncrypters().keys()]

    for (const dialer of nodes.slice(0, lists.length)) {
      for (const listener of nodes.slice(lists.length)) {
        expect(await link(dialer, listener)).to.equal(idsOf(dialer).find(id => idsOf(listener).includes(id)))
      }
    }

    expect(nodes.map(node => node.counts[DOWNGRADES] ?? 0)).to.deep.equal(nodes.map(() => 0))
  })

  it('keeps a node with a stale list from starting', async () => {
    const withList = (...securityProtocols: string[]): any[] => [noiseHFS(), noise({ transcriptBinding: { securityProtocols } })]

    for (const stale of [withList('/noise'), withList('/noise', HYBRID), withList(HYBRID, '/noise', TLS)]) {
      expect(await failureOf(startNode(stale))).to.have.property('message').that.includes(`the node's encrypters are [${HYBRID}, /noise]`)
    }

    await startNode(withList(HYBRID, '/noise'))
  })

  it('signs the order that is dialed, when the option gives the list as it was written', async () => {
    const securityProtocols = [HYBRID, '/noise', TLS]
    const dialer = await startNode([noiseHFS(), noise({ transcriptBinding: { securityProtocols } }), tls()])
    const listener = await startNode([tls(), noise()])

    // As written, the lists would lead to /noise, and this fall would pass.
    expect((await failureOf(dialer.dial(await alteringRelay(listener, TLS)))).message).to.include(`the signed lists lead to ${TLS}`)

    const lenient = await startNode([noiseHFS(), noise({ transcriptBinding: { securityProtocols, mode: 'warn' } }), tls()])

    await lenient.dial(await alteringRelay(listener, TLS)).catch(() => {})
    await until(() => listener.counts[DOWNGRADES] === 1)
    await startNode([noiseHFS(), noise({ transcriptBinding: { securityProtocols: [HYBRID, TLS, '/noise'] } }), tls()])
  })
})
