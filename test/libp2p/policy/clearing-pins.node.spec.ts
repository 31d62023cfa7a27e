import { expect } from 'aegir/chai'
import { noise, noiseHFS } from '../../../src/index.ts'
import { link, stopAll } from '../../fixtures/nodes.ts'
import { expectRefused, guardedNode } from './guarded-node.ts'
import { allWritten, lastingStore } from './marks.ts'
import { KNOWN, afterFirstMeeting, expectPinned, meet, pinningNode, storedPin, victim, warningsOf } from './pins.ts'

describe('a pin that is cleared or rolled back', () => {
  afterEach(stopAll)

  for (const method of ['clearKnownPeer', 'clearKnownPeers']) {
    for (const where of ['this node', 'another node on the store', 'a node without the option']) {
      it(`is removed by ${method} on ${where}, and the next proof is pinned`, async () => {
        const datastore = lastingStore()
        const other = await (where.startsWith('another') ? pinningNode : guardedNode)(KNOWN, { datastore })
        const { node, peer } = await afterFirstMeeting(KNOWN, datastore)
        const clearer = where === 'this node' ? node : other

        await clearer.services.policy[method](method === 'clearKnownPeer' ? peer.peerId : undefined)
        expect(await storedPin(datastore, peer)).to.equal(undefined)

        await meet(node, await peer.impostor([noise()]))
        await meet(node, await peer.impostor())
        await allWritten(node)
        await expectRefused(node, await peer.honest(), new RegExp(`pinned to ${peer.forged}`))
        expect(await storedPin(datastore, peer)).to.equal(peer.forged)
      })
    }
  }

  it('is removed by allowRollback, and is not made again before endRollback', async () => {
    const { node, peer, datastore } = await afterFirstMeeting({ require: 'always' })

    await node.services.policy.allowRollback(peer.peerId)
    await meet(node, await peer.impostor())
    await meet(await peer.honest(), node)
    await meet(node, await peer.impostor([noiseHFS()]))
    await allWritten(node)
    expect(await storedPin(datastore, peer)).to.equal(undefined)
    expect(await warningsOf(node)).to.equal('')

    await node.services.policy.endRollback(peer.peerId)
    await meet(await peer.honest(), node)
    await expectPinned(node, peer)
  })

  it('is set aside, and kept, while the peer is in rollbacks', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()

    await node.stop()

    const lenient = await pinningNode({ ...KNOWN, rollbacks: [peer.peerId] }, { datastore })

    await meet(lenient, await peer.impostor())
    await meet(lenient, await peer.impostor([noise()]))
    await lenient.stop()
    expect(await storedPin(datastore, peer)).to.equal(peer.fingerprint)
  })

  for (const method of ['clearKnownPeer', 'allowRollback']) {
    it(`differs from a pin of the configuration, which holds after ${method} with a warning`, async () => {
      const peer = await victim()
      const node = await pinningNode({ ...KNOWN, pins: peer.pins })

      await node.services.policy[method](peer.peerId)
      await expectPinned(node, peer)
      expect(await warningsOf(node)).to.include(`${method} removes only what is stored`)
    })
  }

  it('doesn\'t come back from a connection that was open when it was cleared', async () => {
    const [node, peer] = [await pinningNode(KNOWN), await victim()]

    await link(await peer.impostor(), node)
    await allWritten(node)
    await node.services.policy.clearKnownPeer(peer.peerId)
    await node.dial(peer.peerId)
    await allWritten(node)
    await link(node, await peer.honest())
  })
})
