import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { buffer } from 'node:stream/consumers'
import { libp2pDefaults } from '@helia/libp2p'
import { unixfs } from '@helia/unixfs'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { createHelia } from 'helia'
import { CID } from 'multiformats/cid'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'
import { HYBRID } from '../fixtures/nodes.ts'
import { TLS } from '../fixtures/tls.ts'
import { eventually } from './eventually.ts'
import { extractRecipes, recipe } from './guide.ts'
import { startKubo } from './kubo.ts'

/** Replaces each of Helia's defaults that reaches the network. Its encrypters and muxers stay. */
function loopbackOnly (libp2p = {}): any {
  return {
    http: { delegatedRouters: [], recursiveGateways: [] },
    libp2p: {
      addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
      transports: [tcp()],
      peerDiscovery: [],
      services: { identify: identify() },
      ...libp2p
    }
  }
}

describe('Helia', () => {
  const running: any[] = []

  async function start (helia: any): Promise<any> {
    running.push(helia)
    await helia.start()

    return helia
  }

  async function moveFile (from: any, to: any): Promise<void> {
    const file = randomBytes(3_000_000)
    const cid = await unixfs(from).addByteStream([file])

    await to.libp2p.dial(from.libp2p.getMultiaddrs())
    assert.ok(file.equals(await buffer(unixfs(to).cat(cid, { signal: AbortSignal.timeout(30_000) }))))
  }

  async function startWithRecipe (): Promise<any> {
    const { withPostQuantum } = await recipe('helia.js')
    const { http, libp2p } = loopbackOnly()

    return start(createHelia({ http, libp2p: withPostQuantum({ ...libp2pDefaults(), ...libp2p }) }))
  }

  async function startAt (stage: string): Promise<any> {
    const { connectionEncrypters, services } = (await recipe('stages.ts')).stages[stage]

    return start(createHelia(loopbackOnly({ connectionEncrypters, services: { identify: identify(), ...services } })))
  }

  before(extractRecipes)
  afterEach(async () => Promise.all(running.splice(0).map(async helia => helia.stop())))

  it('moves a file post-quantum with the recipe, from a stock Helia too', async () => {
    const one = await startWithRecipe()
    const other = await startWithRecipe()
    const stock = await start(createHelia(loopbackOnly()))

    await moveFile(other, one)
    await moveFile(stock, one)

    const { bytes, connections, warnings } = await one.libp2p.services.postQuantum.report()

    assert.deepEqual(connections, { [HYBRID]: 1, [TLS]: 1 })
    assert.deepEqual([bytes.postQuantum > 6_000_000, bytes.classical, bytes.unverified], [true, 0, 0])
    assert.deepEqual(warnings, [])
  })

  it('moves a file classically to a stock Helia that dials', async () => {
    const ours = await startWithRecipe()

    await moveFile(ours, await start(createHelia(loopbackOnly())))

    const { bytes, connections } = await ours.libp2p.services.postQuantum.report()

    assert.deepEqual(connections, { '/noise': 1 })
    assert.deepEqual([bytes.postQuantum, bytes.classical > 3_000_000, bytes.unverified], [0, true, 0])
  })

  for (const stage of ['require', 'withoutNoise']) {
    it(`fetches a file from Kubo post-quantum at "${stage}"`, async () => {
      const kubo = await startKubo()

      running.push(kubo)

      const file = randomBytes(3_000_000)
      const cid = CID.parse(await kubo.add(file))
      const helia = await startAt(stage)

      await helia.libp2p.dial(kubo.getMultiaddrs())
      assert.ok(file.equals(await buffer(unixfs(helia).cat(cid, { signal: AbortSignal.timeout(30_000) }))))

      const { bytes, connections, classicalPeers } = await helia.libp2p.services.postQuantum.report()

      assert.deepEqual([connections, classicalPeers], [{ [TLS]: 1 }, []])
      assert.deepEqual([bytes.postQuantum > file.length, bytes.classical, bytes.unverified], [true, 0, 0])
    })
  }

  it('refuses at stage 2 the dial of a stock Helia that it has marked on TLS, until that may roll back', async () => {
    const { libp2p: ours } = await startAt('remember')
    const { libp2p: stock } = await start(createHelia(loopbackOnly()))
    const refusals: string[] = []

    ours.services.postQuantum.addEventListener('refusal', ({ detail }: any) => refusals.push(`${detail.protocol} ${detail.reason}`))
    assert.equal((await ours.dial(stock.getMultiaddrs())).encryption, TLS)
    await stock.dial(ours.getMultiaddrs(), { force: true }).catch(() => {})
    await eventually(() => { assert.deepEqual(refusals, ['/noise known-peer']) })

    await ours.services.postQuantum.allowRollback(stock.peerId)
    await stock.dial(ours.getMultiaddrs(), { force: true })
    await eventually(async () => { assert.deepEqual((await ours.services.postQuantum.report()).connections, { [TLS]: 1, '/noise': 1 }) })
  })

  it('refuses a stock Helia\'s dial at stage 3, and takes it on TLS at stage 4', async () => {
    const { libp2p: stock } = await start(createHelia(loopbackOnly()))

    await assert.rejects(stock.dial((await startAt('require')).libp2p.getMultiaddrs()))
    assert.equal((await stock.dial((await startAt('withoutNoise')).libp2p.getMultiaddrs())).encryption, TLS)
  })

  // A merge can't take a public default out, so these use what it computes, and start no merged node.
  for (const withNoise of [false, true]) {
    it(`dials the hybrid first after a merge, ${withNoise ? 'and has no warning with our noise()' : 'and is warned of Helia\'s noise()'}`, async () => {
      const warnings: string[] = []
      const merged = (): any => {
        const ours = [noiseHFS({ onWarning: message => warnings.push(message) }), ...withNoise ? [noise()] : []]
        const { connectionEncrypters } = libp2pDefaults({ config: 'merge', connectionEncrypters: ours })

        return createHelia(loopbackOnly({ connectionEncrypters }))
      }
      const dialer = await start(merged())

      assert.match(warnings.join('\n'), withNoise ? /^$/ : /^someone on the path can push connections onto \/noise unnoticed.*$/)

      const listener = await start(merged())

      assert.equal((await dialer.libp2p.dial(listener.libp2p.getMultiaddrs())).encryption, HYBRID)
    })
  }

  it('loses the policy in a merge, as the guide warns', () => {
    const { services } = libp2pDefaults({ config: 'merge', services: { postQuantum: postQuantumPolicy({ require: 'always' }) } })

    assert.equal(services.postQuantum, undefined)
  })
})
