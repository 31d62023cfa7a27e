import { execFile } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { peerIdFromString } from '@libp2p/peer-id'
import { expect } from 'aegir/chai'
import { NamespaceDatastore } from 'datastore-core'
import { LevelDatastore } from 'datastore-level'
import { Key } from 'interface-datastore'
import { until } from '../../fixtures/async.ts'
import { bytes } from '../../fixtures/bytes.ts'
import { link, stopAll } from '../../fixtures/nodes.ts'
import { UNSAVED, expectRefused, guardedNode, knownTo, twins } from './guarded-node.ts'
import { allWritten, keyOf, lastingStore, meetHybridPeers } from './marks.ts'

const known = { require: 'known-peers' } as const
const warningsOf = async (node: any): Promise<string[]> => (await node.services.policy.report()).warnings

describe('a store that loses marks', () => {
  afterEach(stopAll)

  for (const [name, policy, warns] of [
    ['known-peers', known, true],
    ['a function that reads known', { require: (_: unknown, { known }: any) => known }, true],
    ['a function that does not', { require: () => false }, false],
    ['always', { require: 'always', dryRun: true }, false]
  ] as any[]) {
    it(`is ${warns ? '' : 'not '}warned of if it is libp2p's default, under ${name}`, async () => {
      const [node, [, classical]] = [await guardedNode(policy), await twins()]

      await link(classical, node)
      expect((await warningsOf(node)).filter(warning => warning.includes('forgets every peer at a restart'))).to.have.lengthOf(warns ? 1 : 0)
    })
  }

  it('is noticed at the next start, once, and a removal is not taken for a loss', async () => {
    const datastore = lastingStore()
    const first = await guardedNode(known, { datastore })
    const peers = await meetHybridPeers(first, 22)

    await first.services.policy.clearKnownPeer(peers[20])
    await first.services.policy.allowRollback(peers[21])
    await first.stop()

    const second = await guardedNode(known, { datastore })

    await second.stop()

    for (const peer of peers.slice(5, 20)) {
      await datastore.delete(keyOf(peerIdFromString(peer)))
    }

    const third = await guardedNode(known, { datastore })

    await knownTo(third)
    await third.stop()

    expect(await warningsOf(second)).to.be.empty()
    expect(await warningsOf(third)).to.have.lengthOf(1).and.to.match(/has lost 15 marks/)
    expect(await warningsOf(await guardedNode(known, { datastore }))).to.be.empty()
  })

  it('is noticed after a run with evictions, and by a start that clears a mark at once', async () => {
    const datastore = lastingStore()
    const first = await guardedNode({ ...known, maxKnownPeers: 20 }, { datastore })

    for (let host = 0; host < 10; host++) {
      await meetHybridPeers(first, host === 0 ? 20 : 1, { host: `10.0.0.${host}` })
      await knownTo(first)
    }

    const peers = await knownTo(first)

    await first.stop()

    for (const peer of peers.slice(5)) {
      await datastore.delete(keyOf(peerIdFromString(peer)))
    }

    const second = await guardedNode(known, { datastore, start: false })

    await Promise.all([second.start(), second.services.policy.allowRollback(peers[0])])
    await knownTo(second)

    expect(await warningsOf(second)).to.have.lengthOf(1).and.to.match(/has lost 15 marks/)
  })

  it('is noticed by a node that restarts on a store that was wiped', async () => {
    const datastore = lastingStore()
    const node = await guardedNode(known, { datastore })

    await meetHybridPeers(node, 3)
    await node.stop()
    datastore.entries.clear()
    await node.start()
    await knownTo(node)

    expect(await warningsOf(node)).to.have.lengthOf(1).and.to.match(/has lost 3 marks/)
  })

  it('is given a mark again that it loses while the node runs, which holds meanwhile', async () => {
    const datastore = lastingStore()
    const [node, [hybrid, classical]] = [await guardedNode(known, { datastore }), await twins()]

    await link(hybrid, node)
    await until(() => datastore.has(keyOf(hybrid.peerId)))
    await datastore.delete(keyOf(hybrid.peerId))
    await expectRefused(node, classical, /before/)

    expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(true)
    expect(await warningsOf(node)).to.have.lengthOf(1).and.to.match(/has lost marks/)
  })

  it('does not pass for a cleared one because the record of the last clearing is damaged', async () => {
    const datastore = lastingStore()

    await datastore.put(new Key('/libp2p-noise-hfs/ledger/v1/clearing'), bytes('{"token":[]}'))
    await datastore.put(new Key('/libp2p-noise-hfs/ledger/v1/count'), bytes('{"entries":1e999}'))

    const [node, [hybrid, classical]] = [await guardedNode(known, { datastore }), await twins()]

    await link(hybrid, node)
    await allWritten(node)
    await datastore.delete(keyOf(hybrid.peerId))
    await expectRefused(node, classical, /before/)

    expect(await warningsOf(node)).to.have.lengthOf(1).and.to.match(/has lost marks/)
  })

  it('is asked again if it reports success for a write that it dropped', async () => {
    const datastore = lastingStore()
    const node = await guardedNode(known, { datastore })

    datastore.batch = () => ({ put: () => {}, commit: () => { delete datastore.batch } })

    const [peer] = await meetHybridPeers(node, 1)

    await until(() => datastore.has(keyOf(peerIdFromString(peer))))
    expect([node.counts[UNSAVED], String(await warningsOf(node))]).to.deep.equal([1, 'the policy could not write to the datastore, and will try again: the datastore took a write and does not show it'])
  })

  for (const [failure, ending] of [['ours', 'crash'], ['ours', 'stop'], ['another\'s', 'stop'], ['another\'s', 'late crash']]) {
    it(`loses none in datastore-level after a write of ${failure} failed on a full disk, and a ${ending}`, async function () {
      // It needs prlimit.
      if (process.platform !== 'linux') {
        this.skip()
      }

      const folder = await mkdtemp(path.join(tmpdir(), 'marks-'))
      const program = fileURLToPath(import.meta.url.replace('lost-marks.node.spec', 'full-disk'))
      const { stdout } = await promisify(execFile)(process.execPath, [program, folder, failure, ending], { timeout: 50_000 })
      const datastore = new LevelDatastore(folder)

      await datastore.open()

      try {
        expect(await knownTo(await guardedNode(known, { datastore: new NamespaceDatastore(datastore, new Key('/node')) }))).to.have.members(JSON.parse(stdout))
      } finally {
        await stopAll()
        await datastore.close()
        await rm(folder, { recursive: true })
      }
    })
  }
})
