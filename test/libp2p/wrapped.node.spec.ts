import { noise as chainsafeNoise } from '@chainsafe/libp2p-noise'
import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'
import { failureOf } from '../fixtures/async.ts'
import { HYBRID, alteringRelay, link, startNode, stopAll } from '../fixtures/nodes.ts'
import { connect } from '../fixtures/peers.ts'
import { classicalTls } from '../fixtures/tls.ts'
import { upgradeNative } from './policy/guarded-node.ts'
import type { Factory } from '../fixtures/peers.ts'

type Wrap = (factory: Factory) => Factory

/** A wrapper that calls the encrypter through `call`. */
const wrapping = (call: (secure: any, stream: any, options: any) => unknown): Wrap => factory => components => {
  const inner = factory(components)

  return {
    protocol: inner.protocol,
    secureInbound: async (stream, options): Promise<any> => call(inner.secureInbound.bind(inner), stream, options),
    secureOutbound: async (stream, options): Promise<any> => call(inner.secureOutbound.bind(inner), stream, options)
  }
}

const standIn = (stream: any): unknown => new Proxy(stream, { get: (_, key) => key !== 'log' && typeof stream[key] === 'function' ? stream[key].bind(stream) : stream[key] })
const plain = wrapping((secure, stream, options) => secure(stream, options))

const WRAPPERS: Record<string, Wrap> = {
  'passes everything on': plain,
  'drops the options': wrapping((secure, stream) => secure(stream)),
  'replaces the stream': wrapping((secure, stream, options) => secure(standIn(stream), { ...options })),
  'replaces both': wrapping((secure, stream) => secure(standIn(stream))),
  'makes the encrypter anew for each call': factory => components => ({
    protocol: factory(components).protocol,
    secureInbound: async (stream, options) => factory(components).secureInbound(stream, options),
    secureOutbound: async (stream, options) => factory(components).secureOutbound(stream, options)
  })
}

const always = (): any => ({ services: { policy: postQuantumPolicy({ require: 'always' }) } })

describe('encrypters that a program wraps', () => {
  afterEach(stopAll)

  for (const [manner, wrap] of Object.entries(WRAPPERS)) {
    for (const transcriptBinding of [undefined, { mode: 'require' }] as const) {
      it(`catch a downgrade in mode ${transcriptBinding?.mode ?? 'enforce'}, if the wrapper ${manner}`, async () => {
        const encrypters = [wrap(noiseHFS()), wrap(noise({ transcriptBinding }))]
        const [wrapped, other] = [await startNode(encrypters), await startNode([noiseHFS(), noise()])]

        for (const [dialer, listener] of [[wrapped, other], [other, wrapped], [wrapped, await startNode(encrypters)]]) {
          expect((await failureOf(dialer.dial(await alteringRelay(listener, HYBRID), { force: true }))).message).to.include('downgrade detected')
          expect(await link(dialer, listener)).to.equal(HYBRID)
        }
      })
    }

    it(`fall back to a stock peer beside an unwrapped hybrid, with no warning, if the wrapper ${manner}`, async () => {
      const node = await startNode([noiseHFS(), wrap(noise())])

      expect(await link(node, await startNode([stockNoise()]))).to.equal('/noise')
      expect(node.errors).to.be.empty()
    })
  }

  it('count as post-quantum under an id of the program\'s own', async () => {
    for (const manner of ['passes everything on', 'drops the options', 'replaces the stream']) {
      const encrypters = [WRAPPERS[manner](noiseHFS({ protocol: '/mine' }))]
      const [dialer, listener] = [await startNode(encrypters, always()), await startNode(encrypters, always())]

      expect(await link(dialer, listener), manner).to.equal('/mine')
      expect(await dialer.services.policy.listKnownPeers()).to.have.lengthOf(1)
    }
  })

  it('are judged, and reported once, if a service wraps or adds entries as the node starts', async () => {
    const changer = (components: any): object => ({
      beforeStart () {
        const list = components.upgrader.getConnectionEncrypters()

        list.set('/noise', plain(() => list.get('/noise'))({})).set('/tls/1.0.0', tls()(components))
      },
      start () {},
      stop () {}
    })
    const node = await startNode([noiseHFS(), noise()], { services: { policy: postQuantumPolicy({ require: 'always', dryRun: true }), changer } })

    await link(node, await startNode([stockNoise()]))
    await link(node, await startNode([tls()]))
    await link(node, await startNode([classicalTls()]))
    expect(node.counts.libp2p_noise_policy_dry_run_refusals_total).to.equal(2)
    expect((await failureOf(node.dial(await alteringRelay(await startNode([noiseHFS(), noise()]), HYBRID)))).message).to.include('downgrade detected')
  })

  it('stop a dial to an address without an id before it reveals the dialer', async () => {
    const withoutEvents: Factory = components => noise()({ privateKey: components.privateKey, logger: components.logger, get upgrader () { return components.upgrader } })
    const listener = await startNode([noise()])

    for (const fallback of [withoutEvents, WRAPPERS['replaces the stream'](noise()), WRAPPERS['drops the options'](noise())]) {
      const dialer = await startNode([noiseHFS(), fallback], { services: { policy: postQuantumPolicy({ require: () => true }) } })

      expect((await failureOf(dialer.dial(listener.getMultiaddrs()[0].decapsulateCode(421)))).message).to.include('at message 2: refused /noise')
    }
  })

  it('count as post-quantum if a service adds one to the list', async () => {
    const adder = (components: any): object => [components.upgrader.getConnectionEncrypters().set('/mine', noiseHFS({ protocol: '/mine' })(components))]
    const node = await startNode([noiseHFS()], { services: { adder, ...always().services } })

    expect(await link(node, await startNode([noiseHFS({ protocol: '/mine' })]))).to.equal('/mine')
  })

  it('connect, if the program adds or patches an entry of a running node', async () => {
    const [node, listener]: any[] = [await startNode([noiseHFS()]), await startNode([noiseHFS()])]
    const list = node.components.upgrader.getConnectionEncrypters()
    const { secureOutbound } = list.get(HYBRID)

    list.get(HYBRID).secureOutbound = (stream: unknown, options: unknown) => secureOutbound(standIn(stream), options)
    expect(await link(node, listener)).to.equal(HYBRID)

    list.set('/mine', noiseHFS({ protocol: '/mine' })(node.components))
    expect(await link(node, await startNode([noiseHFS({ protocol: '/mine' })]))).to.equal('/mine')
  })

  for (const [given, copy] of Object.entries<(components: any) => object>({
    'no events': components => ({ get upgrader () { return components.upgrader } }),
    'a facade of the upgrader': components => {
      let facade: object

      return { events: components.events, get upgrader () { return (facade ??= Object.create(components.upgrader)) } }
    }
  })) {
    it(`stay behind the policy, and gain no guard with use, if one is given ${given}`, async () => {
      const copying = (factory: Factory): Factory => components => factory(Object.assign(copy(components), { privateKey: components.privateKey, logger: components.logger }))
      const [stock, hybrid] = [await startNode([stockNoise()]), await startNode([noiseHFS()])]

      for (const encrypters of [[copying(noiseHFS({ onWarning () {} })), noise()], [noiseHFS(), copying(noise())], [copying(noiseHFS({ onWarning () {} })), stockNoise()]]) {
        const node: any = await startNode(encrypters, always())
        const entry = (): unknown => node.components.upgrader.getConnectionEncrypters().get('/noise')
        const guard = entry()

        expect((await failureOf(node.dial(stock.getMultiaddrs()))).message).to.include('refused /noise')
        await failureOf(link(stock, node))
        await failureOf(upgradeNative(node, 'upgradeInbound', stock.peerId))
        expect(node.seen).to.be.empty()

        await node.stop()
        await node.start()
        expect([await link(node, hybrid), await link(hybrid, node), entry()]).to.deep.equal([HYBRID, HYBRID, guard])
      }
    })
  }

  it('catch a downgrade if nothing of this package is made before the first call', async () => {
    const lazy = (protocol: string, factory: Factory): Factory => components => ({
      protocol,
      secureInbound: async (stream, options) => factory(components).secureInbound(standIn(stream) as any, { ...options }),
      secureOutbound: async (stream, options) => factory(components).secureOutbound(standIn(stream) as any, { ...options })
    })
    const listener = await startNode([noiseHFS(), noise()])

    for (const services of [{}, { policy: postQuantumPolicy({ require: 'known-peers' }) }]) {
      const dialer = await startNode([lazy(HYBRID, noiseHFS()), lazy('/noise', noise())], { services })

      expect((await failureOf(dialer.dial(await alteringRelay(listener, HYBRID)))).message).to.include('downgrade detected')
    }
  })

  it('are not taken to be post-quantum where another encrypter really runs', async () => {
    const other: Factory = components => ({ ...plain(tls())(components), protocol: '/mine' })
    const dialer = await startNode([noiseHFS({ protocol: '/mine' }), other], always())

    expect((await failureOf(dialer.dial((await startNode([other])).getMultiaddrs()))).message).to.include('refused /mine')
  })

  it('are not what a stock encrypter of the same id is taken for', async () => {
    for (const stock of [stockNoise(), chainsafeNoise()]) {
      const node = await startNode([noiseHFS(), noise({ transcriptBinding: {} }), stock])

      expect(await link(node, await startNode([stockNoise()]))).to.equal('/noise')
      expect(node.errors.join()).to.include('onto /noise unnoticed')
    }
  })

  it('are not what a service makes for its own use, which binds nothing and displaces nothing', async () => {
    for (const encrypters of [[noiseHFS(), noise()], [noiseHFS(), stockNoise()], [plain(noiseHFS()), plain(noise())], [noiseHFS(), plain(stockNoise())]]) {
      const start = async (): Promise<any> => startNode(encrypters, { services: { own: (components: any) => ({ encrypter: noise()(components) }) } })
      const [alice, bob] = [await start(), await start()]

      expect((await connect(alice.services.own, bob.services.own)).outbound.remotePeer.equals(bob.peerId)).to.equal(true)
    }

    const services = { own: (components: any) => [noise()(components)] }
    const [dialer, listener] = [await startNode([noiseHFS(), noise({ transcriptBinding: {} })], { services }), await startNode([noiseHFS(), noise()])]

    expect(dialer.errors).to.be.empty()
    expect((await failureOf(dialer.dial(await alteringRelay(listener, HYBRID)))).message).to.include('downgrade detected')
  })
})
