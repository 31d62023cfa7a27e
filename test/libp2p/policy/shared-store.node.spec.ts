import { mkdtemp, rename, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { FsDatastore } from 'datastore-fs'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { expectRefused, guardedNode, knownTo, twins } from './guarded-node.ts'
import { allWritten, keyOf, lastingStore, meetHybridPeers, never } from './marks.ts'

const known = { require: 'known-peers' } as const
const warningsOf = async (...nodes: any[]): Promise<string[]> => (await Promise.all(nodes.map(async node => (await node.services.policy.report()).warnings))).flat()

describe('two nodes on one store', () => {
  let folder: string
  let one: any, other: any, hybrid: any, classical: any

  const stored = async (): Promise<void> => until(() => new FsDatastore(folder).has(keyOf(hybrid.peerId)))

  beforeEach(async () => {
    folder = await mkdtemp(path.join(tmpdir(), 'marks-'))
    one = await guardedNode(known, { datastore: new FsDatastore(folder) })
    // Without TLS, its dial to a marked peer proposes only the hybrid, and is not made again.
    other = await startNode([noiseHFS(), noise()], { datastore: new FsDatastore(folder), services: { policy: postQuantumPolicy(known) } })
    ;[hybrid, classical] = await twins()

    await link(classical, other)
    await link(hybrid, one)
    await allWritten(one)
  })

  afterEach(async () => {
    await stopAll()
    await Promise.all([folder, `${folder}.away`].map(async each => rm(each, { recursive: true, force: true, maxRetries: 3 })))
  })

  it('refuse each other\'s marked peers', async () => {
    await expectRefused(other, classical, /before/)
  })

  it('list and clear each other\'s marks', async () => {
    expect(await knownTo(other)).to.deep.equal([String(hybrid.peerId)])

    await meetHybridPeers(one, 3)
    await one.stop()
    await other.services.policy.clearKnownPeers()
    await one.start()

    expect([await knownTo(one), await warningsOf(one, other)]).to.deep.equal([[], []])
  })

  ;['clearKnownPeer', 'allowRollback'].forEach(method => {
    it(`both follow ${method} on one of them, and mark the peer again`, async () => {
      await failureOf(other.dial(classical.getMultiaddrs(), { force: true }))
      await one.services.policy[method](hybrid.peerId)

      expect(await link(other, classical)).to.equal('/noise')
      expect(await link(classical, other)).to.equal('/noise')

      await one.services.policy.endRollback(hybrid.peerId)
      await link(hybrid, other)
      await stored()
      await expectRefused(one, classical, /before/)

      expect(await warningsOf(one, other)).to.deep.equal([])
    })
  })

  it('both follow clearKnownPeers on one of them, and keep a later mark through a failure of the store', async () => {
    await expectRefused(other, classical, /before/)
    await one.services.policy.clearKnownPeers()
    expect(await link(classical, other)).to.equal('/noise')

    await link(hybrid, other)
    await stored()

    const [unrelated] = await meetHybridPeers(other, 1)

    await allWritten(other)
    await one.services.policy.clearKnownPeer(unrelated)
    await knownTo(other)
    await one.stop()
    expect(await warningsOf(one, other)).to.deep.equal([])

    await rename(folder, `${folder}.away`)
    expect((await failureOf(other.dial(classical.getMultiaddrs(), { force: true }))).message).to.include('post-quantum before')
  })

  it('leave a cleared mark cleared, if a dial stops waiting for the store', async () => {
    const { datastore } = other.components
    const has = datastore.has.bind(datastore)

    await expectRefused(other, classical, /before/)
    await one.services.policy.clearKnownPeer(hybrid.peerId)
    datastore.has = async (...args: unknown[]) => setTimeout(30).then(() => has(...args))

    await other.dial(classical.getMultiaddrs(), { force: true }).catch(() => {})
    expect([await knownTo(other), await warningsOf(other)]).to.deep.equal([[], []])
  })

  it('leave two marks cleared that they clear at the same time', async () => {
    const [second] = await meetHybridPeers(one, 1)

    await allWritten(one)
    await knownTo(other)
    await Promise.all([one.services.policy.clearKnownPeer(second), other.services.policy.clearKnownPeer(hybrid.peerId)])

    expect([await knownTo(one), await knownTo(other), await warningsOf(one, other)]).to.deep.equal([[], [], []])
  })

  it('leave unmarked a peer that the other lets roll back', async () => {
    await one.services.policy.allowRollback(hybrid.peerId)
    await link(hybrid, other)
    await other.stop()

    expect(await new FsDatastore(folder).has(keyOf(hybrid.peerId))).to.equal(false)
  })

  it('take no removal by the other for a loss', async () => {
    const [mine] = await meetHybridPeers(other, 1)

    await allWritten(other)
    await one.services.policy.clearKnownPeer(hybrid.peerId)
    await other.services.policy.clearKnownPeer(mine)
    await meetHybridPeers(other, 2)
    await meetHybridPeers(one, 2)
    await Promise.all([one.stop(), other.stop()])

    const next = await guardedNode(known, { datastore: new FsDatastore(folder) })

    expect(await knownTo(next)).to.have.lengthOf(4)
    expect(await warningsOf(one, other, next)).to.be.empty()
  })
})

describe('a store whose listing', () => {
  afterEach(stopAll)

  for (const keysAtOnce of [0, 1]) {
    it(`hangs after ${keysAtOnce} keys holds up no start and no decision, and a dialed peer's mark is written`, async () => {
      const datastore = lastingStore()
      const [first, [hybrid, classical], [dialed]] = [await guardedNode(known, { datastore }), await twins(), await twins()]
      const queryKeys = datastore.queryKeys.bind(datastore)

      await meetHybridPeers(first, 3)
      await knownTo(first)
      await link(hybrid, first)
      await first.stop()

      datastore.queryKeys = async function * (query: any) {
        yield * (await Array.fromAsync(queryKeys(query))).slice(0, keysAtOnce)
        await never()
      }

      const node = await guardedNode(known, { datastore })

      await expectRefused(node, classical, /before/)
      expect(await link(node, await startNode([stockNoise()]))).to.equal('/noise')

      await link(node, dialed)
      await until(() => datastore.has(keyOf(dialed.peerId)))
      expect(await warningsOf(node)).to.be.empty()
    })
  }

  it('is slow to fail, and that denies having any key, admits nobody classically', async () => {
    const [datastore, [, classical]] = [lastingStore(), await twins()]
    const has = datastore.has.bind(datastore)

    datastore.has = (key: unknown) => !String(key).includes('noise-hfs') && has(key)
    datastore.queryKeys = () => ({ [Symbol.asyncIterator]: () => ({ next: async () => setTimeout(3000).then(() => { throw new Error('forbidden') }) }) })

    const node = await guardedNode(known, { datastore })

    expect((await failureOf(node.dial(classical.getMultiaddrs()))).message).to.match(/could not be decided.*forbidden/)
  })

  it('works, and whose reads then fail, refuses classical peers until it is back', async () => {
    const datastore = lastingStore()
    const [node, stranger] = [await guardedNode(known, { datastore }), await startNode([stockNoise()])]
    const has = datastore.has.bind(datastore)

    datastore.has = async (key: unknown) => String(key).includes('noise-hfs') ? Promise.reject(new Error('offline')) : has(key)
    await expectRefused(node, stranger, /could not be decided.*offline/)

    delete datastore.has
    expect(await link(stranger, node)).to.equal('/noise')
  })
})

describe('the option rollbacks', () => {
  afterEach(stopAll)

  it('admits a marked peer for as long as it is listed', async () => {
    const datastore = lastingStore()
    const [first, [hybrid, classical], [another, anotherRolledBack]] = [await guardedNode(known, { datastore }), await twins(), await twins()]

    await link(first, hybrid)
    await link(first, another)
    await first.stop()

    const node = await guardedNode({ ...known, rollbacks: [`"/p2p/${hybrid.peerId}",\r\n`] }, { datastore })

    await link(node, hybrid)
    expect([await link(node, classical), await link(classical, node)]).to.deep.equal(['/noise', '/noise'])
    expect([await knownTo(node), (await node.services.policy.listRollbacks()).map(String)]).to.deep.equal([[String(another.peerId)], [String(hybrid.peerId)]])
    await expectRefused(node, anotherRolledBack, /before/)
    await node.stop()

    await expectRefused(await guardedNode(known, { datastore }), classical, /before/)
  })

  it('names an entry that is no peer\'s id, as does probes, and says that it does nothing under always', async () => {
    const [{ peerId }] = await twins()

    for (const option of ['rollbacks', 'probes']) {
      expect(String(await failureOf(() => postQuantumPolicy({ ...known, [option]: ['server-1'] })))).to.match(/^InvalidConfigError: .*"server-1" is no peer's id/)
      expect(String(await failureOf(() => postQuantumPolicy({ ...known, [option]: String(peerId) })))).to.equal(`InvalidConfigError: ${option} must be an array of peer ids`)
    }

    expect(String(await warningsOf(await guardedNode({ require: 'always', rollbacks: [peerId] })))).to.include('refuses it all the same')
  })
})
