import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { buffer } from 'node:stream/consumers'
import { libp2pDefaults } from '@helia/libp2p'
import { unixfs } from '@helia/unixfs'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { createHelia } from 'helia'
import { noiseHFS, postQuantumPolicy } from '../../src/index.ts'
import { HYBRID } from '../fixtures/nodes.ts'
import { extractRecipes, recipe } from './guide.ts'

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

  before(extractRecipes)
  afterEach(async () => Promise.all(running.splice(0).map(async helia => helia.stop())))

  it('moves a file post-quantum with the recipe, and classically with a stock Helia', async () => {
    const { createObservingHelia } = await recipe('helia.js')
    const one = await start(createObservingHelia(loopbackOnly()))
    const other = await start(createObservingHelia(loopbackOnly()))
    const stock = await start(createHelia(loopbackOnly()))

    await moveFile(other, one)
    await moveFile(stock, one)

    const { connections, warnings } = await one.libp2p.services.postQuantum.report()

    assert.deepEqual(connections, { [HYBRID]: 1, '/noise': 1 })
    assert.deepEqual(warnings, [])
  })

  // A merge can't take a public default out, so these two use what it computes, and start no merged node.
  it('gets a warning for the order that a merge gives, and dials classically', async () => {
    const warnings: string[] = []
    const merged = (): any => {
      const hybrid = noiseHFS({ onWarning: message => warnings.push(message) })
      const { connectionEncrypters } = libp2pDefaults({ config: 'merge', connectionEncrypters: [hybrid] })

      return createHelia(loopbackOnly({ connectionEncrypters }))
    }
    const dialer = await start(merged())

    assert.equal(warnings.length, 1)
    assert.match(warnings[0], /\/noise and \/tls\/1\.0\.0 are listed before/)

    const listener = await start(merged())

    assert.equal((await dialer.libp2p.dial(listener.libp2p.getMultiaddrs())).encryption, '/noise')
  })

  it('loses the policy in a merge, as the guide warns', () => {
    const { services } = libp2pDefaults({ config: 'merge', services: { postQuantum: postQuantumPolicy({ require: 'always' }) } })

    assert.equal(services.postQuantum, undefined)
  })
})
