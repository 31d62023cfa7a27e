// The manual's Helia recipe on Helia 6, which OrbitDB 4 uses.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { bitswap } from '@helia/block-brokers'
import { gossipsub } from '@libp2p/gossipsub'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
// @ts-expect-error It has no types.
import { IPFSAccessController, createOrbitDB } from '@orbitdb/core'
import { createHelia, libp2pDefaults } from 'helia-6'
import { HYBRID } from '../fixtures/nodes.ts'
import { eventually } from './eventually.ts'
import { extractRecipes, recipe } from './guide.ts'

describe('OrbitDB 4 on Helia 6', () => {
  const cleanUps: Array<() => unknown> = []

  async function start (): Promise<any> {
    const { withPostQuantum } = await recipe('helia.js')
    const directory = mkdtempSync(path.join(tmpdir(), 'orbitdb-'))

    cleanUps.push(() => { rmSync(directory, { recursive: true }) })

    // Each default that reaches the network is replaced.
    const ipfs = await createHelia({
      blockBrokers: [bitswap()],
      routers: [],
      libp2p: withPostQuantum({
        ...libp2pDefaults(),
        addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
        transports: [tcp()],
        peerDiscovery: [],
        services: { identify: identify(), pubsub: gossipsub({ allowPublishToZeroTopicPeers: true }) }
      })
    })

    cleanUps.push(async () => ipfs.stop())
    await ipfs.start()

    const orbitdb = await createOrbitDB({ ipfs, directory })

    cleanUps.push(async () => orbitdb.stop())

    return orbitdb
  }

  before(extractRecipes)

  after(async () => {
    for (const cleanUp of cleanUps.reverse()) {
      await cleanUp()
    }
  })

  it('replicates a database, with every byte post-quantum', async () => {
    const writer = await start()
    const reader = await start()
    const original = await writer.open('notes', { AccessController: IPFSAccessController({ write: ['*'] }) })

    await original.add('first')
    await original.add('second')
    await reader.ipfs.libp2p.dial(writer.ipfs.libp2p.getMultiaddrs())

    const replica = await reader.open(original.address)

    await eventually(async () => { assert.deepEqual((await replica.all()).map(({ value }: any) => value), ['first', 'second']) })

    const { bytes, connections, warnings } = await reader.ipfs.libp2p.services.postQuantum.report()

    assert.deepEqual([connections, warnings], [{ [HYBRID]: 1 }, []])
    assert.deepEqual([bytes.postQuantum > 0, bytes.classical, bytes.unverified], [true, 0, 0])
  })

  it('keeps all of Helia\'s own services', async () => {
    const { withPostQuantum } = await recipe('helia.js')

    assert.deepEqual(Object.keys(withPostQuantum(libp2pDefaults()).services), [...Object.keys(libp2pDefaults().services), 'postQuantum'])
  })
})
