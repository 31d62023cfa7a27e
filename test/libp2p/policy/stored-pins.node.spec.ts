import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { FsDatastore } from 'datastore-fs'
import { LevelDatastore } from 'datastore-level'
import { until } from '../../fixtures/async.ts'
import { link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { expectRefused, guardedNode, knownTo } from './guarded-node.ts'
import { allWritten, lastingStore } from './marks.ts'
import { KNOWN, afterFirstMeeting, expectPinned, meet, pinKeyOf, pinningNode, proving, storedPin, victim, warningsOf } from './pins.ts'

describe('a pin in the datastore', () => {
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
