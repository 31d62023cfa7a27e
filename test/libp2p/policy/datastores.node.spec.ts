import { mkdtemp, rename, rm, symlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise as stockNoise } from '@libp2p/noise'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { expect } from 'aegir/chai'
import { MemoryDatastore } from 'datastore-core'
import { FsDatastore } from 'datastore-fs'
import { FsDatastore as FsDatastore10 } from 'datastore-fs-10'
import { LevelDatastore } from 'datastore-level'
import { Key } from 'interface-datastore'
import { noiseHFS } from '../../../src/index.ts'
import { failureOf, tick, until } from '../../fixtures/async.ts'
import { HYBRID, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { PREFIX, UNSAVED, expectRefused, guardedNode, knownTo, twins } from './guarded-node.ts'
import type { PeerId } from '@libp2p/interface'

const keyOf = (peerId: PeerId): Key => new Key(PREFIX + peerId.toCID().toString())
const never = async (): Promise<never> => new Promise(() => {})

/** Announces connections as libp2p does, since so many real nodes would take minutes. */
async function meetHybridPeers (node: any, count: number): Promise<string[]> {
  const peers = await Promise.all(Array.from({ length: count }, async () => peerIdFromPrivateKey(await generateKeyPair('Ed25519'))))

  for (const remotePeer of peers) {
    node.components.events.safeDispatchEvent('connection:open', { detail: { remotePeer, encryption: HYBRID, status: 'closed' } })
    await Promise.resolve()
  }

  return peers.map(String)
}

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
      expect(await policy.listKnownPeers(soon())).to.have.lengthOf(1)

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

describe('marks in a store that stalls', () => {
  afterEach(stopAll)

  for (const [manner, ms, oneAtATime] of [['one write at a time, in 20 ms', 20, true], ['any number of writes, in 300 ms each', 300, false]] as const) {
    it(`are all there after a stop, if it takes ${manner}`, async () => {
      const datastore: any = new MemoryDatastore()
      const node = await guardedNode({ require: 'known-peers' }, { datastore })
      let last: Promise<unknown> = Promise.resolve()

      datastore.put = async (key: Key, value: Uint8Array) => {
        await (last = (oneAtATime ? last : Promise.resolve()).then(async () => setTimeout(ms)))

        return MemoryDatastore.prototype.put.call(datastore, key, value)
      }

      const peers = await meetHybridPeers(node, 300)
      await node.stop()

      expect(await knownTo(await guardedNode({ require: 'known-peers' }, { datastore }))).to.have.members(peers)
    })
  }

  it('are not held up by other keys that the store keeps refusing', async () => {
    const datastore: any = new MemoryDatastore()
    const node = await guardedNode({ require: 'known-peers' }, { datastore })

    datastore.put = async (key: Key, value: Uint8Array) => {
      return key.toString().includes('rollback') ? Promise.reject(new Error('read-only folder')) : MemoryDatastore.prototype.put.call(datastore, key, value)
    }

    for (const peer of await meetHybridPeers(node, 20)) {
      await failureOf(node.services.policy.allowRollback(peer))
    }

    const peers = await meetHybridPeers(node, 100)
    await node.stop()

    expect(await knownTo(await guardedNode({ require: 'known-peers' }, { datastore }))).to.have.members(peers)
  })

  it('are all there after a stop, but for one whose key the store refuses', async () => {
    const datastore: any = new MemoryDatastore()
    const node = await guardedNode({ require: 'known-peers' }, { datastore })
    const stall = Promise.withResolvers<void>()
    const keys: string[] = []

    // The first write holds the others back, so that they share the stop's one pass, and the refused key leads it.
    datastore.put = async (key: Key, value: Uint8Array) => {
      keys.push(String(key))
      await stall.promise

      return String(key) === keys[1] ? Promise.reject(new Error('bad key')) : MemoryDatastore.prototype.put.call(datastore, key, value)
    }

    await meetHybridPeers(node, 1)
    await meetHybridPeers(node, 31)
    const stopped = node.services.policy.stop()
    await tick()
    stall.resolve()
    await stopped

    expect(await knownTo(await guardedNode({ require: 'known-peers' }, { datastore }))).to.have.lengthOf(31)
  })

  it('are kept if a load lists a rollback whose end is written meanwhile', async () => {
    const datastore: any = new MemoryDatastore()
    const [node, [hybrid]] = [await guardedNode({ require: 'known-peers' }, { datastore }), await twins()]

    await node.services.policy.allowRollback(hybrid.peerId)
    datastore.delete = () => { throw new Error('busy') }
    await failureOf(node.services.policy.endRollback(hybrid.peerId))
    await link(hybrid, node)
    await node.stop()

    // A failed load, so that the next mark sets off the write before the load that succeeds.
    const listed = Promise.withResolvers<void>()
    datastore.delete = async (key: Key) => listed.promise.then(() => MemoryDatastore.prototype.delete.call(datastore, key))
    datastore.queryKeys = () => { throw new Error('busy') }
    await node.start()
    const others = await meetHybridPeers(node, 1)

    // It lists a snapshot, as LevelDB does.
    datastore.queryKeys = async function * (query: any) {
      const keys = await Array.fromAsync(MemoryDatastore.prototype.queryKeys.call(datastore, query))

      listed.resolve()
      await tick()
      yield * keys
    }

    expect(await knownTo(node)).to.have.members([String(hybrid.peerId), ...others])
    expect(await node.services.policy.listRollbacks()).to.be.empty()
  })

  it('are left alone once a store that always answers late has the last change', async () => {
    const datastore: any = new MemoryDatastore()
    const node = await guardedNode({ require: 'known-peers' }, { datastore })
    let unsettled = 0

    datastore.batch = () => {
      const batch = MemoryDatastore.prototype.batch.call(datastore)

      return { ...batch, commit: async () => [unsettled++, await setTimeout(4200), await batch.commit(), unsettled--] }
    }

    const [peer] = await meetHybridPeers(node, 1)
    await failureOf(node.services.policy.clearKnownPeer(peer))
    await node.stop()
    await setTimeout(9000)

    expect([unsettled, await knownTo(node)]).to.deep.equal([0, []])
  })

  it('outlive a removal that was given up on, and lands late', async () => {
    const datastore = new MemoryDatastore()
    const [node, [hybrid]] = [await guardedNode({ require: 'known-peers' }, { datastore }), await twins()]
    const stall = Promise.withResolvers<void>()
    const deleted = Promise.withResolvers<void>()

    await link(hybrid, node)
    datastore.delete = async key => {
      await stall.promise
      deleted.resolve(MemoryDatastore.prototype.delete.call(datastore, key))
    }

    expect((await failureOf(node.services.policy.clearKnownPeer(hybrid.peerId))).message).to.include('no answer came')
    await link(hybrid, node)
    await tick()
    stall.resolve()
    await deleted.promise
    await tick()
    await node.stop()

    expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(true)
  })

  it('hold back the peers that connect during a slow load, which knows the dates, the rollbacks and the cap', async () => {
    const datastore: any = new MemoryDatastore()
    const [old, rolledBack, fresh, surplus] = await Promise.all([1, 2, 3, 4].map(async () => startNode([noiseHFS()])))
    const first = await guardedNode({ require: 'known-peers' }, { datastore })
    const loaded = Promise.withResolvers<void>()

    await first.services.policy.allowRollback(rolledBack.peerId)
    await first.stop()
    await datastore.put(keyOf(old.peerId), Uint8Array.of(7))
    datastore.queryKeys = async function * (query: any) {
      await loaded.promise
      yield * MemoryDatastore.prototype.queryKeys.call(datastore, query)
    }

    const node = await guardedNode({ require: 'known-peers', maxKnownPeers: 4 }, { datastore })
    await datastore.put(keyOf(first.peerId), Uint8Array.of(7))
    await datastore.put(keyOf(node.peerId), Uint8Array.of(7))

    for (const peer of [old, rolledBack, fresh, surplus]) {
      await link(peer, node)
    }

    loaded.resolve()
    expect(await knownTo(node)).to.have.members([old, first, node, fresh].map(({ peerId }) => String(peerId)))
    expect((await node.services.policy.report()).warnings).to.have.lengthOf(1).and.to.match(/limit of 4 marks/)

    await node.stop()
    expect(await datastore.get(keyOf(old.peerId))).to.deep.equal(Uint8Array.of(7))
  })

  it('are not written again by a timer once the node has stopped', async () => {
    const datastore = new MemoryDatastore()
    const [node, [hybrid]] = [await guardedNode({ require: 'known-peers' }, { datastore }), await twins()]
    let batches = 0

    datastore.batch = () => {
      batches++
      throw new Error('disk full')
    }

    await link(hybrid, node)
    await node.stop()
    await setTimeout(2200)

    expect(batches).to.equal(2)
  })

  it('are loaded again, with a warning, after a load that hangs, and then with more patience', async () => {
    const datastore: any = new MemoryDatastore()
    const [hybrid] = await twins()

    datastore.queryKeys = () => ({ [Symbol.asyncIterator]: () => ({ next: never }) })
    const node = await guardedNode({ require: 'known-peers' }, { datastore })

    datastore.queryKeys = async function * () {
      delete datastore.queryKeys
      yield * await setTimeout(10_500, [])
    }

    await link(hybrid, node)
    expect((await failureOf(knownTo(node))).message).to.include('listed no key')

    expect((await node.services.policy.report()).warnings.join()).to.include('could not load its marks')
    expect(await knownTo(node)).to.deep.equal([String(hybrid.peerId)])
  })
})
