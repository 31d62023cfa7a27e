import { identify } from '@libp2p/identify'
import { mplex } from '@libp2p/mplex'
import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../../../src/index.ts'
import { failureOf, until } from '../../../fixtures/async.ts'
import { patterned } from '../../../fixtures/bytes.ts'
import { ECHO, HYBRID, expectEcho, startNode, stopAll } from '../../../fixtures/nodes.ts'
import { acceptedBy, copyOf, dialNative, overWebRTC, overWebRTCDirect, recordNative } from '../../../fixtures/transports.ts'
import type { Pair, Party } from '../../../fixtures/transports.ts'

const TUNNEL = '/noise-tunnel/1.0.0'
const always = { services: { policy: postQuantumPolicy({ require: 'always' }) } }
const silent = { services: { identify: identify({ runOnConnectionOpen: false }) } }

/** Dials, checks that each end can open a stream, and gives the encryption that both report. */
async function meet (pair: Pair): Promise<string | undefined> {
  const dialed = await dialNative(pair)
  const accepted = await acceptedBy(pair.listener)

  await Promise.all([expectEcho(dialed), expectEcho(accepted)])
  expect(accepted).to.include({ encryption: dialed.encryption, multiplexer: dialed.multiplexer })

  return dialed.encryption
}

for (const [transport, over] of [['/webrtc', overWebRTC], ['/webrtc-direct', overWebRTCDirect]] as const) {
  describe(`the tunnel over ${transport}`, () => {
    afterEach(stopAll)

    it('makes one hybrid connection, which keeps its address, its direction and its lack of limits', async () => {
      const pair = await over()
      const { dialer, listener, address } = pair
      const dialed = await dialNative(pair)
      const accepted = await acceptedBy(listener)

      await expectEcho(dialed, 1_000_000)
      expect(String(dialed.remoteAddr)).to.equal(String(address))
      expect(String(accepted.remoteAddr)).to.include(`${transport}/`).and.include(String(dialer.peerId))

      for (const [node, connection, direction] of [[dialer, dialed, 'outbound'], [listener, accepted, 'inbound']] as const) {
        expect(connection).to.include({ encryption: HYBRID, multiplexer: '/yamux/1.0.0', direction, limits: undefined, direct: true })
        expect(securityOf(connection)).to.deep.equal({ postQuantum: true, keyExchange: 'X25519MLKEM768' })
        expect(node.getConnections(connection.remotePeer).filter(({ limits }) => limits == null)).to.deep.equal([connection])
      }
    })

    it('is admitted under "always", and sends none of the application\'s bytes outside it', async () => {
      const pair = await over(always, always)
      const records = [recordNative(pair.dialer), recordNative(pair.listener)]

      expect(await meet(pair)).to.equal(HYBRID)

      const sent = Buffer.concat(records.flatMap(({ opened }) => opened.map(stream => stream.sent)))

      expect(sent.length).to.be.above(2000)

      for (const secret of [ECHO, '/ipfs/id', Buffer.from(patterned(32))]) {
        expect(sent.includes(secret)).to.equal(false)
      }

      for (const { services } of [pair.dialer, pair.listener]) {
        const { bytes, classicalPeers } = await services.policy.report()

        expect(bytes).to.include({ classical: 0, unverified: 0 }).and.have.property('postQuantum').above(4000)
        expect(classicalPeers).to.deep.equal([])
      }
    })

    const lacking: Record<string, Party> = {
      'a stock peer': { encrypters: [stockNoise()] },
      'a peer with tunnel: false on the hybrid': { encrypters: [noiseHFS({ tunnel: false }), noise()] },
      'a peer with tunnel: false on the fallback': { encrypters: [noiseHFS(), noise({ tunnel: false })] },
      'a peer with no hybrid': { encrypters: [noise()] },
      'a peer with another hybrid alone': { encrypters: [noiseHFS({ protocol: '/other' }), noise()] },
      'a stock peer that opens no stream': { encrypters: [stockNoise()], ...silent }
    }

    for (const [who, party] of Object.entries(lacking)) {
      it(`stays native with ${who}, in both directions`, async () => {
        expect(await meet(await over({}, party))).to.equal('native')
        expect(await meet(await over(party, {}))).to.equal('native')
      })
    }

    it('is made between peers that met on /noise', async () => {
      const classicalFirst = { encrypters: [stockNoise(), noiseHFS({ keepOrder: true })] }

      expect(await meet(await over(classicalFirst, { encrypters: [noiseHFS(), stockNoise()] }))).to.equal(HYBRID)
    })

    it('is made between peers that run no identify', async () => {
      expect(await meet(await over(silent, silent))).to.equal(HYBRID)
    })

    it('gives the policy\'s reason to a refused dial, whichever end refuses first', async () => {
      const off = { encrypters: [noiseHFS({ tunnel: false }), noise()], ...always }

      for (let i = 0; i < 8; i++) {
        const { dialer, listener, address } = await over(i % 2 === 0 || transport === '/webrtc-direct' ? off : always, off)

        expect(await failureOf(dialer.dial(address))).to.have.property('message').that.matches(/^refused native .* always requires one/)
        expect(listener.seen).to.not.include('stream')
        await stopAll()
      }
    })
  })
}

describe('the tunnel', () => {
  afterEach(stopAll)

  it('costs nothing with a peer whose identify, over the relay, doesn\'t list it', async () => {
    const stock = { encrypters: [stockNoise()] }
    const [dialing, listening] = [await overWebRTC({}, stock), await overWebRTC(stock, {})]

    for (const [pair, node] of [[dialing, dialing.dialer], [listening, listening.listener]] as const) {
      const { opened } = recordNative(node)
      const { upgrader } = (node as any).components
      const steps: string[] = []

      for (const method of ['_encryptInbound', '_encryptOutbound']) {
        const original = upgrader[method]

        upgrader[method] = (stream: any, options: any) => steps.push(String(stream.remoteAddr)) && original.call(upgrader, stream, options)
      }

      expect(await meet(pair)).to.equal('native')
      expect(steps).to.not.be.empty()
      expect(steps.filter(address => address.includes('/webrtc'))).to.deep.equal([])
      expect(opened.filter(stream => stream.sent.includes(TUNNEL))).to.deep.equal([])
    }
  })

  it('is listed by identify only on a node that has WebRTC and can run it', async () => {
    const pair = await overWebRTC({}, { encrypters: [noiseHFS({ tunnel: false })] })
    const [one, other] = [await startNode([noiseHFS()]), await startNode([noiseHFS()])]

    await meet(pair)
    await one.dial(other.getMultiaddrs())
    expect([pair.dialer, pair.listener, one].map(node => node.getProtocols().includes(TUNNEL))).to.deep.equal([true, false, false])
  })

  it('writes the bytes of the specification, with message 1 in the first write', async () => {
    const pair = await overWebRTCDirect()
    const { opened } = recordNative(pair.dialer)
    const header = '\x13/multistream/1.0.0\n'

    await meet(pair)
    expect(opened).to.have.length(2)
    expect(opened[0].sent.toString('latin1')).to.equal(`${header}\x19/noise-tunnel/1.0.0/none\n`)
    expect(opened[1].sent.toString('latin1', 0, 90)).to.equal(`${header}\x14/noise-tunnel/1.0.0\n${header}\x1a${HYBRID}\n\x04\xc0`)

    // A peer that declines has been sent all of it, so none waited for an answer.
    const declining = await overWebRTCDirect({}, { encrypters: [stockNoise()] })
    const record = recordNative(declining.dialer)

    await meet(declining)
    expect(record.opened[1].sent).to.have.length(90 + 1216)
  })

  it('leaves a node with no muxer native, in both directions', async () => {
    expect(await meet(await overWebRTCDirect({ streamMuxers: [] }, {}))).to.equal('native')
    expect(await meet(await overWebRTCDirect({}, { streamMuxers: [] }))).to.equal('native')
  })

  it('gives the application every stream that a stock dialer opened while the listener decided', async () => {
    const connectionGater = { denyInboundUpgradedConnection: async () => new Promise<boolean>(resolve => setTimeout(resolve, 200, false)) }
    const connection = await dialNative(await overWebRTCDirect({ encrypters: [stockNoise()] }, { connectionGater }))

    await Promise.all(Array.from({ length: 25 }, async () => expectEcho(connection)))
  })

  const wrapped = (components: any): any => {
    const inner = noiseHFS()(copyOf(components))

    return { protocol: HYBRID, secureInbound: inner.secureInbound.bind(inner), secureOutbound: inner.secureOutbound.bind(inner) }
  }
  const bound = { transcriptBinding: { mode: 'enforce' } } as const
  const setUps: Record<string, [Party, Party]> = {
    'no pipelining': [{ encrypters: [noiseHFS({ pipelining: false }), noise()] }, {}],
    'a wrapped encrypter': [{ encrypters: [wrapped] }, { encrypters: [wrapped] }],
    'a first hybrid that the listener lacks': [{ encrypters: [noiseHFS({ protocol: '/other' }), noiseHFS()] }, {}],
    'a binding, and TLS ahead of the hybrid': [{ encrypters: [tls(), noiseHFS({ ...bound, keepOrder: true })] }, { encrypters: [tls(), noiseHFS(bound)] }],
    'muxers in opposite orders': [{ streamMuxers: [mplex(), yamux()] }, { streamMuxers: [yamux(), mplex()] }],
    'muxers that the handshake does not choose': [{}, { streamMuxers: [mplex(), yamux()], encrypters: [noiseHFS({ offerAllMuxers: false })] }]
  }

  for (const [setUp, parties] of Object.entries(setUps)) {
    it(`is made with ${setUp}`, async () => {
      expect(await meet(await overWebRTCDirect(...parties))).to.equal(HYBRID)
    })
  }

  it('is made through a relay by an encrypter that was given only some components', async () => {
    expect(await meet(await overWebRTC({}, { encrypters: [wrapped] }))).to.equal(HYBRID)
  })

  it('puts a peer that declines to the policy, once, at either end', async () => {
    for (const end of ['dialer', 'listener'] as const) {
      const stock = { encrypters: [stockNoise()] }
      const pair = await (end === 'dialer' ? overWebRTCDirect(always, stock) : overWebRTCDirect(stock, always))
      const refusals: string[] = []

      pair[end].services.policy.addEventListener('refusal', ({ detail }: any) => refusals.push(`${detail.protocol} ${detail.peerId}`))

      const failure = await failureOf(pair.dialer.dial(pair.address).then(expectEcho))

      await until(() => refusals.length > 0)
      expect(refusals).to.deep.equal([`native ${pair[end === 'dialer' ? 'listener' : 'dialer'].peerId}`])
      expect(pair[end].seen).to.deep.equal([])
      expect(failure.name === 'PostQuantumRequiredError').to.equal(end === 'dialer')
    }
  })

  it('turns the bare event of a dial that the listener cut short into an error', async () => {
    const { dialer, address } = await overWebRTC(always)
    const event: any = new Event('error')

    ;(dialer as any).components.transportManager.dialTransportForMultiaddr(address).dial = async () => Promise.reject(event)
    expect(await failureOf(dialer.dial(address))).to.include({ name: 'UnexpectedEndError', cause: event })
  })

  it('takes only true or false for its option', async () => {
    expect(await failureOf(startNode([noiseHFS({ tunnel: 'off' as any })]))).to.have.property('message', 'tunnel must be true or false')
  })
})
