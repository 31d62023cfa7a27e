import { noise as chainsafeNoise } from '@chainsafe/libp2p-noise'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { identify } from '@libp2p/identify'
import complianceTests from '@libp2p/interface-compliance-tests/connection-encryption'
import { mplex } from '@libp2p/mplex'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'
import { failureOf, until } from '../fixtures/async.ts'
import { bytes } from '../fixtures/bytes.ts'
import { HYBRID, expectEcho, link, startNode, stopAll } from '../fixtures/nodes.ts'
import { ENCRYPTERS, createPeer } from '../fixtures/peers.ts'

const MIB = 1024 * 1024
const ours = (): any[] => [noiseHFS(), noise()]

describe('real nodes', () => {
  afterEach(stopAll)

  it('move 1 MiB over the hybrid on TCP', async () => {
    expect(await link(await startNode(ours()), await startNode(ours()), undefined, MIB)).to.equal(HYBRID)
  })

  it('move 1 MiB over the hybrid on WebSocket', async () => {
    const options = { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] }

    expect(await link(await startNode(ours(), options), await startNode(ours(), options), undefined, MIB)).to.equal(HYBRID)
  })

  for (const [protocol, encrypters] of [[HYBRID, ours], ['/noise', () => [noise({ keepOrder: true }), noiseHFS()]]] as const) {
    it(`move 1 MiB over ${protocol} through a circuit relay, with no false alarm`, async () => {
      const relay = await startNode([stockNoise()], { services: { identify: identify(), relay: circuitRelayServer({ reservations: { applyDefaultLimit: false } }) } })
      const options = { transports: [tcp(), circuitRelayTransport()], services: { identify: identify() } }
      const dialer = await startNode(encrypters(), { ...options, addresses: { listen: [] } })
      const listener = await startNode(ours(), { ...options, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] } })

      await until(() => listener.getMultiaddrs().length > 0)

      expect(String(listener.getMultiaddrs()[0])).to.include('/p2p-circuit/')
      expect(await link(dialer, listener, undefined, MIB)).to.equal(protocol)
    })

    it(`take the roles of a hole punch on ${protocol}, with no false alarm`, async () => {
      const [dialer, listener] = [await startNode(encrypters()), await startNode(ours())]
      const [accepting, opening] = [dialer, listener].map((node: any) => node.components.upgrader)
      const upgradeOutbound = opening.upgradeOutbound.bind(opening)

      // The side that accepted the socket dials on it, and the one that opened it listens.
      accepting.upgradeInbound = accepting.upgradeOutbound
      opening.upgradeOutbound = async (raw: unknown, options: object) => upgradeOutbound(raw, { ...options, initiator: false })
      const connection = await listener.dial(dialer.getMultiaddrs())

      expect(connection).to.include({ encryption: protocol, direction: 'inbound' })
      await until(() => dialer.getConnections().length === 1)
    })
  }

  for (const type of ['secp256k1', 'RSA']) {
    it(`connect with a ${type} identity, bound or not`, async () => {
      const node = await startNode(ours(), { privateKey: await generateKeyPair(type as any) })

      expect(await link(await startNode(ours()), node)).to.equal(HYBRID)
      expect(await link(await startNode([noise({ keepOrder: true }), noiseHFS()]), node)).to.equal('/noise')
    })
  }

  for (const [name, stock] of [['@libp2p/noise', stockNoise], ['@chainsafe/libp2p-noise', chainsafeNoise]] as const) {
    it(`fall back to ${name}, in both directions`, async () => {
      const [hybrid, classical] = [await startNode(ours()), await startNode([stock()])]

      expect(await link(hybrid, classical, undefined, MIB)).to.equal('/noise')
      expect(await link(classical, hybrid, undefined, MIB)).to.equal('/noise')
    })

    it(`list noiseHFS() beside ${name}`, async () => {
      const mixed = await startNode([noiseHFS(), stock()])

      for (const [encrypters, protocol] of [[ours(), HYBRID], [[stock()], '/noise'], [[noise()], '/noise']] as const) {
        const other = await startNode([...encrypters])

        expect([await link(mixed, other), await link(other, mixed)]).to.deep.equal([protocol, protocol])
      }
    })
  }

  for (const [name, encrypters] of [['ours', ours], ['our noise()', () => [noise()]], ['@libp2p/noise', () => [stockNoise()]], ['@chainsafe/libp2p-noise', () => [chainsafeNoise()]]] as const) {
    it(`agree on a muxer with ${name} when the orders are opposite`, async () => {
      const one = await startNode(ours(), { streamMuxers: [yamux(), mplex()] })
      const other = await startNode([...encrypters()], { streamMuxers: [mplex(), yamux()] })

      await link(one, other)
      await link(other, one)

      expect(one.getConnections().map(connection => connection.multiplexer)).to.deep.equal(['/yamux/1.0.0', '/mplex/6.7.0'])
    })
  }

  it('refuse each other when one is hybrid only and the other classical only', async () => {
    const [hybrid, classical] = [await startNode([noiseHFS()]), await startNode([stockNoise()])]

    for (const [dialer, listener] of [[hybrid, classical], [classical, hybrid]]) {
      expect(await failureOf(dialer.dial(listener.getMultiaddrs()))).to.have.property('message').that.matches(/could not negotiate/)
    }

    expect([...hybrid.seen, ...classical.seen]).to.be.empty()
  })

  it('give the caller of dial the cause of a failed handshake', async () => {
    const [dialer, listener] = [await startNode([noiseHFS({ prologueBytes: Uint8Array.of(1) })]), await startNode(ours())]

    expect(await failureOf(dialer.dial(listener.getMultiaddrs()))).to.have.property('message').that.includes(`${HYBRID} handshake failed as initiator at message 2: decryption failed`)
    await until(() => listener.counts.libp2p_noise_post_quantum_handshake_error_total === 1)
  })

  it('send no WebSocket message that a hop with a limit of 64 KiB would refuse', async () => {
    const options = { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] }
    const [dialer, listener] = [await startNode(ours(), options), await startNode(ours(), options)]
    const connection: any = await dialer.dial(listener.getMultiaddrs())
    let longest = 0

    connection.maConn.websocket.addEventListener('message', ({ data }: any) => { longest = Math.max(longest, data.byteLength) })
    await expectEcho(connection, 1_000_000)

    expect(longest).to.be.within(60_000, 65_536 - 14)
  })

  it('close a WebSocket whose handshake failed or was refused', async () => {
    const options = { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] }

    for (const services of [{}, { policy: postQuantumPolicy({ require: 'always' }) }]) {
      const listener = await startNode(ours(), { ...options, services })
      const socket = new WebSocket(`ws://127.0.0.1:${String(listener.getMultiaddrs()[0]).split('/')[4]}`)

      socket.onopen = () => { socket.send(bytes('\x13/multistream/1.0.0\n\x07/noise\n\x00\x03abc')) }
      await until(() => socket.readyState === WebSocket.CLOSED)

      expect(listener.counts['policy' in services ? 'libp2p_noise_policy_refusals_by_reason_total' : 'libp2p_noise_xxhandshake_error_total']).to.equal(1)
    }
  })

  it('close a WebSocket that the policy refused after a stock handshake', async () => {
    const options = { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] }
    const listener = await startNode([noiseHFS(), stockNoise()], { ...options, services: { policy: postQuantumPolicy({ require: () => true }) } })
    const dialer = await startNode([stockNoise()], options)

    expect((await failureOf(dialer.dial(listener.getMultiaddrs()))).message).to.include('stream closed')
    expect(listener.seen).to.be.empty()
  })

  it('connect again after a restart', async () => {
    const [dialer, listener] = [await startNode(ours()), await startNode(ours())]
    await dialer.stop()
    await dialer.start()

    expect(await link(dialer, listener)).to.equal(HYBRID)
  })
})

for (const [name, factory] of ENCRYPTERS) {
  describe(`${name}: libp2p's compliance tests`, () => {
    complianceTests({
      setup: async (options: any) => (await createPeer(factory(), { privateKey: options?.privateKey })).encrypter,
      teardown: async () => {}
    })
  })
}
