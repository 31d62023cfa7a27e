import { noise as chainsafeNoise } from '@chainsafe/libp2p-noise'
import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { HYBRID, expectEcho, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { acceptedBy, dialNative, overWebRTC, overWebRTCDirect, recordNative } from '../../fixtures/transports.ts'

const prologue = { prologueBytes: Uint8Array.of(1) }
const bound = { transcriptBinding: { mode: 'require' } } as const

const wrap = (factory: any) => (components: any) => {
  const inner = factory(components)

  return { protocol: inner.protocol, secureInbound: inner.secureInbound.bind(inner), secureOutbound: inner.secureOutbound.bind(inner) }
}

describe('an option that keeps peers out', () => {
  afterEach(stopAll)

  for (const [name, encrypters, message] of [
    ['a prologue on the hybrid alone', [noiseHFS(prologue), noise()], /^\/noise would admit the peers that prologueBytes keeps out/],
    ['a prologue on the fallback alone', [noiseHFS(), noise(prologue)], /^\/noise-mlkem.* prologueBytes/],
    ['a prologue on @libp2p/noise alone', [noiseHFS(), stockNoise(prologue)], /^\/noise-mlkem.* prologueBytes/],
    ['a prologue on @chainsafe/libp2p-noise alone', [noiseHFS(), chainsafeNoise(prologue)], /^\/noise-mlkem.* prologueBytes/],
    ['a prologue beside an empty one', [noiseHFS(prologue), noise({ prologueBytes: new Uint8Array(0) })], /^\/noise .*prologueBytes/],
    ['a prologue beside a stock fallback', [noiseHFS(prologue), stockNoise()], /^\/noise .*prologueBytes/],
    ['a prologue beside TLS', [noiseHFS(prologue), tls(), noise(prologue)], /^\/tls\/1.0.0 .*prologueBytes/],
    ['a prologue beside a second hybrid', [noiseHFS(prologue), noiseHFS({ protocol: '/other' })], /^\/other .*prologueBytes/],
    ['a prologue that a later encrypter replaces', [noise(prologue), noise()], /^\/noise .*prologueBytes/],
    ['a prologue inside a wrapper', [wrap(noiseHFS(prologue)), noise()], /^\/noise .*prologueBytes/],
    ['a required binding beside a stock fallback', [noiseHFS(bound), stockNoise()], /^\/noise .*"require" keeps out/],
    ['a required binding beside TLS', [noiseHFS(), tls(), noise(bound)], /^\/tls\/1.0.0 .*"require"/],
    ['a required binding beside one that only warns', [noiseHFS(bound), noise({ transcriptBinding: { mode: 'warn' } })], /^\/noise .*"require"/]
  ] as Array<[string, any[], RegExp]>) {
    it(`keeps the node from starting: ${name}`, async () => {
      expect(await failureOf(startNode(encrypters))).to.include({ name: 'InvalidConfigError' }).and.have.property('message').that.matches(message)
    })
  }

  it('fails every connection of a node whose encrypters are all wrapped, and so are not started', async () => {
    const [node, stranger] = [await startNode([wrap(noiseHFS(prologue)), wrap(noise())]), await startNode([stockNoise()])]

    await failureOf(stranger.dial(node.getMultiaddrs()))
    expect((await failureOf(node.dial(stranger.getMultiaddrs()))).message).to.include('prologueBytes keeps out')
    expect(node.seen).to.be.empty()
  })

  for (const fallback of [noise, stockNoise]) {
    it(`admits only those with the prologue, once ${fallback === noise ? 'our' : 'the stock'} fallback has it too`, async () => {
      const node = await startNode([noiseHFS(prologue), fallback(prologue)])

      for (const stranger of [stockNoise(), noiseHFS()]) {
        await failureOf((await startNode([stranger])).dial(node.getMultiaddrs()))
      }

      expect(node.seen).to.be.empty()
      expect(await link(await startNode([stockNoise(prologue)]), node)).to.equal('/noise')
      expect(await link(await startNode([noiseHFS(prologue)]), node)).to.equal(HYBRID)
    })
  }

  for (const [name, encrypters] of Object.entries({
    'the hybrid': [noiseHFS(bound), noise()],
    'the fallback': [noiseHFS(), noise(bound)],
    'an encrypter that a later one replaces': [noiseHFS(), noise(bound), noise()]
  })) {
    it(`requires a binding of the whole node if ${name} does, and a stock peer's dial fails`, async () => {
      const [node, stock] = [await startNode(encrypters), await startNode([stockNoise()])]

      await failureOf(stock.dial(node.getMultiaddrs()))
      expect((await failureOf(node.dial(stock.getMultiaddrs()))).message).to.include('sent no transcript binding')
      expect(node.seen).to.be.empty()
      expect(await link(await startNode([noise({ transcriptBinding: {} })]), node)).to.equal('/noise')
    })
  }

  it('stays with an encrypter that a service makes for its own streams', async () => {
    const node = await startNode([noiseHFS(), noise()], { services: { own: (components: any) => [noise({ ...prologue, ...bound, protocol: '/own' })(components)] } })

    expect(await link(await startNode([stockNoise()]), node)).to.equal('/noise')
  })

  for (const init of [prologue, bound]) {
    const member = { encrypters: [noiseHFS(init), noise(init)] }
    const stranger = { encrypters: [stockNoise()] }

    it(`covers a transport with its own encryption: ${Object.keys(init)}`, async () => {
      const inbound = await overWebRTCDirect(stranger, member)
      const { outers } = recordNative(inbound.listener)

      await failureOf(dialNative(inbound).then(expectEcho))
      await until(() => /keeps out a peer that has no tunnel/.test(outers[0]?.error?.message))
      expect(inbound.listener.seen).to.be.empty()

      expect((await failureOf(dialNative(await overWebRTCDirect(member, stranger)))).message).to.include('keeps out a peer that has no tunnel')
      expect(await dialNative(await overWebRTCDirect(member, member))).to.have.property('encryption', HYBRID)
    })
  }

  it('admits native WebRTC with a peer that has shown the prologue on the relay', async () => {
    const [ours, stock] = [{ encrypters: [noiseHFS(prologue), noise(prologue)] }, { encrypters: [stockNoise(prologue)] }]

    for (const [dialing, listening] of [[ours, stock], [stock, ours]]) {
      const pair = await overWebRTC(dialing, listening, [noise(prologue)])

      await expectEcho(await dialNative(pair))
      expect(await acceptedBy(pair.listener)).to.have.property('encryption', 'native')
    }
  })
})
