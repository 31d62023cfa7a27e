// The guide's table of what a dial costs at each stage.
import assert from 'node:assert/strict'
import { noise as stockNoise } from '@libp2p/noise'
import { countingProxy } from '../fixtures/flights.ts'
import { startNode, stopAll } from '../fixtures/nodes.ts'
import { extractRecipes, recipe } from './guide.ts'
import type { TestNode } from '../fixtures/nodes.ts'

/** `hybrid` has a first dial, and a second one, when the peer is marked. */
const EXPECTED = [
  { stage: 'observe', tls: false, stock: 2, hybrid: [2, 2] },
  { stage: 'observe', tls: true, stock: 3, hybrid: [2, 2] },
  { stage: 'remember', tls: false, stock: 2, hybrid: [2, 1] },
  { stage: 'remember', tls: true, stock: 3, hybrid: [2, 1] },
  { stage: 'require', tls: false, hybrid: [1, 1] },
  { stage: 'require', tls: true, hybrid: [2, 1] },
  { stage: 'hybridOnly', tls: false, hybrid: [1, 1] }
]

async function roundTrips (dialer: TestNode, listener: TestNode): Promise<number> {
  const proxy = await countingProxy(listener.getMultiaddrs()[0])

  await dialer.dial(proxy.address, { force: true })

  return proxy.roundTrips()
}

describe('round trips', () => {
  before(extractRecipes)
  afterEach(stopAll)

  for (const { stage, tls, stock, hybrid } of EXPECTED) {
    it(`are as the guide says for "${stage}" ${tls ? 'with' : 'without'} TLS`, async () => {
      const { stages } = await recipe('stages.ts')
      const { connectionEncrypters, services } = stages[stage]
      const dialer = await startNode(connectionEncrypters.slice(0, tls ? 3 : 2), { services })
      const listener = await startNode(connectionEncrypters, { services })

      assert.deepEqual([await roundTrips(dialer, listener), await roundTrips(dialer, listener)], hybrid)

      if (stock != null) {
        assert.equal(await roundTrips(dialer, await startNode([stockNoise()])), stock)
      }
    })
  }
})
