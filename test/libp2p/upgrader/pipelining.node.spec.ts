import { getEventListeners } from 'node:events'
import { connect } from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { identify } from '@libp2p/identify'
import { mplex } from '@libp2p/mplex'
import { noise as stockNoise } from '@libp2p/noise'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { loadDh } from '../../../src/crypto/index.ts'
import { NoiseHFS, noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { NodeSecurity } from '../../../src/libp2p/node-security.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { bytes, line } from '../../fixtures/bytes.ts'
import { countedDial as dial, countingProxy } from '../../fixtures/flights.ts'
import { HYBRID, alteringRelay, expectEcho, link, serve, startNode, stopAll } from '../../fixtures/nodes.ts'
import { pipe } from '../../fixtures/pipe.ts'
import { TLS } from '../../fixtures/tls.ts'

const ours = (): any[] => [noiseHFS(), noise()]
const policy = (require: any, more = {}): any => ({ services: { policy: postQuantumPolicy({ require, ...more }) } })
const HEADER = line('/multistream/1.0.0')

describe('round trips until a dial resolves', () => {
  afterEach(stopAll)

  const both = { streamMuxers: [yamux(), mplex()] }
  const opposite = { streamMuxers: [mplex(), yamux()] }

  for (const [name, dialer, dialerOptions, listener, listenerOptions, protocol, roundTrips] of [
    ['stock to stock', [stockNoise()], {}, [stockNoise()], {}, '/noise', 2],
    ['ours to ours', ours(), {}, ours(), {}, HYBRID, 2],
    ['ours to stock', ours(), {}, [stockNoise()], {}, '/noise', 2],
    ['ours to stock, two muxers', ours(), both, [stockNoise()], opposite, '/noise', 2],
    ['ours to ours, two muxers', ours(), both, ours(), both, HYBRID, 2],
    ['ours to ours, two muxers in opposite orders', ours(), both, ours(), opposite, HYBRID, 2],
    ['stock to ours, two muxers', [stockNoise()], both, ours(), both, '/noise', 3],
    ['stock to ours with offerAllMuxers', [stockNoise()], both, [noiseHFS(), noise({ offerAllMuxers: true })], both, '/noise', 2],
    ['hybrid only', [noiseHFS()], both, ours(), opposite, HYBRID, 1],
    ['our noise() only', [noise()], {}, [stockNoise()], {}, '/noise', 1],
    ['always', ours(), policy('always'), ours(), {}, HYBRID, 1],
    ['a function that requires it', ours(), policy(async () => true), ours(), policy('always'), HYBRID, 1],
    ['a function that exempts the peer', ours(), policy(() => false), [stockNoise()], {}, '/noise', 2],
    ['a function that never answers', ours(), policy(async () => new Promise(() => {})), ours(), {}, HYBRID, 2],
    ['a function that throws', ours(), policy(() => { throw new Error('no list') }), ours(), {}, HYBRID, 2],
    ['a dry run', ours(), policy('always', { dryRun: true }), [stockNoise()], {}, '/noise', 2],
    ['pipelining off on the other encrypter', [noiseHFS({ pipelining: false }), noise()], {}, [stockNoise()], {}, '/noise', 3],
    ['stock as the fallback', [noiseHFS(), stockNoise()], {}, [stockNoise()], {}, '/noise', 3],
    ['TLS kept, to a Noise-only peer', [...ours(), tls()], {}, [stockNoise()], {}, '/noise', 3],
    ['TLS kept, to a peer with TLS', [...ours(), tls()], {}, [tls(), stockNoise()], {}, TLS, 3],
    ['TLS kept, to ours', [...ours(), tls()], policy('always'), ours(), {}, HYBRID, 2],
    ['TLS kept, and stock as the fallback', [noiseHFS(), tls(), stockNoise()], {}, [stockNoise()], {}, '/noise', 4]
  ] as any[]) {
    it(`${name}: ${roundTrips}`, async () => {
      expect(await dial(await startNode(dialer, dialerOptions), await startNode(listener, listenerOptions))).to.deep.equal([protocol, roundTrips])
    })
  }

  it('known-peers: 2 and then 1, with TLS in the list too', async () => {
    for (const encrypters of [ours(), [...ours(), tls()]]) {
      const [dialer, listener] = [await startNode(encrypters, policy('known-peers')), await startNode(ours())]

      expect([await dial(dialer, listener), await dial(dialer, listener)]).to.deep.equal([[HYBRID, 2], [HYBRID, 1]])
    }
  })

  it('saves one over a WebSocket, and one inside pnet', async () => {
    const psk = new Uint8Array(95)
    generateKey(psk)

    for (const options of [{ addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] }, { connectionProtector: preSharedKey({ psk }) }]) {
      const [hybrid, stock] = [await startNode(ours(), options), await startNode([stockNoise()], options)]
      const [, baseline] = await dial(await startNode([stockNoise()], options), stock)

      expect(await dial(await startNode(ours(), options), stock)).to.deep.equal(['/noise', baseline])
      expect(await dial(await startNode([noiseHFS()], options), hybrid)).to.deep.equal([HYBRID, baseline - 1])
    }
  })

  it('saves one through a relay', async () => {
    const relay = await startNode([stockNoise(), noiseHFS()], { services: { identify: identify(), relay: circuitRelayServer() } })
    const options = { transports: [tcp(), circuitRelayTransport()], services: { identify: identify() }, addresses: { listen: [] } }
    const listener = await startNode(ours(), { ...options, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] } })
    const counts = []

    for (const pipelining of [false, true]) {
      const dialer = await startNode([noiseHFS({ pipelining })], options)
      const { address, roundTrips } = await countingProxy(relay.getMultiaddrs()[0])

      await dialer.dial(address)
      await until(async () => (await dialer.peerStore.get(relay.peerId)).protocols.length > 0 && listener.getMultiaddrs().length > 0)

      const before = roundTrips()
      const connection = await dialer.dial(multiaddr(`${address}/p2p-circuit/p2p/${listener.peerId}`))

      counts.push(roundTrips() - before)
      await expectEcho(connection)
    }

    expect(counts[1]).to.equal(counts[0] - 1)
  })
})

describe('a pipelined dial', () => {
  afterEach(stopAll)

  it('negotiates another\'s encrypter that comes first', async () => {
    const dialer = await startNode([tls(), noiseHFS({ keepOrder: true }), noise()])

    expect(await link(dialer, await startNode([...ours(), tls()]))).to.equal(TLS)
    expect(await link(dialer, await startNode([stockNoise()]))).to.equal('/noise')
  })

  it('names what was declined, and counts no failed handshake', async () => {
    const dialer = await startNode(ours())
    const err = await failureOf(dialer.dial((await startNode([tls()])).getMultiaddrs()))

    expect(err).to.include({ name: 'EncryptionFailedError' }).and.have.property('message').that.includes(`the peer declined ${HYBRID} and /noise`)
    expect(dialer.counts.libp2p_noise_xxhandshake_error_total).to.equal(0)
  })

  for (const [require, reason, words] of [['always', 'always-required', 'always requires'], ['known-peers', 'known-peer', 'before'], [() => true, 'required-of-peer', 'of this peer']] as const) {
    it(`keeps the refusal ${reason}, its event and its counter`, async () => {
      const privateKey = await generateKeyPair('Ed25519')
      const [dialer, hybrid, classical] = [await startNode(ours(), policy(require)), await startNode(ours(), { privateKey }), await startNode([stockNoise()], { privateKey })]
      const refusals: any[] = []

      dialer.services.policy.addEventListener('refusal', (event: any) => refusals.push(event.detail))
      await link(dialer, hybrid)
      expect(refusals).to.be.empty()

      for (const address of [classical.getMultiaddrs()[0], await alteringRelay(hybrid, HYBRID)]) {
        expect((await failureOf(dialer.dial(address, { force: true }))).message).to.include(`declined ${HYBRID}: refused /noise`).and.include(words)
        expect(refusals.splice(0)).to.deep.equal([{ peerId: hybrid.peerId, protocol: '/noise', direction: 'outbound', remoteAddr: address, reason, enforced: true }])
      }

      expect(dialer.counts).to.include({ libp2p_noise_policy_refusals_by_reason_total: 2, libp2p_noise_xxhandshake_error_total: 0 })
      expect(classical.seen).to.be.empty()
    })
  }

  it('sends nothing of a classical handshake that a slow function goes on to refuse', async () => {
    const received: Buffer[] = []
    let closed = false

    const port = await serve(socket => {
      socket.on('close', () => { closed = true }).on('data', (chunk: Buffer) => received.push(chunk)).write(HEADER + line('na'))
    })

    const { peerId } = await startNode([stockNoise()])
    const dialer = await startNode(ours(), policy(async () => setTimeout(100, true)))
    const { message } = await failureOf(dialer.dial(multiaddr(`/ip4/127.0.0.1/tcp/${port}/p2p/${peerId}`)))
    await until(() => closed)

    expect(Buffer.concat(received).toString('latin1')).to.equal(HEADER + line(HYBRID))
    expect(message).to.include('refused /noise')
  })

  it('keeps the refusal through a relay, which drops the listener\'s last words', async () => {
    const relay = await startNode([noiseHFS(), noise()], { services: { identify: identify(), relay: circuitRelayServer() } })
    const transports = [tcp(), circuitRelayTransport()]
    const listener = await startNode([stockNoise()], { transports, services: { identify: identify() }, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] } })
    const dialer = await startNode(ours(), { transports, services: { identify: identify(), ...policy('always').services } })

    await until(() => listener.getMultiaddrs().length > 0)

    expect((await failureOf(dialer.dial(listener.getMultiaddrs()[0]))).message).to.include('refused /noise')
    expect(dialer.counts.libp2p_noise_policy_refusals_by_reason_total).to.equal(1)

    // A browser has no second dial.
    NodeSecurity.of((dialer as any).components).redials = undefined

    expect((await failureOf(dialer.dial(listener.getMultiaddrs()[0]))).message).to.include('refused /noise')
    expect(dialer.counts.libp2p_noise_policy_refusals_by_reason_total).to.equal(2)
  })

  it('reports the refusal of a marked peer behind a relay that has none of the fallbacks either', async () => {
    const relay = await startNode([noiseHFS(), tls()], { services: { identify: identify(), relay: circuitRelayServer() } })
    const [transports, privateKey] = [[tcp(), circuitRelayTransport()], await generateKeyPair('Ed25519')]
    const listener = await startNode([tls()], { privateKey, transports, services: { identify: identify() }, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] } })
    const dialer = await startNode([noiseHFS(), stockNoise()], { transports, services: { identify: identify(), ...policy('known-peers').services } })

    await link(dialer, await startNode(ours(), { privateKey }))
    await dialer.hangUp(listener.peerId)
    await until(() => listener.getMultiaddrs().length > 0)

    expect((await failureOf(dialer.dial(listener.getMultiaddrs()[0]))).message).to.include('refused /noise')
    expect(dialer.counts.libp2p_noise_policy_refusals_by_reason_total).to.equal(1)
  })

  for (const [title, cuts, hasRedials] of [['once', 1, true], ['twice', 2, true], ['where there is no second dial, as in a browser', 1, false]] as const) {
    it(`reports no refusal if a relayed connection to a hybrid peer is cut ${title}`, async () => {
      const relay = await startNode(ours(), { services: { identify: identify(), relay: circuitRelayServer() } })
      const transports = [tcp(), circuitRelayTransport()]
      const listener = await startNode(ours(), { transports, services: { identify: identify() }, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] } })
      const dialer = await startNode(ours(), { transports, services: { identify: identify(), ...policy('always').services } })
      const { upgrader } = (listener as any).components
      const upgrade = upgrader.upgradeInbound.bind(upgrader)
      let left = cuts

      upgrader.upgradeInbound = async (raw: any, options: unknown) => left-- > 0 ? raw.addEventListener('message', () => raw.abort(new Error('cut'))) : upgrade(raw, options)

      if (!hasRedials) {
        NodeSecurity.of((dialer as any).components).redials = undefined
      }

      await until(() => listener.getMultiaddrs().length > 0)

      const outcome = await dialer.dial(listener.getMultiaddrs()[0]).then(({ encryption }) => encryption, ({ message }) => message)

      expect(outcome).to.not.include('refused')
      expect(outcome === HYBRID).to.equal(hasRedials && cuts === 1)
      expect(dialer.counts.libp2p_noise_policy_refusals_by_reason_total ?? 0).to.equal(0)
    })
  }

  it('still passes the gaters and checks the peer', async () => {
    const listener = await startNode(ours())
    const gated = await startNode([noiseHFS()], { connectionGater: { denyOutboundEncryptedConnection: () => true } })
    const impostor = listener.getMultiaddrs()[0].decapsulateCode(421).encapsulate(`/p2p/${gated.peerId}`)

    expect((await failureOf(gated.dial(listener.getMultiaddrs()))).message).to.include('denyOutboundEncryptedConnection')
    expect((await failureOf((await startNode([noiseHFS()])).dial(impostor))).message).to.include(`expected peer ${gated.peerId}`)
  })

  for (const [name, answer] of [
    ['another id', line(TLS)],
    ['the id behind control codes', line('\x1b[2J/noise')],
    ['an empty line', '\0'],
    ['a line past the limit', '\xff\x7f'],
    ['half an echo', line('/noise').slice(0, 4)],
    ['nothing', '']
  ]) {
    it(`fails, and tries nothing more, when the echo is ${name}`, async () => {
      const received: Buffer[] = []
      let [connections, closed] = [0, false]

      const port = await serve(socket => {
        connections++
        socket.on('close', () => { closed = true }).on('data', (chunk: Buffer) => {
          received.push(chunk)
          socket[chunk.includes(HYBRID) ? 'write' : 'end'](chunk.includes(HYBRID) ? HEADER + line('na') : answer, 'latin1')
        })
      })

      const dialer = await startNode(ours())
      const { message } = await failureOf(dialer.dial(multiaddr(`/ip4/127.0.0.1/tcp/${port}`)))
      await until(() => closed)

      expect(message).to.include(`the peer declined ${HYBRID} and /noise, or sent no echo`).and.match(/^[ -~]+$/)
      expect([connections, Buffer.concat(received).length]).to.deep.equal([1, (HEADER + line(HYBRID) + line('/noise')).length + 2 + 32])
      expect(dialer.seen).to.be.empty()
    })
  }

  it('wipes its ephemeral key and lets go of the signal, wherever it is aborted, closed or reset', async () => {
    const x25519 = await loadDh('25519')
    const live = new Set<unknown>()
    const generateKeyPair = async (): Promise<any> => {
      const pair = await x25519.generateKeyPair()

      live.add(pair)

      return { publicKey: pair.publicKey, dh: async (key: Uint8Array) => pair.dh(key), destroy: () => live.delete(pair) }
    }
    const { upgrader } = (await startNode([noiseHFS(), noise({ crypto: { dh: { ...x25519, generateKeyPair } } })], policy('known-peers')) as any).components
    const staticKeys = live.size
    const script = HEADER + line('na') + line('/noise') + '\0\x60abc'

    for (let cut = 0; cut <= script.length; cut++) {
      for (const end of ['abort', 'close', 'reset']) {
        const [raw, remote] = pipe()
        const controller = new AbortController()
        const failure = failureOf(upgrader._encryptOutbound(raw, { signal: controller.signal }))

        remote.send(bytes(script.slice(0, cut)))
        await until(() => Buffer.concat(raw.written).includes(cut < (HEADER + line('na')).length ? HYBRID : `${line('/noise')}\0\x20`))
        await { abort: () => controller.abort(), close: () => remote.close(), reset: () => remote.abort(new Error('reset')) }[end]()

        expect(await failure).to.have.property('name', 'EncryptionFailedError')
        await until(() => live.size === staticKeys && getEventListeners(controller.signal, 'abort').length === 0)
      }
    }
  })

  it('dials as libp2p does where the upgrader can\'t be changed, or secureOutbound has been', async () => {
    const spoiler = ({ upgrader }: any): object => [Object.freeze(upgrader)]

    class Subclass extends NoiseHFS {
      override async secureOutbound (connection: any): Promise<any> {
        return super.secureOutbound(connection)
      }
    }

    const listener = await startNode(ours())

    expect(await dial(await startNode([noiseHFS()], { services: { spoiler } }), listener)).to.deep.equal([HYBRID, 2])
    expect(await dial(await startNode([(components: any) => new Subclass(components)]), listener)).to.deep.equal([HYBRID, 2])
  })

  it('is accepted by our listener with everything in one chunk, behind a policy too', async () => {
    for (const options of [{}, policy('known-peers')]) {
      const listener = await startNode(ours(), options)
      const socket = connect(Number(String(listener.getMultiaddrs()[0]).split('/')[4]), '127.0.0.1')
      const echo = HEADER + line('na') + line('/noise')
      let received = Buffer.alloc(0)

      socket.on('data', (chunk: Buffer) => { received = Buffer.concat([received, chunk]) })
      socket.write(`${HEADER}${line('/other')}${line('/noise')}\0\x20${'\x09'.padEnd(32, '\0')}`)
      await until(() => received.length > echo.length + 2 && received.length === echo.length + 2 + received.readUInt16BE(echo.length))
      socket.destroy()

      expect(received.toString('latin1', 0, echo.length)).to.equal(echo)
    }
  })
})
