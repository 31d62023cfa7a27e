import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { fingerprintOf } from '../../../src/identity/index.ts'
import { InvalidConfigError, noise, noiseHFS, postQuantumPolicy, securityOf } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { countedDial } from '../../fixtures/flights.ts'
import { HYBRID, alteringRelay, expectEcho, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls } from '../../fixtures/tls.ts'
import { acceptedBy, dialNative, overWebRTC, overWebRTCDirect, startParty } from '../../fixtures/transports.ts'
import { seedOf } from '../../identity/provers.ts'
import { REFUSALS, expectRefused, guardedNode, upgradeNative, withRefusals } from './guarded-node.ts'
import { meet, pinningNode, proving, victim } from './pins.ts'

const PATHS: Array<[string, string, () => any[]]> = [
  ['another key', HYBRID, () => proving(seedOf(66))],
  ['the hybrid with no proof', HYBRID, () => [noiseHFS()]],
  ['post-quantum TLS', TLS, () => [tls()]],
  ['classical TLS', TLS, () => [classicalTls()]],
  ['our /noise', '/noise', () => [noise()]],
  ['stock /noise', '/noise', () => [stockNoise()]]
]

const MISMATCH = /the peer proved .*, and is pinned to [0-9a-f]{40}/

/** What the node gives its transports as it dials. The peer may never read the last of that, since a refusal resets the socket. */
function recordWrites ({ components: { upgrader } }: any): Buffer[] {
  const [writes, upgrade] = [[] as Buffer[], upgrader.upgradeOutbound.bind(upgrader)]

  upgrader.upgradeOutbound = async (raw: any, options: unknown) => {
    const sendData = raw.sendData.bind(raw)

    raw.sendData = (data: any) => writes.push(Buffer.from(data.subarray())) > 0 && sendData(data)

    return upgrade(raw, options)
  }

  return writes
}

describe('pins', () => {
  afterEach(stopAll)

  it('names no key exchange of TLS when it refuses a pinned peer that has only /noise', async () => {
    const peer = await victim()
    const node = await pinningNode({ require: 'known-peers', pins: peer.pins })
    const { message } = await failureOf(node.dial((await peer.impostor([stockNoise()])).getMultiaddrs()))

    expect(message).to.match(MISMATCH).and.not.include('key exchange')
  })

  for (const [path, protocol, encrypters] of PATHS) {
    for (const first of ['in the configuration', 'from its first proof']) {
      it(`refuses ${path} both ways from a peer with a pin ${first}, although the rule exempts it`, async () => {
        const peer = await victim()
        const node = await pinningNode({ require: () => false, pins: first === 'in the configuration' ? peer.pins : undefined })
        const honest = await peer.honest()

        if (first === 'from its first proof') {
          await meet(honest, node)
        }

        await expectRefused(node, await peer.impostor(encrypters()), MISMATCH)

        for (const refusal of node.refusals) {
          expect(refusal).to.deep.include({ reason: 'pin-mismatch', pinned: [peer.fingerprint], enforced: true })
          expect(refusal.fingerprint).to.equal(path === 'another key' ? peer.forged : undefined)
          expect(String(refusal.peerId)).to.equal(String(peer.peerId))
        }

        expect(node.refusals.map(({ direction }) => direction)).to.deep.equal(['outbound', 'outbound', 'inbound'])
        expect(node.refusals[2].protocol).to.equal(protocol)
        expect([await link(node, honest), await link(honest, node)]).to.deep.equal([HYBRID, HYBRID])
      })
    }

    it(`doesn't reveal the dialer to ${path}, with or without a peer id in the address`, async () => {
      const peer = await victim()
      const node = await pinningNode({ require: 'known-peers', pins: peer.pins })
      const [address] = (await peer.impostor(encrypters())).getMultiaddrs()
      const writes = recordWrites(node)

      for (const target of [address, address.decapsulateCode(421)]) {
        expect((await failureOf(node.dial(target))).message).to.match(MISMATCH)

        // Besides its proposals it may send one message, which is Noise's first or the ClientHello.
        expect(writes.splice(0).filter(bytes => !/\/[\w./-]{5,}\n$/.test(bytes.toString('latin1'))).length).to.be.at.most(1)
      }
    })
  }

  it('names both fingerprints to the caller', async () => {
    const peer = await victim()
    const [node, impostor] = [await pinningNode({ require: 'always', pins: peer.pins }), await peer.impostor()]

    expect((await failureOf(node.dial(impostor.getMultiaddrs()))).message).to.include(`proved the ML-DSA key ${peer.forged}, and is pinned to ${peer.fingerprint}`)
  })

  it('refuses the true peer on TLS, if someone on the path strips the hybrid', async () => {
    const peer = await victim()
    const [node, honest] = [await pinningNode({ require: 'always', pins: peer.pins }), await peer.honest()]

    expect((await failureOf(node.dial(await alteringRelay(honest, HYBRID)))).message).to.match(MISMATCH)
    await honest.dial(await alteringRelay(node, HYBRID)).catch(() => {})
    await until(() => node.refusals.length === 2)

    expect(node.refusals.map(({ protocol }) => protocol)).to.deep.equal([TLS, TLS])
    expect(node.seen).to.deep.equal([])
  })

  it('leaves other peers to the rule, on TLS too', async () => {
    const node = await pinningNode({ require: 'known-peers', pins: (await victim()).pins })

    for (const [, protocol, encrypters] of PATHS) {
      const other = await startNode(encrypters())
      const [address] = other.getMultiaddrs()

      expect([await link(node, other, address.decapsulateCode(421)), await link(node, other), await link(other, node)]).to.deep.equal(Array(3).fill(protocol))
    }
  })

  it('admits any key of a list, so that a key can be rotated', async () => {
    const peer = await victim()
    const node = await pinningNode({ require: 'known-peers', pins: { [String(peer.peerId)]: [peer.fingerprint, await fingerprintOf(peer.privateKey, { seed: seedOf(2) })] } })

    await meet(node, await peer.honest())
    await meet(node, await peer.impostor(proving(seedOf(2))))
    await expectRefused(node, await peer.impostor(), /is pinned to [0-9a-f]{40} or [0-9a-f]{40}/)
  })

  it('admits only the peers in pins under require: "pinned"', async () => {
    const peer = await victim()
    const node = await pinningNode({ require: 'pinned', pins: peer.pins })

    for (const [, , encrypters] of PATHS) {
      await expectRefused(node, await startNode(encrypters()), /admits only peers that prove a key from its pins/)
    }

    expect(new Set(node.refusals.map(({ reason }) => reason))).to.deep.equal(new Set(['not-pinned']))

    await expectRefused(node, await peer.impostor(), MISMATCH)
    await meet(node, await peer.honest())
    await meet(await peer.honest(), node)
  })

  it('reports in a dry run, and admits', async () => {
    const peer = await victim()
    const node = await pinningNode({ require: 'known-peers', pins: peer.pins, dryRun: true })

    await meet(node, await peer.impostor())
    await meet(await peer.impostor([tls()]), node)
    await meet(node, await peer.honest())
    await until(() => node.refusals.length === 2)

    expect(node.refusals[0]).to.deep.include({ reason: 'pin-mismatch', enforced: false, pinned: [peer.fingerprint], fingerprint: peer.forged })
    expect(node.refusals[1]).to.include({ reason: 'pin-mismatch', protocol: TLS })
    expect([node.counts[REFUSALS], node.counts.libp2p_noise_policy_dry_run_refusals_total]).to.deep.equal([0, 2])
  })

  it('dials a pinned peer in one round trip, and makes no pinned dialer wait', async () => {
    const peer = await victim()
    const [node, honest] = [await pinningNode({ require: 'known-peers', pins: peer.pins }), await peer.honest()]

    expect(await countedDial(node, honest)).to.deep.equal([HYBRID, 1])
    expect(await countedDial(honest, node)).to.deep.equal(await countedDial(honest, await startNode(proving())))
  })

  for (const [path, , encrypters] of PATHS.slice(0, 3)) {
    it(`fails the dial of a host that comes again with ${path}, so that it backs off`, async () => {
      const peer = await victim()
      const [node, impostor] = [await pinningNode({ require: 'always', pins: peer.pins }), await peer.impostor(encrypters())]

      await impostor.dial(node.getMultiaddrs()).catch(() => {})
      await until(() => node.refusals.length === 1)
      await failureOf(impostor.dial(node.getMultiaddrs(), { force: true }))
      await meet(await peer.honest(), node)
    })
  }

  it('refuses a native connection both ways, even where the user vouches for those', async () => {
    const peer = await victim()
    const node = await pinningNode({ require: () => false, pins: peer.pins, postQuantumProtocols: ['native'] })

    for (const method of ['upgradeInbound', 'upgradeOutbound']) {
      expect((await failureOf(upgradeNative(node, method, peer.peerId))).message).to.match(MISMATCH)
    }

    expect(node.refusals.map(({ protocol, reason }) => `${protocol} ${reason}`)).to.deep.equal(Array(2).fill('native pin-mismatch'))
  })

  it('holds through a relay, both ways', async () => {
    const peer = await victim()
    const relay = await startNode([noiseHFS()], { services: { identify: identify(), relay: circuitRelayServer() } })
    const behindRelay = async (party: any): Promise<any> => startParty(party, [tcp(), circuitRelayTransport()], [`${relay.getMultiaddrs()[0]}/p2p-circuit`])
    const node = withRefusals(await behindRelay({ encrypters: proving(), services: { policy: postQuantumPolicy({ require: 'known-peers', pins: peer.pins }) } }))
    const impostor = await behindRelay({ encrypters: proving(seedOf(66)), privateKey: peer.privateKey })

    expect((await failureOf(node.dial(impostor.getMultiaddrs()[0]))).message).to.match(MISMATCH)
    await impostor.dial(node.getMultiaddrs()[0]).catch(() => {})
    await until(() => node.refusals.length === 2)
    expect(node.getConnections(peer.peerId)).to.deep.equal([])

    await impostor.stop()
    await until(() => relay.getConnections(peer.peerId).length === 0)
    await link(node, await behindRelay({ encrypters: proving(), privateKey: peer.privateKey }))
  })

  it('gets its proofs through the tunnel on WebRTC', async () => {
    const [dialer, listener] = [await victim(), await victim()]
    const party = ({ privateKey }: any, { pins }: any): any => ({ privateKey, encrypters: proving(), services: { policy: postQuantumPolicy({ require: 'always', pins }) } })
    const pair = await overWebRTC(party(dialer, listener), party(listener, dialer))
    const connection = await dialNative(pair)

    await expectEcho(connection)

    expect([securityOf(connection).fingerprint, securityOf(await acceptedBy(pair.listener)).fingerprint]).to.deep.equal([listener.fingerprint, dialer.fingerprint])
  })

  for (const [path, encrypters] of [['another key in the tunnel', () => proving(seedOf(66))], ['no tunnel', () => [stockNoise()]]] as const) {
    it(`refuses WebRTC with ${path}`, async () => {
      const { privateKey, pins } = await victim()
      const pair = await overWebRTCDirect({ encrypters: proving(), services: { policy: postQuantumPolicy({ require: () => false, pins }) } }, { privateKey, encrypters: encrypters() })

      expect((await failureOf(dialNative(pair))).message).to.match(MISMATCH)
      expect(pair.dialer.seen).to.deep.equal([])
    })
  }

  describe('as an option', () => {
    it('is refused at the start of a node that checks no proofs', async () => {
      for (const pins of [(await victim()).pins, {}]) {
        expect(await failureOf(guardedNode({ require: 'always', pins }))).to.be.instanceOf(InvalidConfigError).with.property('message').that.includes('mlDsaIdentity()')
      }
    })

    it('takes ids and fingerprints as they are pasted, and a Map', async () => {
      const { peerId, fingerprint, honest, impostor } = await victim()
      const [good, bad] = [await honest(), await impostor()]
      const forms = [
        { [` /p2p/${peerId}\r\n`]: `"${fingerprint.toUpperCase()}",\r\n` },
        { [String(peerId.toCID())]: [`\uFEFF${fingerprint.replace(/..(?!$)/g, '$&:')}`] },
        new Map([[peerId, fingerprint.replace(/..../g, '$& ')]])
      ]

      for (const pins of forms) {
        const node = await pinningNode({ require: 'known-peers', pins })

        expect((await failureOf(node.dial(bad.getMultiaddrs()))).message).to.include(`pinned to ${fingerprint}`)
        await link(node, good)
      }
    })

    it('leaves out no pin that it can\'t read', async () => {
      const { peerId, fingerprint, pins } = await victim()
      const id = String(peerId)
      const cases: Array<[object, RegExp]> = [
        [{ pins: { [id]: undefined } }, /must be a fingerprint of 40 hex digits.*type undefined/],
        [{ pins: { [id]: [fingerprint, null] } }, /must be a fingerprint/],
        [{ pins: { [id]: fingerprint.slice(1) } }, /must be a fingerprint/],
        [{ pins: { [id]: 'ab'.repeat(32) } }, /is longer$/],
        [{ pins: { [id]: Promise.resolve(fingerprint) } }, /a promise: await it/],
        [{ pins: { [id]: [] } }, /empty list/],
        [{ pins: { [fingerprint]: id } }, /each key of pins takes a PeerId/],
        [{ pins: { ...pins, [String(peerId.toCID())]: fingerprint } }, /twice/],
        [{ pins: [[id, fingerprint]] }, /an object or a Map/],
        [{ pins: JSON.stringify(pins) }, /an object or a Map/],
        [{ pins: Promise.resolve(pins) }, /an object or a Map/],
        [{ pins, rollbacks: [id] }, /in pins and in rollbacks/],
        [{ pin: pins }, /write pins/],
        [{ require: 'pinned' }, /there is no such option/]
      ]

      for (const [init, message] of cases) {
        expect(() => postQuantumPolicy({ require: 'always', ...init })).to.throw(InvalidConfigError, message)
      }
    })
  })
})
