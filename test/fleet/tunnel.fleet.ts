// The tunnel over QUIC, and beside a Kubo that has none.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { quic } from '@chainsafe/libp2p-quic'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { webRTCDirect } from '@libp2p/webrtc'
import { fingerprintOf, mlDsaIdentity } from '../../src/identity/index.ts'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../src/index.ts'
import { attemptOfConnection } from '../../src/libp2p/attempt.ts'
import { HYBRID, expectEcho, stopAll } from '../fixtures/nodes.ts'
import { LOOPBACK_ONLY, acceptedBy, recordNative, startParty } from '../fixtures/transports.ts'
import { onUpgrade } from '../fixtures/upgrades.ts'
import { testEndings } from '../libp2p/upgrader/tunnel/endings.ts'
import { eventually } from './eventually.ts'
import { startKubo } from './kubo.ts'
import type { Kubo } from './kubo.ts'
import type { PostQuantumPolicyInit } from '../../src/index.ts'
import type { Pair, Party } from '../fixtures/transports.ts'

const QUIC = '/ip4/127.0.0.1/udp/0/quic-v1'
const DIRECT = '/ip4/127.0.0.1/udp/0/webrtc-direct'

function under (require: PostQuantumPolicyInit['require'], dryRun = false): Party {
  return { services: { policy: postQuantumPolicy({ require, dryRun }) } }
}

async function overQuic (dialing: Party, listening: Party = {}): Promise<Pair> {
  const transports = [quic({ ipv6: false }), tcp()]
  const listener = await startParty(listening, transports, [QUIC, '/ip4/127.0.0.1/tcp/0'])

  return { dialer: await startParty(dialing, transports, []), listener, address: listener.getMultiaddrs().filter(address => String(address).includes('quic'))[0] }
}

/** The encryption that both ends report, once each has opened a stream. */
async function meet ({ dialer, listener, address }: Pair): Promise<string | undefined> {
  const dialed = await dialer.dial(address)
  const accepted = await acceptedBy(listener)

  await Promise.all([expectEcho(dialed, 100_000), expectEcho(accepted)])
  assert.deepEqual([accepted.encryption, securityOf(accepted)], [dialed.encryption, securityOf(dialed)])

  return dialed.encryption
}

describe('the tunnel over QUIC', () => {
  afterEach(stopAll)

  const content = { 'no policy': {}, 'a dry run': under('always', true), 'known-peers, with a stranger': under('known-peers'), 'an exemption': under(() => false) }

  for (const [what, party] of Object.entries(content)) {
    it(`is not tried under ${what}`, async () => {
      const pair = await overQuic(party)
      const { opened } = recordNative(pair.dialer)

      assert.equal(await meet(pair), 'native')
      assert.deepEqual(opened.filter(stream => stream.sent.includes('tunnel')), [])
    })
  }

  it('is made under "always", with a listener that has a policy or none', async () => {
    assert.equal(await meet(await overQuic(under('always'))), HYBRID)
    assert.equal(await meet(await overQuic(under('always'), under('always'))), HYBRID)
  })

  it('is made by nodes with a prologue, which refuse a peer that has no tunnel', async () => {
    const member = { encrypters: [noiseHFS({ prologueBytes: Uint8Array.of(1) })] }

    assert.equal(await meet(await overQuic(member, member)), HYBRID)
    await assert.rejects(meet(await overQuic(member, { encrypters: [stockNoise()] })), /prologueBytes keeps out/)
  })

  it('is made under known-peers once the peer is marked', async () => {
    const pair = await overQuic(under('known-peers'), under('known-peers'))

    await (await pair.dialer.dial(pair.listener.getMultiaddrs().filter(address => String(address).includes('/tcp/')))).close()
    assert.equal(await meet(pair), HYBRID)
  })

  it('is made by a node with an identity and no policy, which its peer may have pinned', async () => {
    const proving = { encrypters: [noiseHFS({ identity: mlDsaIdentity() })] }
    const { dialer, listener, address } = await overQuic(proving, { ...proving, ...under(() => false) })
    const impostor = await startParty({ privateKey: (dialer as any).components.privateKey }, [quic({ ipv6: false })], [])

    await expectEcho(await dialer.dial(address))
    assert.equal(securityOf(await acceptedBy(listener)).fingerprint, await fingerprintOf(dialer))

    const refused = once(listener.services.policy, 'refusal')

    await impostor.dial(address).catch(() => {})

    const [{ detail }] = await refused

    assert.deepEqual([detail.protocol, detail.reason], ['native', 'pin-mismatch'])
  })

  it('is made if a slow rule refuses, which is asked once', async () => {
    let asked = 0

    assert.equal(await meet(await overQuic(under(async () => sleep(50, ++asked > 0)))), HYBRID)
    assert.equal(asked, 1)
  })

  it('lets in a stock dialer that opens no stream', async () => {
    assert.equal(await meet(await overQuic({ encrypters: [stockNoise()], services: { identify: identify({ runOnConnectionOpen: false }) } })), 'native')
  })

  for (const [who, encrypters] of [['a stock listener', [stockNoise()]], ['one with tunnel: false', [noiseHFS({ tunnel: false }), noise()]]] as const) {
    it(`gives the policy's reason with ${who}`, async () => {
      const { dialer, address } = await overQuic(under('always'), { encrypters: [...encrypters] })

      await assert.rejects(dialer.dial(address), { name: 'PostQuantumRequiredError', message: /^refused native/ })
    })
  }

  // That muxer would spin for ever.
  for (const tunnel of [true, false]) {
    it(`makes no muxer for a dialer that has left, with tunnel: ${tunnel}`, async () => {
      const left = Promise.withResolvers<boolean>()
      const listening = { encrypters: [noiseHFS({ tunnel })], connectionGater: { denyInboundConnection: async () => left.promise } }
      const { dialer, listener, address } = await overQuic({ encrypters: [stockNoise()] }, listening)
      const pending = (): number => (listener as any).components.connectionManager.incomingPendingConnections
      let muxers = 0

      onUpgrade(listener, (outer, { muxerFactory }) => {
        muxerFactory.createStreamMuxer = () => muxers++
        outer.addEventListener('close', () => { left.resolve(false) })
      })

      const connection = await dialer.dial(address)

      await eventually(() => { assert.equal(pending(), 1) })
      connection.abort(new Error('gone'))
      await eventually(() => { assert.equal(pending(), 0) })
      assert.equal(muxers, 0)
    })
  }

  it('does not linger for a dialer that a gater has refused', async () => {
    const ready = Promise.withResolvers<boolean>()
    const { dialer, address } = await overQuic(under('always'), { connectionGater: { denyInboundEncryptedConnection: async () => ready.promise } })
    const connection = await dialer.dial(address)
    const tunnel: any = attemptOfConnection(connection).transport

    // The dialer would ignore a close.
    tunnel.onRemoteCloseWrite = () => {}
    ready.resolve(true)
    await once(connection, 'close', { signal: AbortSignal.timeout(5000) })
    assert.deepEqual(dialer.getConnections(), [])
  })

  testEndings(async () => overQuic(under('always')))
})

describe('Kubo, which has no tunnel,', () => {
  const transports = [quic({ ipv6: false }), webRTCDirect({ rtcConfiguration: LOOPBACK_ONLY })]
  let kubo: Kubo

  before(async () => { kubo = await startKubo({ udp: [QUIC, DIRECT] }) })
  after(async () => kubo.stop())
  afterEach(stopAll)

  function testOver (listen: string): void {
    const name = listen.replace(/.*\//, '')
    const addressOf = (node: Pick<Kubo, 'getMultiaddrs'>): any => node.getMultiaddrs().find(address => String(address).includes(name))

    it(`connects natively over ${name}, in both directions`, async () => {
      const [dialer, listener] = [await startParty({ services: { ping: ping() } }, transports, []), await startParty({ services: { ping: ping() } }, transports, [listen])]

      await dialer.dial(addressOf(kubo))
      await kubo.dial(addressOf(listener))

      for (const node of [dialer, listener]) {
        await eventually(() => { assert.deepEqual(node.getConnections().map(({ encryption }) => encryption), ['native']) })
        await node.services.ping.ping(kubo.peerId)
      }
    })

    it(`is refused over ${name} with the policy's reason, every time`, async () => {
      const dialer = await startParty(under('always'), transports, [])

      for (let i = 0; i < 8; i++) {
        await assert.rejects(dialer.dial(addressOf(kubo)), { name: 'PostQuantumRequiredError', message: /^refused native/ })
      }
    })
  }

  testOver(QUIC)
  testOver(DIRECT)
})
