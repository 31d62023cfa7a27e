import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { failureOf, tick, until } from '../../fixtures/async.ts'
import { startNode, stopAll } from '../../fixtures/nodes.ts'
import { lastingStore } from './marks.ts'
import { pinningNode, proving } from './pins.ts'

describe('a node that stops while its policy reads the datastore', () => {
  afterEach(stopAll)

  for (const [what, encrypters] of [['a pin', () => proving()], ['a mark', () => [stockNoise()]]] as const) {
    for (const dryRun of [false, true]) {
      it(`reports no refusal for ${what} that it could not read${dryRun ? ', in a dry run' : ''}, but does after a restart`, async () => {
        const datastore: any = lastingStore()
        const node = await pinningNode({ require: 'known-peers', dryRun, onWarning: () => {} }, { datastore })
        const peer = await startNode(encrypters())
        const has = datastore.has.bind(datastore)
        const closed = Promise.withResolvers<never>()
        let reads = 0

        datastore.has = async (key: any, options: unknown) => {
          if (!String(key).includes(String(peer.peerId.toCID())) || !String(key).startsWith('/libp2p-noise-hfs/')) {
            return has(key, options)
          }

          reads++

          return closed.promise
        }

        const dial = peer.dial(node.getMultiaddrs()).catch(() => {})

        await until(() => reads > 0)

        const stopped = node.stop()

        await tick()
        closed.reject(new Error('the datastore is closed'))
        await Promise.all([stopped, dial])
        await tick()
        expect(node.refusals).to.deep.equal([])

        await node.start()
        await (dryRun ? node.dial(peer.getMultiaddrs(), { force: true }) : failureOf(node.dial(peer.getMultiaddrs(), { force: true })))
        await until(() => node.refusals.length > 0)
        expect(node.refusals[0].reason).to.equal('marks-unreadable')
      })
    }
  }
})
