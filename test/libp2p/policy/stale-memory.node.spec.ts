import { mkdtemp, rename, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { expect } from 'aegir/chai'
import { FsDatastore } from 'datastore-fs'
import { until } from '../../fixtures/async.ts'
import { link, stopAll } from '../../fixtures/nodes.ts'
import { PREFIX, expectRefused, guardedNode, twins } from './guarded-node.ts'
import { allWritten, keyOf, lastingStore, meetHybridPeers, never } from './marks.ts'

const init = { require: 'known-peers', maxKnownPeers: 4, onWarning () {} } as const

describe('a node whose memory is behind a shared store', () => {
  let store: any, view: any, one: any, other: any, hybrid: any, classical: any

  const valueOf = async (): Promise<any> => JSON.parse(Buffer.from(await store.get(keyOf(hybrid.peerId))).toString())

  /** The peer dials `other`, whose read of the mark never ends. */
  async function connectUnread (): Promise<void> {
    view.has = async (key: unknown) => {
      if (!String(key).startsWith(PREFIX)) {
        return store.has(key)
      }

      delete view.has

      return never()
    }

    await link(hybrid, other)
    await until(() => !Object.hasOwn(view, 'has'))
  }

  beforeEach(async () => {
    store = lastingStore()
    view = Object.create(store)
    ;[one, other] = [await guardedNode(init, { datastore: store }), await guardedNode(init, { datastore: view })]
    ;[hybrid, classical] = await twins()
  })

  afterEach(stopAll)

  it('admits a peer in rollback that it has marked without a read', async () => {
    await one.services.policy.allowRollback(hybrid.peerId)
    await connectUnread()
    await until(() => store.has(keyOf(hybrid.peerId)))

    expect([await link(other, classical), await link(one, classical)]).to.deep.equal(['/noise', '/noise'])
  })

  it('marks a peer again that the other has cleared, even if the read fails', async () => {
    await link(other, hybrid)
    await allWritten(other)
    await one.services.policy.clearKnownPeer(hybrid.peerId)
    await connectUnread()
    await until(() => store.has(keyOf(hybrid.peerId)))

    await expectRefused(one, classical, /before/)
  })

  it('makes no stranger of a peer that the other has dialed', async () => {
    await link(one, hybrid)
    await allWritten(one)

    const { since } = await valueOf()

    await connectUnread()
    await until(async () => (await valueOf()).since !== since)

    expect((await valueOf()).dialed).to.not.equal(false)
  })

  it('writes the mark of a peer that it dials, which the other has evicted', async () => {
    await meetHybridPeers(one, 3)
    await allWritten(one)
    await link(hybrid, one)
    await allWritten(one)
    await allWritten(other)
    await meetHybridPeers(one, 1, { host: '192.0.2.9' })
    await until(async () => !await store.has(keyOf(hybrid.peerId)))

    await link(other, hybrid)
    await until(() => store.has(keyOf(hybrid.peerId)))
    await expectRefused(one, classical, /before/)
  })

  it('sees no loss after a cleared peer has taken the place of a stranger', async () => {
    await link(one, hybrid)
    await allWritten(one)
    await one.services.policy.clearKnownPeer(hybrid.peerId)
    await meetHybridPeers(one, 4)
    await allWritten(one)
    await link(one, hybrid)
    await one.stop()

    const { warnings } = await (await guardedNode(init, { datastore: store })).services.policy.report()

    expect(warnings).to.have.lengthOf(1)
    expect(warnings[0]).to.include('the limit of 4 marks')
  })

  it('admits nobody classically while datastore-fs denies every key', async () => {
    const folder = await mkdtemp(path.join(tmpdir(), 'marks-'))
    const marks = path.join(folder, 'libp2p-noise-hfs')
    const [writer, reader] = [await guardedNode(init, { datastore: new FsDatastore(folder) }), await guardedNode(init, { datastore: new FsDatastore(folder) })]

    try {
      await link(classical, reader)
      await allWritten(reader)
      await link(writer, hybrid)
      await writer.stop()
      await rename(marks, `${marks}.away`)
      await writeFile(marks, 'no folder')

      await expectRefused(reader, classical, /could not be decided/)
    } finally {
      // A node writes to its peer store as it stops.
      await stopAll()
      await rm(folder, { recursive: true, maxRetries: 3 })
    }
  })
})
