import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf } from '../../fixtures/async.ts'
import { HYBRID, alteringRelay, link, startNode, stopAll } from '../../fixtures/nodes.ts'

const DOWNGRADES = 'libp2p_noise_security_protocol_downgrades_total'
const TLS = '/tls/1.0.0'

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

  it('pushes [noiseHFS(), noise(), tls()] onto TLS without the policy, and not with it', async () => {
    const encrypters = [noiseHFS(), noise(), tls()]
    const services = { policy: postQuantumPolicy({ require: 'always' }) }
    const [dialer, listener] = [await startNode(encrypters), await startNode(encrypters)]
    const guarded = await startNode(encrypters, { services })

    expect(await link(dialer, listener, await alteringRelay(listener, HYBRID, '/noise'))).to.equal(TLS)
    expect(await failureOf(guarded.dial(await alteringRelay(listener, HYBRID, '/noise')))).to.have.property('message').that.includes(`refused ${TLS}`)
    await failureOf(dialer.dial(await alteringRelay(guarded, HYBRID, '/noise')))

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
      [tls(), noiseHFS(), noise()], [noiseHFS({ transcriptBinding }), tls(), noise({ transcriptBinding })],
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

  it('logs one warning for a set-up that defeats itself', async () => {
    const services = { policy: postQuantumPolicy({ require: 'known-peers' }) }

    for (const [encrypters, options, warning] of [
      [[noiseHFS(), noise()], {}, undefined],
      [[noiseHFS()], {}, undefined],
      [[noise(), tls()], {}, undefined],
      [[noiseHFS(), stockNoise(), tls()], { services }, undefined],
      [[noise(), noiseHFS()], {}, /\/noise is listed before/],
      [[noise(), noiseHFS()], { services }, /\/noise is listed before/],
      [[noiseHFS(), stockNoise()], {}, /onto \/noise unnoticed/],
      [[noiseHFS(), noiseHFS({ protocol: '/mine' }), noise(), tls()], {}, /onto \/tls\/1.0.0 unnoticed/],
      [[stockNoise(), noiseHFS(), tls()], {}, /listed before.*unnoticed/]
    ] as any[]) {
      const { errors } = await startNode(encrypters, options)

      expect(errors).to.have.lengthOf(warning == null ? 0 : 1)
      expect(errors.join()).to.match(warning ?? /^$/)
    }
  })
})
