// The table of round trips in docs/configuration.md, at each stage of a migration.
import assert from 'node:assert/strict'
import { noise as stockNoise } from '@libp2p/noise'
import { countingProxy } from '../fixtures/flights.ts'
import { startNode, stopAll } from '../fixtures/nodes.ts'
import { extractRecipes, recipe } from './guide.ts'
import { startKubo } from './kubo.ts'
import type { Kubo } from './kubo.ts'
import type { TestNode } from '../fixtures/nodes.ts'

/** Each is made from a stage's list, which at stage 4 has no `noise()`. */
const LISTS = {
  'without TLS': ([hybrid, , ...classical]: any[]) => [hybrid, ...classical],
  'with TLS': (list: any[]) => list,
  'with TLS last': ([hybrid, tls, ...classical]: any[]) => [hybrid, ...classical, tls]
}

const WITHOUT_TLS = ['without TLS'] as const
const WITH_TLS = ['with TLS', 'with TLS last'] as const
const FAILS = 'no connection'

/** `hybrid` and `kubo` have a first dial, and a second one, when a post-quantum peer is marked. */
const EXPECTED = [
  { stage: 'observe', lists: WITHOUT_TLS, stock: 2, kubo: [2, 2], hybrid: [2, 2] },
  { stage: 'observe', lists: WITH_TLS, stock: 3, kubo: [3, 3], hybrid: [2, 2] },
  { stage: 'remember', lists: WITHOUT_TLS, stock: 2, kubo: [2, 2], hybrid: [2, 1] },
  { stage: 'remember', lists: WITH_TLS, stock: 3, kubo: [3, 3], hybrid: [2, 1] },
  { stage: 'require', lists: WITHOUT_TLS, stock: FAILS, kubo: [FAILS, FAILS], hybrid: [1, 1] },
  { stage: 'require', lists: WITH_TLS, stock: FAILS, kubo: [3, 3], hybrid: [2, 1] },
  { stage: 'withoutNoise', lists: WITHOUT_TLS, stock: FAILS, kubo: [FAILS, FAILS], hybrid: [1, 1] },
  { stage: 'withoutNoise', lists: ['with TLS'] as const, stock: FAILS, kubo: [3, 3], hybrid: [2, 1] }
]

async function roundTrips (dialer: TestNode, listener: TestNode | Kubo): Promise<number | string> {
  const proxy = await countingProxy(listener.getMultiaddrs()[0])

  return dialer.dial(proxy.address, { force: true }).then(() => proxy.roundTrips(), () => FAILS)
}

describe('round trips', () => {
  let kubo: Kubo

  before(async () => {
    extractRecipes()
    kubo = await startKubo()
  })

  afterEach(stopAll)
  after(async () => kubo?.stop())

  EXPECTED.forEach(({ stage, lists, ...expected }) => {
    lists.forEach(list => {
      it(`are as the manual says for "${stage}" ${list}`, async () => {
        const { stages } = await recipe('stages.ts')
        const { connectionEncrypters, services } = stages[stage]
        const dialer = await startNode(LISTS[list](connectionEncrypters), { services })
        const hybrid = await startNode(connectionEncrypters, { services })

        assert.deepEqual({
          stock: await roundTrips(dialer, await startNode([stockNoise()])),
          kubo: [await roundTrips(dialer, kubo), await roundTrips(dialer, kubo)],
          hybrid: [await roundTrips(dialer, hybrid), await roundTrips(dialer, hybrid)]
        }, expected)
      })
    })
  })
})
