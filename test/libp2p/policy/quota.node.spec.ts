import { expect } from 'aegir/chai'
import { failureOf, until } from '../../fixtures/async.ts'
import { ECHO, link, stopAll } from '../../fixtures/nodes.ts'
import { UNSAVED, expectRefused, guardedNode, knownTo, twins } from './guarded-node.ts'
import { keyOf, lastingStore, meetHybridPeers } from './marks.ts'

const outbound = { direction: 'outbound' }

describe('the limit on marks', () => {
  let datastore: any

  const start = async (): ReturnType<typeof guardedNode> => guardedNode({ require: 'known-peers', maxKnownPeers: 10 }, { datastore })

  /** Each peer's mark is placed before the next arrives, and in a later millisecond. */
  async function meet (node: any, count: number, how: object = {}): Promise<string[]> {
    const peers = []

    for (let i = 0; i < count; i++) {
      peers.push(...await meetHybridPeers(node, 1, how))
      await knownTo(node)
      await new Promise(resolve => setTimeout(resolve, 2))
    }

    return peers
  }

  beforeEach(() => { datastore = lastingStore() })
  afterEach(stopAll)

  for (const restart of [false, true]) {
    it(`lets no flood keep out or push out a peer that we dialed${restart ? ', across restarts' : ''}`, async () => {
      const [[before, beforeRolledBack], [after, afterRolledBack]] = [await twins(), await twins()]
      let node = await start()

      async function flood (): Promise<void> {
        for (let host = 1; host <= 12; host++) {
          await meetHybridPeers(node, 2, { host: `10.0.0.${host}`, tls: host % 2 === 0 })
        }

        if (restart) {
          await node.stop()
          node = await start()
        }
      }

      await link(node, before)
      await flood()
      await link(node, after)
      await flood()
      await Promise.all([before.stop(), after.stop()])

      expect(await knownTo(node)).to.have.lengthOf(10).and.include.members([String(before.peerId), String(after.peerId)])
      expect((await node.services.policy.report()).warnings).to.have.lengthOf(1).and.to.match(/limit of 10 marks/)

      for (const peer of [beforeRolledBack, afterRolledBack]) {
        expect((await failureOf(node.dial(peer.getMultiaddrs(), { force: true }))).message).to.include('post-quantum before')
      }
    })
  }

  for (const hosts of [() => '10.0.0.1', (i: number) => `2001:db8:1:${i + 1}::${i + 1}`]) {
    it(`lets a flood from ${hosts(0)} push out nobody, and keep out no other host`, async () => {
      const node = await start()
      const earlier = [...await meet(node, 1, { host: '10.0.0.2' }), ...await meet(node, 1, { host: hosts(0) })]

      for (let i = 0; i < 15; i++) {
        await meet(node, 1, { host: hosts(i) })
      }

      const later = [...await meet(node, 1, { host: '10.0.0.3' }), ...await meet(node, 2, outbound)]

      await meet(node, 5, { host: hosts(0) })

      expect(await knownTo(node)).to.have.lengthOf(10).and.include.members([...earlier, ...later])
      expect(node.counts[UNSAVED]).to.equal(2 + 15 + 3 + 5 - 10)
    })
  }

  it('counts a peer as dialed from the first time that we dial it, on another node of the store too', async () => {
    const [node, other, [hybrid, classical]] = [await start(), await start(), await twins()]

    await link(hybrid, node)
    await knownTo(node)
    await link(other, hybrid)
    await other.stop()
    await meet(node, 12, outbound)

    await expectRefused(node, classical, /before/)
  })

  for (const earlier of [9, 10]) {
    it(`counts a peer as dialed if the program dials it while it is connected, after ${earlier} strangers`, async () => {
      const [node, [hybrid, classical]] = [await start(), await twins()]

      await meet(node, earlier)
      await link(hybrid, node)
      expect(await node.dial(hybrid.peerId)).to.have.property('direction', 'inbound')
      await knownTo(node)
      await meet(node, 3, { host: '10.0.0.2' })

      await expectRefused(node, classical, /before/)
    })
  }

  it('counts no stranger as dialed because a service opens a stream to it', async () => {
    const [node, [hybrid]] = [await start(), await twins()]

    await link(hybrid, node)
    await (node as any).components.connectionManager.openStream(hybrid.peerId, ECHO)
    await meet(node, 10, outbound)

    expect(await knownTo(node)).not.to.include(String(hybrid.peerId))
  })

  it('makes no stranger of a dialed peer that dials in while the store is down', async () => {
    const [first, [hybrid, classical]] = [await start(), await twins()]
    const has = datastore.has.bind(datastore)

    await link(first, hybrid)
    await first.stop()
    datastore.has = async (key: unknown) => String(key).includes('noise-hfs') ? Promise.reject(new Error('offline')) : has(key)

    const node = await start()

    await link(hybrid, node)
    await until(() => node.counts[UNSAVED] === 1)
    delete datastore.has
    await meet(node, 10, outbound)

    await expectRefused(node, classical, /before/)
  })

  it('leaves half to the hybrid, however many TLS peers are met either way', async () => {
    const node = await start()
    const [, dialed] = [await meet(node, 8, { tls: true }), await meet(node, 8, { ...outbound, tls: true })]
    const hybrids = await meet(node, 5)

    expect(await knownTo(node)).to.have.members([...dialed.slice(0, 5), ...hybrids])
  })

  it('lets one host that we dial under many names keep out no other', async () => {
    const node = await start()

    for (let i = 0; i < 12; i++) {
      await meet(node, 1, { ...outbound, host: `n${i}.${i % 2 === 0 ? 'Example' : 'example'}.test` })
    }

    const wanted = await meet(node, 3, { ...outbound, host: '10.0.0.2' })

    expect(await knownTo(node)).to.have.lengthOf(10).and.include.members(wanted)
  })

  it('evicts a stranger whose stored value has fields of the wrong type', async () => {
    const strangers = await Promise.all(Array.from({ length: 10 }, async () => (await twins())[0].peerId))

    for (const peerId of strangers) {
      await datastore.put(keyOf(peerId), Buffer.from('{"dialed":false,"since":{"toString":0},"host":[],"protocol":7}'))
    }

    const node = await start()
    const dialed = await meet(node, 1, outbound)

    expect(await knownTo(node)).to.have.lengthOf(10).and.include.members(dialed)
  })

  it('keeps every mark of a release, and marks as many dialed peers beside them', async () => {
    const old = await Promise.all(Array.from({ length: 10 }, async () => (await twins())[0].peerId))

    for (const peerId of old) {
      await datastore.put(keyOf(peerId), Buffer.from('{"protocol":"/noise-mlkem768-hfs/0.2.0","since":"2026-01-31T12:00:00.000Z"}'))
    }

    const node = await start()
    const [, dialed] = [await meet(node, 2), await meet(node, 12, outbound)]

    expect(await knownTo(node)).to.have.members([...old.map(String), ...dialed.slice(0, 10)])
  })
})
