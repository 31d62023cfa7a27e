import { noise as stockNoise } from '@libp2p/noise'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { expect } from 'aegir/chai'
import { MemoryDatastore } from 'datastore-core'
import { loadEd25519 } from '../../../src/crypto/ed25519.ts'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf, tick, until } from '../../fixtures/async.ts'
import { link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import { REFUSALS, expectRefused, guardedNode, knownTo, twins, upgradeNative } from './guarded-node.ts'

describe('steering the policy', () => {
  afterEach(stopAll)

  for (const init of [{ require: 'always' }, { require: () => false }, { require: 'known-peers', dryRun: true }] as const) {
    it(`marks under ${init.require}${'dryRun' in init ? ' in a dry run' : ''}, so that a step back to known-peers holds`, async () => {
      const datastore = new MemoryDatastore()
      const [hybrid, classical] = await twins()
      const first = await guardedNode(init, { datastore })

      await link(hybrid, first)
      await first.stop()
      await expectRefused(await guardedNode({ require: 'known-peers' }, { datastore }), classical, /before/)
    })
  }

  it('tells a function of each classical connection once, behind pnet too', async () => {
    const psk = new Uint8Array(95)
    generateKey(psk)

    const options = { connectionProtector: preSharedKey({ psk }) }
    const calls: any[] = []
    const node = await startNode([noiseHFS(), noise()], { ...options, services: { policy: postQuantumPolicy({ require: (...args) => calls.push(args) < 0 }) } })
    const stock = await startNode([stockNoise()], options)

    await link(node, stock)
    await link(stock, node)

    expect(calls.map(([peerId, { remoteAddr, ...rest }]) => [String(peerId), String(remoteAddr.decapsulateCode(421)), rest])).to.deep.equal(
      node.getConnections().map(({ direction, remoteAddr }) => [String(stock.peerId), String(remoteAddr.decapsulateCode(421)), { protocol: '/noise', direction, known: false }])
    )
    expect(calls.map(([, { direction }]) => direction)).to.deep.equal(['outbound', 'inbound'])
  })

  it('exempts a transport of a known peer in one line, and reports it as classical', async () => {
    const node = await guardedNode({ require: (_, { known, protocol }) => known && protocol !== 'native' })
    const [hybrid, classical] = await twins()

    await link(hybrid, node)
    await expectRefused(node, classical, /requires one of this peer/)
    await upgradeNative(node, 'upgradeInbound', hybrid.peerId)

    expect((await node.services.policy.report()).classicalPeers.map((peer: any) => [String(peer.peerId), peer.protocol])).to.deep.equal([[String(hybrid.peerId), 'native']])
  })

  it('gives a function no longer over an inbound native connection than libp2p gives an upgrade', async () => {
    const node = await guardedNode({ require: async () => new Promise(() => {}) }, { connectionManager: { inboundUpgradeTimeout: 50 } })
    const [hybrid] = await twins()

    await failureOf(upgradeNative(node, 'upgradeInbound', hybrid.peerId, new AbortController().signal))
    expect(node.refusals.map(({ reason }) => reason)).to.deep.equal(['undecided'])
  })

  it('refuses a peer that was marked while its classical handshake ran', async () => {
    const [hybrid, classical] = await twins()
    const node = await guardedNode({ require: async (_, { known }) => known || await link(hybrid, node) == null })

    expect((await failureOf(node.dial(classical.getMultiaddrs()))).message).to.include('requires one of this peer')
  })

  it('refuses a marked peer at an address without an id before it learns who dialed', async () => {
    const [node, [hybrid, classical]] = [await guardedNode({ require: 'known-peers' }), await twins()]

    await link(hybrid, node)
    const refusal = await failureOf(node.dial(classical.getMultiaddrs()[0].decapsulateCode(421), { force: true }))
    await until(() => (classical as any).components.connectionManager.incomingPendingConnections === 0)

    expect(refusal.message).to.include('has connected post-quantum before')
    expect(classical.seen).to.deep.equal([])
    expect(node.refusals.map(({ peerId, reason }) => [String(peerId), reason])).to.deep.equal([[String(hybrid.peerId), 'known-peer']])
  })

  it('reports no refusal of a dial that is aborted while the peer\'s signature is checked', async () => {
    const [ed25519, stock, verified] = [await loadEd25519(), await startNode([stockNoise()]), Promise.withResolvers<void>()]
    const controller = new AbortController()
    const verify = async (...args: Parameters<typeof ed25519.verify>): Promise<boolean> => {
      if (Buffer.compare(args[0], stock.peerId.publicKey!.raw) !== 0) {
        return ed25519.verify(...args)
      }

      controller.abort()
      await verified.promise

      return true
    }
    const policy = postQuantumPolicy({ require: 'known-peers' })
    const node = await startNode([noiseHFS(), noise({ crypto: { verifier: { ...ed25519, verify } } })], { services: { policy } })

    await failureOf(node.dial(stock.getMultiaddrs()[0].decapsulateCode(421), { signal: controller.signal }))
    await until(() => node.counts.libp2p_noise_xxhandshake_error_total === 1)
    verified.resolve()
    await tick()

    expect(node.counts[REFUSALS]).to.equal(0)
  })

  it('asks again if the function threw when it was asked ahead', async () => {
    let calls = 0
    const require = (): boolean => {
      if (calls++ === 0) {
        throw new Error('not yet')
      }

      return false
    }

    expect(await link(await startNode([noiseHFS(), noise()], { services: { policy: postQuantumPolicy({ require }) } }), await startNode([stockNoise()]))).to.equal('/noise')
  })

  it('dryRun: connects, and reports each would-be refusal once with its peer', async () => {
    const node = await guardedNode({ require: 'always', dryRun: true })
    const [stock, overTls, hybrid] = [await startNode([stockNoise()]), await startNode([classicalTls()]), await startNode([noiseHFS()])]

    await link(node, stock)
    await link(node, stock, stock.getMultiaddrs()[0].decapsulateCode(421))
    await link(overTls, node)
    await link(hybrid, node)
    await upgradeNative(node, 'upgradeOutbound', stock.peerId)

    expect(node.refusals.map(({ peerId, protocol, direction, enforced }) => [String(peerId), protocol, direction, enforced])).to.deep.equal([
      [String(stock.peerId), '/noise', 'outbound', false],
      [String(stock.peerId), '/noise', 'outbound', false],
      [String(overTls.peerId), '/tls/1.0.0', 'inbound', false],
      [String(stock.peerId), 'native', 'outbound', false]
    ])
    expect(node.counts[REFUSALS]).to.equal(0)
    expect(node.errors[0]).to.include(`would have refused /noise with ${stock.peerId}`)
  })

  it('dryRun: says nothing of a connection that would have been admitted', async () => {
    const node = await guardedNode({ require: 'known-peers', dryRun: true })
    const [hybrid, classical] = await twins()

    await link(classical, node)
    await link(hybrid, node)
    await link(classical, node)

    expect(node.refusals.map(({ reason }) => reason)).to.deep.equal(['known-peer'])
  })

  it('dryRun: connects though the function throws or never answers', async () => {
    const stock = await startNode([stockNoise()])
    const [throwing, silent] = [await guardedNode({ dryRun: true, require: () => { throw new Error('no list') } }), await guardedNode({ dryRun: true, require: async () => new Promise(() => {}) })]

    expect([await link(throwing, stock), await link(stock, silent)]).to.deep.equal(['/noise', '/noise'])
    expect(throwing.refusals.map(({ reason }) => reason)).to.deep.equal(['undecided'])
  })

  it('takes an id as it is pasted, and names one that is none', async () => {
    const node = await guardedNode({ require: 'known-peers' })
    const { policy } = node.services
    const hybrid = await startNode([noiseHFS()])

    for (const id of [`${hybrid.peerId}`, `${hybrid.peerId.toCID()}`, ` "${hybrid.peerId}",\r\n`, `/p2p/${hybrid.peerId}`]) {
      await link(hybrid, node)
      await policy.clearKnownPeer(id)
      expect(await knownTo(node)).to.be.empty()
    }

    await link(hybrid, node)

    for (const call of [() => policy.clearKnownPeer('12D3\x1b'), () => policy.clearKnownPeer(), () => policy.allowRollback(''), () => policy.clearKnownPeers(hybrid.peerId), () => policy.clearKnownPeers(`${hybrid.peerId}`)]) {
      expect(await failureOf(call)).to.include({ name: 'InvalidUsageError' }).and.have.property('message').that.matches(/^[ -~]+$/)
    }

    expect(await failureOf(policy.clearKnownPeers({ singal: AbortSignal.abort() }))).to.have.property('name', 'InvalidConfigError')
    expect(await failureOf(policy.clearKnownPeers({ peerId: hybrid.peerId }))).to.have.property('name', 'InvalidUsageError')
    expect(await knownTo(node)).to.have.lengthOf(1)
  })

  it('lets one peer roll back, through its hybrid connections and a restart, until that is ended', async () => {
    const datastore = new MemoryDatastore()
    const [hybrid, classical] = await twins()
    const first = await guardedNode({ require: 'known-peers' }, { datastore })

    await link(hybrid, first)
    await first.services.policy.allowRollback(String(hybrid.peerId))
    await link(hybrid, first)
    expect(await link(classical, first)).to.equal('/noise')
    await first.stop()

    const node = await guardedNode({ require: 'known-peers' }, { datastore })
    await link(hybrid, node)

    expect(await link(classical, node)).to.equal('/noise')
    expect([await knownTo(node), (await node.services.policy.listRollbacks()).map(String)]).to.deep.equal([[], [String(hybrid.peerId)]])

    await node.services.policy.endRollback(hybrid.peerId)
    await link(hybrid, node)
    await expectRefused(node, classical, /before/)
  })

  it('says that a rollback does nothing under always', async () => {
    const node = await guardedNode({ require: 'always' })
    await node.services.policy.allowRollback(node.peerId)

    expect((await node.services.policy.report()).warnings.join()).to.include('refuses it all the same')
  })
})
