import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'
import { failureOf } from '../fixtures/async.ts'
import { HYBRID, alteringRelay, link, startNode, stopAll } from '../fixtures/nodes.ts'
import type { NoiseInit } from '../../src/index.ts'

const DRAFT = '/noise-mlkem768-hfs/0.1.0'

const both = (init: NoiseInit = {}): any[] => [noiseHFS(init), noiseHFS({ ...init, protocol: DRAFT }), noise(init)]

// As the other implementations on that id, it knows no binding.
const draftOnly = (): any[] => both({ transcriptBinding: { mode: 'off' } }).slice(1)

const policy = (require: 'always' | 'known-peers'): object => ({ services: { policy: postQuantumPolicy({ require }) } })

describe("a node that also offers the Working Draft's id", () => {
  afterEach(stopAll)

  it('is hybrid with peers on either id, in both directions and under the policy', async () => {
    const node = await startNode(both(), policy('always'))

    for (const [encrypters, protocol] of [[both(), HYBRID], [[noiseHFS(), noise()], HYBRID], [draftOnly(), DRAFT]] as any[]) {
      expect(await link(node, await startNode(encrypters))).to.equal(protocol)
      expect(await link(await startNode(encrypters), node)).to.equal(protocol)
    }

    expect(node.errors).to.be.empty()
  })

  it('is needed: the default set-up falls to /noise with such a peer', async () => {
    expect(await link(await startNode([noiseHFS(), noise()]), await startNode(draftOnly()))).to.equal('/noise')
  })

  it('stays hybrid when one id is stripped', async () => {
    const listener = await startNode(both())

    expect(await link(await startNode(both()), listener, await alteringRelay(listener, HYBRID))).to.equal(DRAFT)
    expect(await link(await startNode(both()), listener, await alteringRelay(listener, DRAFT))).to.equal(HYBRID)
  })

  for (const [when, init, stripped, landing] of [
    ['both ids are stripped', {}, [HYBRID, DRAFT], '/noise'],
    ['one id is stripped, if the hybrids send a binding', { transcriptBinding: {} }, [HYBRID], DRAFT]
  ] as const) {
    it(`refuses when ${when}`, async () => {
      const [dialer, listener] = [await startNode(both(init)), await startNode(both(init))]
      const err = await failureOf(dialer.dial(await alteringRelay(listener, ...stripped)))

      expect(err.message).to.include('downgrade').and.include(`uses ${landing}`)
      expect([...dialer.seen, ...listener.seen]).to.be.empty()
    })
  }

  it('has only the policy to protect a peer that sends no binding', async () => {
    const [listener, guarded] = [await startNode(draftOnly()), await startNode(both(), policy('known-peers'))]
    const stripped = await alteringRelay(listener, DRAFT)

    expect(await link(await startNode(both()), listener, stripped)).to.equal('/noise')
    expect(await link(guarded, listener)).to.equal(DRAFT)

    await guarded.hangUp(listener.peerId)

    expect(await failureOf(guarded.dial(stripped, { force: true }))).to.have.property('message').that.includes('post-quantum')
    expect(guarded.getConnections()).to.be.empty()
  })
})
