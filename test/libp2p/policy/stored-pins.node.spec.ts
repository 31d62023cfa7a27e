import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { FsDatastore } from 'datastore-fs'
import { LevelDatastore } from 'datastore-level'
import { noise, noiseHFS } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { expectRefused, guardedNode, knownTo } from './guarded-node.ts'
import { allWritten, keyOf, lastingStore, meetHybridPeers } from './marks.ts'
import { meet, pinKeyOf, pinningNode, proving, victim } from './pins.ts'
import type { Victim } from './pins.ts'

const KNOWN = { require: 'known-peers' } as const

const storedPin = async (datastore: any, { peerId }: Victim): Promise<string | undefined> =>
  await datastore.has(pinKeyOf(peerId)) === true ? JSON.parse(new TextDecoder().decode(await datastore.get(pinKeyOf(peerId)))).fingerprint : undefined
const warningsOf = async (node: any): Promise<string> => (await node.services.policy.report()).warnings.join('\n')

/** A node that has pinned a peer's first proof, and has written that. */
async function afterFirstMeeting (init: any = KNOWN, datastore = lastingStore()): Promise<{ node: any, peer: Victim, datastore: any }> {
  const [node, peer] = [await pinningNode(init, { datastore }), await victim()]

  await meet(await peer.honest(), node)
  await until(async () => await storedPin(datastore, peer) != null)
  await allWritten(node)

  return { node, peer, datastore }
}

async function expectPinned (node: any, peer: Victim): Promise<void> {
  await expectRefused(node, await peer.impostor(), new RegExp(`pinned to ${peer.fingerprint}`))
}

describe('a pin from a first proof', () => {
  const folders: string[] = []

  afterEach(async () => {
    await stopAll()
    folders.splice(0).forEach(folder => { rmSync(folder, { recursive: true }) })
  })

  for (const Store of [FsDatastore, LevelDatastore]) {
    it(`lasts through a restart on ${Store.name}, and no other proof replaces it`, async () => {
      const peer = await victim()

      folders.push(mkdtempSync(path.join(tmpdir(), 'pins-')))

      for (const run of ['first', 'second', 'third']) {
        const datastore = new Store(folders[0])

        await datastore.open()

        const node = await pinningNode(KNOWN, { datastore })

        if (run !== 'first') {
          await expectPinned(node, peer)
          await expectRefused(node, await peer.impostor([tls()]), /proved no ML-DSA key/)
        }

        await link(node, await peer.honest())
        await node.stop()
        expect(await storedPin(datastore, peer)).to.equal(peer.fingerprint)
        await datastore.close()
      }
    })
  }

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

  it('follows another node on the store that has pinned the peer anew', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()
    const other = await pinningNode(KNOWN, { datastore })

    await expectPinned(other, peer)
    await other.services.policy.clearKnownPeer(peer.peerId)
    await meet(other, await peer.impostor())
    await allWritten(other)
    await meet(await peer.impostor(), node)
  })

  it('is not replaced by a key that another node on the store admitted just before', async () => {
    const [datastore, peer, gate] = [lastingStore(), await victim(), Promise.withResolvers<boolean>()]
    let waiting = 0
    const slow = await pinningNode(KNOWN, { datastore, connectionGater: { denyInboundEncryptedConnection: async () => ++waiting > 0 && gate.promise } })
    const node = await pinningNode(KNOWN, { datastore })

    await (await peer.impostor()).dial(slow.getMultiaddrs())
    await until(() => waiting === 1)
    await meet(await peer.honest(), node)
    await allWritten(node)
    gate.resolve(false)
    await until(() => slow.seen.includes('connection:open'))
    await allWritten(slow)

    expect(await storedPin(datastore, peer)).to.equal(peer.fingerprint)
  })

  it('is not taken for lost while another node on the store clears it and pins the peer anew', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()
    const [other, rotated, has] = [await pinningNode(KNOWN, { datastore }), await peer.impostor(), datastore.has.bind(datastore)]

    await other.services.policy.clearKnownPeer(peer.peerId)

    // The node has just missed the pin, and now looks for the record of its clearing.
    datastore.has = async (key: object) => {
      if (String(key).includes('/unpinned-peers/')) {
        delete datastore.has
        await meet(rotated, other)
        await allWritten(other)
      }

      return has(key)
    }

    await link(node, rotated)
    await allWritten(node)
    expect(await storedPin(datastore, peer)).to.equal(peer.forged)
  })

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

  it('doesn\'t come back from a connection that was open when it was cleared', async () => {
    const [node, peer] = [await pinningNode(KNOWN), await victim()]

    await link(await peer.impostor(), node)
    await allWritten(node)
    await node.services.policy.clearKnownPeer(peer.peerId)
    await node.dial(peer.peerId)
    await allWritten(node)
    await link(node, await peer.honest())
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

  it('holds, and is written again, if the store is wiped while the node runs', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()

    datastore.entries.clear()
    await knownTo(node)
    await expectPinned(node, peer)
    await allWritten(node)
    expect(await storedPin(datastore, peer)).to.equal(peer.fingerprint)
  })

  it('holds while the store fails, and no other proof is taken for a first one', async () => {
    const { node, peer, datastore } = await afterFirstMeeting()
    const [restarted, honest] = [await pinningNode(KNOWN, { datastore }), await peer.honest()]
    const has = datastore.has.bind(datastore)

    datastore.has = (key: object) => String(key).startsWith('/libp2p-noise-hfs') ? Promise.reject(new Error('no disk')) : has(key)

    await expectPinned(node, peer)
    await link(node, honest)
    await expectRefused(restarted, await peer.impostor(), /could not be decided which key this peer must prove \(no disk\)/)
    expect(restarted.refusals[0].reason).to.equal('marks-unreadable')

    delete datastore.has
  })

  for (const damage of ['', '{"fingerprint":"ab', '{"fingerprint":[]}']) {
    it(`refuses every key while its value is ${JSON.stringify(damage)}, until it is cleared`, async () => {
      const { node, peer, datastore } = await afterFirstMeeting()

      await node.stop()
      await datastore.put(pinKeyOf(peer.peerId), Buffer.from(damage))

      const restarted = await pinningNode(KNOWN, { datastore })

      await expectRefused(restarted, await peer.impostor(), /stored pin is damaged or lost/)
      await restarted.services.policy.clearKnownPeer(peer.peerId)
      await link(restarted, await peer.honest())
    })
  }

  it('is warned of on a node that has lost the option, or that keeps it in memory', async () => {
    const { datastore } = await afterFirstMeeting()
    const [without, forgetful] = [await guardedNode(KNOWN, { datastore }), await pinningNode({ require: 'always' })]

    await until(async () => (await warningsOf(without)).includes('the datastore has pins, which this node ignores'))
    expect(await warningsOf(forgetful)).to.equal('')

    await link(forgetful, await startNode(proving()))
    expect(await warningsOf(forgetful)).to.include('give the node a persistent datastore')
  })
})
