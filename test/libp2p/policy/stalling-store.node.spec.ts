import { setTimeout } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { MemoryDatastore } from 'datastore-core'
import { Key } from 'interface-datastore'
import { noiseHFS } from '../../../src/index.ts'
import { failureOf, tick, until } from '../../fixtures/async.ts'
import { link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { guardedNode, knownTo, twins } from './guarded-node.ts'
import { keyOf, meetHybridPeers, never } from './marks.ts'

/** The marks that a new node finds in `datastore`. */
const storedIn = async (datastore: unknown): Promise<string[]> => knownTo(await guardedNode({ require: 'known-peers' }, { datastore }))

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

      expect(await storedIn(datastore)).to.have.members(peers)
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

    expect(await storedIn(datastore)).to.have.members(peers)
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

    expect(await storedIn(datastore)).to.have.lengthOf(31)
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
    await until(() => unsettled > 0)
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

  it('outlive a removal that lands late, in the middle of the load after a restart', async () => {
    const datastore: any = new MemoryDatastore()
    const [node, [hybrid]] = [await guardedNode({ require: 'known-peers' }, { datastore }), await twins()]
    const stall = Promise.withResolvers<void>()

    await link(hybrid, node)
    datastore.delete = async (key: Key) => stall.promise.then(() => MemoryDatastore.prototype.delete.call(datastore, key))
    await failureOf(node.services.policy.clearKnownPeer(hybrid.peerId))
    await link(hybrid, node)
    await node.stop()

    // The listing is made after the removal has landed, and before the mark is written again.
    datastore.queryKeys = function * (query: any) {
      MemoryDatastore.prototype.delete.call(datastore, keyOf(hybrid.peerId))
      yield * MemoryDatastore.prototype.queryKeys.call(datastore, query) as Iterable<Key>
    }

    await node.start()
    expect(await knownTo(node)).to.deep.equal([String(hybrid.peerId)])

    stall.resolve()
    await tick()
    await node.stop()
    expect(await datastore.has(keyOf(hybrid.peerId))).to.equal(true)
  })

  it('stay removed if their write lands late, after a stop', async () => {
    const datastore: any = new MemoryDatastore()
    const node = await guardedNode({ require: 'known-peers' }, { datastore })
    const stall = Promise.withResolvers<void>()

    datastore.batch = () => {
      delete datastore.batch
      const batch = datastore.batch()

      return { ...batch, commit: async () => stall.promise.then(() => batch.commit()) }
    }

    const [peer] = await meetHybridPeers(node, 1)
    await node.services.policy.clearKnownPeer(peer)
    await node.stop()
    stall.resolve()
    await tick()

    expect(await storedIn(datastore)).to.be.empty()
  })

  for (const [fault, commit] of [
    ['throws a TypeError', () => { throw new TypeError('not open') }],
    // eslint-disable-next-line prefer-promise-reject-errors
    ['rejects with no Error', async () => Promise.reject('busy')],
    ['is never answered', never]
  ] as const) {
    it(`are written again by a timer after a commit that ${fault}`, async () => {
      const datastore: any = new MemoryDatastore()
      const node = await guardedNode({ require: 'known-peers' }, { datastore })

      datastore.batch = () => {
        delete datastore.batch

        return { ...datastore.batch(), commit }
      }

      await meetHybridPeers(node, 1)
      await until(async () => (await storedIn(datastore)).length === 1)
    })
  }

  for (const [manner, commit] of [['is down', async () => Promise.reject(new Error('down'))], ['hangs', never]] as const) {
    it(`cost a stop only a few commits if it ${manner}, and are written once it is back`, async () => {
      const datastore: any = new MemoryDatastore()
      const node = await guardedNode({ require: 'known-peers' }, { datastore })
      let commits = 0

      datastore.batch = () => ({ put: () => {}, commit: async () => [commits++, await commit()] })

      const peers = await meetHybridPeers(node, 1000)
      commits = 0
      await node.stop()

      // The pass that was running and the stop's own each try one round of batches and one of single entries.
      expect(commits).to.be.within(1, 4 * 16)

      delete datastore.batch
      await node.start()
      await node.stop()
      expect(await storedIn(datastore)).to.have.members(peers)
    })
  }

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
    expect((await node.services.policy.report()).warnings.slice(1)).to.have.lengthOf(1).and.to.match(/limit of 4 marks/)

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
