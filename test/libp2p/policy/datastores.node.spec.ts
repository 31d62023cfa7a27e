import { mkdtemp, rename, rm, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { FsDatastore } from 'datastore-fs'
import { FsDatastore as FsDatastore10 } from 'datastore-fs-10'
import { LevelDatastore } from 'datastore-level'
import { Key } from 'interface-datastore'
import { noiseHFS } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { HYBRID, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { PREFIX, UNSAVED, expectRefused, guardedNode, knownTo, twins } from './guarded-node.ts'
import { keyOf, meetHybridPeers, never } from './marks.ts'

// Version 10 of datastore-fs lists only the keys directly under a prefix.
for (const [name, Store] of [['datastore-level', LevelDatastore], ['datastore-fs', FsDatastore], ['datastore-fs 10', FsDatastore10]] as const) {
  describe(`marks in ${name}`, () => {
    let folder: string
    let datastore: any

    const start = async (more = {}): ReturnType<typeof guardedNode> => guardedNode({ require: 'known-peers', ...more }, { datastore })
    const warningsOf = async (node: any): Promise<string[]> => (await node.services.policy.report()).warnings

    /** Puts `commit` before each of the store's batches, which libp2p itself doesn't use. Returns the undoing. */
    function beforeCommit (hook: () => unknown): () => void {
      datastore.batch = () => {
        const batch = Store.prototype.batch.call(datastore)

        return { ...batch, commit: async (options: any) => [await hook(), await batch.commit(options)] }
      }

      return () => { delete datastore.batch }
    }

    beforeEach(async () => {
      folder = await mkdtemp(path.join(tmpdir(), 'marks-'))
      datastore = new Store(folder)
      await datastore.open()
    })

    afterEach(async () => {
      await stopAll()
      await datastore.close()
      await rm(folder, { recursive: true, maxRetries: 3 })
    })

    it('hold for every type of key when the store is opened again, and keep their first date', async () => {
      const pairs = [await twins(), await twins('secp256k1'), await twins('RSA')]
      const first = await start()

      await Promise.all(pairs.map(async ([hybrid]) => link(hybrid, first)))
      await first.stop()
      await datastore.close()
      await (datastore = new Store(folder)).open()

      const [node, stored] = [await start(), await datastore.get(keyOf(pairs[0][0].peerId))]

      for (const [hybrid, classical] of pairs) {
        await expectRefused(node, classical, /before/)
        await link(hybrid, node)
      }

      await node.stop()
      expect(await datastore.get(keyOf(pairs[0][0].peerId))).to.deep.equal(stored)
      expect(await warningsOf(node)).to.be.empty()
    })

    it('are read again at a restart', async () => {
      const [node, [hybrid]] = [await start(), await twins()]

      await link(hybrid, node)
      await node.stop()
      await datastore.delete(keyOf(hybrid.peerId))
      await datastore.put(keyOf(node.peerId), new Uint8Array(1))
      await node.start()

      expect(await knownTo(node)).to.deep.equal([String(node.peerId)])
    })

    it('hold while the store is unreadable, and refuse classical peers after a start without it until it is back', async () => {
      const [[hybrid, classical], stranger] = [await twins(), await startNode([stockNoise()])]
      const marks = path.join(folder, PREFIX).slice(0, -1)
      const running = await start()

      await link(hybrid, running)
      await until(() => datastore.has(keyOf(hybrid.peerId)))

      // Root can read any folder, but not a link to itself. Level has no folder of the marks' own.
      if (Store !== LevelDatastore) {
        await rename(marks, `${marks}.away`)
        await symlink(marks, marks)
      } else {
        datastore.queryKeys = () => new LevelDatastore(folder).queryKeys({})
      }

      const node = await start()
      await expectRefused(running, classical, /before/)
      await expectRefused(node, stranger, /marks could not be loaded/)

      expect(await link(node, await startNode([noiseHFS()]))).to.equal(HYBRID)
      expect(node.refusals[0].reason).to.equal('marks-unreadable')
      expect((await warningsOf(node))[0]).to.include('could not load its marks')

      // The new mark has started a listing. It has to fail now, or the next connection would wait for it.
      await failureOf(knownTo(node))

      if (Store !== LevelDatastore) {
        await rm(marks)
        await rename(`${marks}.away`, marks)
      } else {
        delete datastore.queryKeys
      }

      expect(await link(stranger, node)).to.equal('/noise')
      await expectRefused(node, classical, /before/)
    })

    ;['by a timer', 'in stop()'].forEach(when => {
      it(`are written again ${when} after a failure`, async () => {
        const mend = beforeCommit(() => { throw new Error('disk full') })
        const [node, [hybrid]] = [await start(), await twins()]

        await link(hybrid, node)
        await until(() => node.counts[UNSAVED] === 1)
        expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(false)

        mend()
        await (when === 'in stop()' ? node.stop() : until(() => datastore.has(keyOf(hybrid.peerId))))

        expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(true)
        expect(await warningsOf(node)).to.deep.equal(['the policy could not write to the datastore, and will try again: disk full'])
      })
    })

    it('keep a failed mark and a failed removal through a restart, and say so', async () => {
      const [node, [kept], [cleared]] = [await start(), await twins(), await twins()]

      await link(cleared, node)
      await until(() => datastore.has(keyOf(cleared.peerId)))

      const mend = beforeCommit(() => { throw new Error('disk full') })
      await link(kept, node)
      expect(await failureOf(node.services.policy.clearKnownPeer(cleared.peerId))).to.have.property('message', 'disk full')
      await node.stop()
      await node.start()

      expect(await knownTo(node)).to.deep.equal([String(kept.peerId)])
      expect((await warningsOf(node)).at(-1)).to.include('stopped with marks that the datastore did not take')
      expect(node.counts[UNSAVED]).to.equal(1)

      mend()
      await node.stop()
      expect([await datastore.has(keyOf(kept.peerId)), await datastore.has(keyOf(cleared.peerId))]).to.deep.equal([true, false])
    })

    it('are written after a restart, if the stop could not write them', async () => {
      const mend = beforeCommit(() => { throw new Error('disk full') })
      const [node, [hybrid]] = [await start(), await twins()]

      await link(hybrid, node)
      await node.stop()
      expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(false)

      mend()
      await node.start()
      await until(() => datastore.has(keyOf(hybrid.peerId)))
    })

    it('leave out a peer in rollback that connected while they could not be loaded', async () => {
      const [node, [hybrid, classical]] = [await start(), await twins()]

      await node.services.policy.allowRollback(hybrid.peerId)
      await node.stop()
      datastore.queryKeys = () => { throw new Error('not mounted') }
      await node.start()
      await link(hybrid, node)
      delete datastore.queryKeys
      expect(await knownTo(node)).to.be.empty()

      await node.services.policy.endRollback(hybrid.peerId)
      expect(await link(classical, node)).to.equal('/noise')
      expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(false)
    })

    it('are written and cleared in a few waits, for 300 peers', async () => {
      const node: any = await start()
      let [commits, waits] = [0, 0]
      let wait: Promise<unknown> | undefined

      beforeCommit(async () => {
        commits++
        await (wait ??= setTimeout(20).then(() => { wait = undefined; waits++ }))
      })

      const peers = await meetHybridPeers(node, 300)

      await node.stop()
      expect(await knownTo(node)).to.have.members(peers)
      expect([commits < 30, waits < 5]).to.deep.equal([true, true])

      await node.services.policy.clearKnownPeers()
      expect(await knownTo(await start())).to.be.empty()
    })

    it('give way to an abort signal when the store hangs', async () => {
      const [node, [hybrid, classical]] = [await start(), await twins()]
      const hung = Promise.withResolvers<void>()
      const { policy } = node.services
      const soon = (): object => ({ signal: AbortSignal.timeout(10) })

      beforeCommit(async () => hung.promise)
      await link(hybrid, node)
      // The listing reads the disk, but doesn't wait out the 4 seconds of the commit that hangs.
      expect(await policy.listKnownPeers({ signal: AbortSignal.timeout(3000) })).to.have.lengthOf(1)

      for (const call of [() => policy.clearKnownPeer(hybrid.peerId, soon()), () => policy.clearKnownPeers(soon())]) {
        expect(await failureOf(call)).to.have.property('name', 'TimeoutError')
      }

      hung.resolve()
      datastore.queryKeys = () => ({ [Symbol.asyncIterator]: () => ({ next: never }) })

      const unloaded = await start()
      expect(await failureOf(unloaded.services.policy.listKnownPeers(soon()))).to.have.property('name', 'TimeoutError')
      await failureOf(unloaded.dial(classical.getMultiaddrs(), soon()))
      await link(hybrid, unloaded)
      await unloaded.stop()

      expect(unloaded.seen.filter(type => type === 'connection:open')).to.have.lengthOf(1)
      expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(true)
    })

    it('skip stray keys, with one warning', async () => {
      const [hybrid] = await twins()
      const name = hybrid.peerId.toCID().toString()

      for (const key of [name, 'README', name.slice(0, -1), `${name}/copy`]) {
        await datastore.put(new Key(PREFIX + key), new Uint8Array(1))
      }

      const node = await start({ maxKnownPeers: 2 })
      await link(await startNode([noiseHFS()]), node)

      expect(await knownTo(node)).to.have.lengthOf(2).and.include(String(hybrid.peerId))
      expect(await warningsOf(node)).to.have.lengthOf(1).and.to.match(/names no peer/)
    })
  })
}
