import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { noiseHFS } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { expectRefused, knownTo } from './guarded-node.ts'
import { allWritten, keyOf, lastingStore, meetHybridPeers } from './marks.ts'
import { KNOWN, afterFirstMeeting, expectPinned, meet, pinningNode, proving, storedPin, victim, warningsOf } from './pins.ts'

describe('a pin from a first proof', () => {
  afterEach(stopAll)

  it('is added to a mark that had none, which stays as it was', async () => {
    const [datastore, peer] = [lastingStore(), await victim()]
    const node = await pinningNode(KNOWN, { datastore })

    await meet(await peer.impostor([noiseHFS()]), node)
    await allWritten(node)

    const mark = await datastore.get(keyOf(peer.peerId))

    await meet(await peer.honest(), node)
    await allWritten(node)
    await expectPinned(node, peer)
    expect(await datastore.get(keyOf(peer.peerId))).to.deep.equal(mark)
  })

  it('goes to one of two keys that arrive together', async () => {
    const [peer, gate] = [await victim(), Promise.withResolvers<boolean>()]
    let waiting = 0
    const node = await pinningNode(KNOWN, { connectionGater: { denyInboundEncryptedConnection: async () => ++waiting > 0 && gate.promise } })
    const dials = [await peer.honest(), await peer.impostor()].map(async dialer => dialer.dial(node.getMultiaddrs()).catch(() => {}))

    await until(() => waiting + node.refusals.length === 2)
    gate.resolve(false)
    await Promise.all(dials)

    expect(node.refusals.map(({ reason }) => reason)).to.deep.equal(['pin-mismatch'])
  })

  it('is not made for a peer that a gater denies', async () => {
    const peer = await victim()
    let denied = 0
    const node = await pinningNode(KNOWN, { connectionGater: { denyOutboundEncryptedConnection: () => denied++ === 0 } })

    await failureOf(node.dial((await peer.impostor()).getMultiaddrs()))
    await meet(node, await peer.honest())
    await expectPinned(node, peer)
  })

  it('is made in a dry run, and is not replaced by a key that the dry run admits', async () => {
    const { node, peer, datastore } = await afterFirstMeeting({ ...KNOWN, dryRun: true })

    await node.stop()

    const restarted = await pinningNode({ ...KNOWN, dryRun: true }, { datastore })

    await meet(await peer.impostor(), restarted)
    await until(() => restarted.refusals.length === 1)
    await allWritten(restarted)

    expect(restarted.refusals[0]).to.deep.include({ reason: 'pin-mismatch', enforced: false, pinned: [peer.fingerprint], fingerprint: peer.forged })
    expect(await storedPin(datastore, peer)).to.equal(peer.fingerprint)
  })

  it('gives way to the configuration, and then follows the key that the peer proves', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()

    await node.stop()

    const rotated = await pinningNode({ ...KNOWN, pins: { [String(peer.peerId)]: peer.forged } }, { datastore })

    await expectRefused(rotated, await peer.honest(), new RegExp(`pinned to ${peer.forged}`))
    await link(rotated, await peer.impostor())
    await rotated.stop()
    expect(await storedPin(datastore, peer)).to.equal(peer.forged)
  })

  it('admits nobody under require: "pinned"', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()

    await node.stop()
    await expectRefused(await pinningNode({ require: 'pinned', pins: {} }, { datastore }), await peer.honest(), /admits only/)
  })

  it('stays when a flood evicts its mark', async () => {
    const datastore = lastingStore()
    const [node, peer] = [await pinningNode({ ...KNOWN, maxKnownPeers: 1 }, { datastore }), await victim()]

    await meet(await peer.honest(), node)
    await allWritten(node)
    await meetHybridPeers(node, 1, { direction: 'outbound' })
    await allWritten(node)

    expect(await datastore.has(keyOf(peer.peerId))).to.equal(false)
    expect(await knownTo(node)).to.include(String(peer.peerId))
    await expectPinned(node, peer)
  })

  it('is not stored for a peer whose mark finds no room, until the program dials that peer', async () => {
    const { node, datastore } = await afterFirstMeeting({ ...KNOWN, maxKnownPeers: 1 })
    const late = await victim()

    await link(await late.honest(), node)
    await allWritten(node)

    expect(await storedPin(datastore, late)).to.equal(undefined)
    expect(await warningsOf(node)).to.include('raise maxKnownPeers')

    await node.dial(late.peerId)
    await until(async () => await storedPin(datastore, late) === late.fingerprint)
  })

  it('has a limit, since the marks that make room can be evicted without end', async () => {
    const datastore = lastingStore()
    const node = await pinningNode({ ...KNOWN, maxKnownPeers: 4 }, { datastore })
    const pinCount = (): number => [...datastore.entries.keys()].filter(key => key.includes('/pinned-peers/')).length

    // A mark on TLS takes the place of one on the hybrid, and then moves to the hybrid.
    for (let i = 0; i < 8; i++) {
      const peer = await victim()

      await meet(await peer.impostor([tls()]), node)
      await allWritten(node)
      await meet(await peer.honest(), node)
      await allWritten(node)
    }

    expect(pinCount()).to.equal(4)
    expect(await warningsOf(node)).to.include('4 peers are pinned, so some others go unpinned')

    await meet(node, await startNode(proving()))
    await allWritten(node)
    expect(pinCount()).to.equal(5)
  })
})
