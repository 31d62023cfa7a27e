// The marks in datastore-idb and datastore-s3.
import assert from 'node:assert/strict'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { S3 } from '@aws-sdk/client-s3'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { noise as stockNoise } from '@libp2p/noise'
import { webSockets } from '@libp2p/websockets'
import { S3Datastore } from 'datastore-s3'
import { noise, noiseHFS, postQuantumPolicy } from '../../src/index.ts'
import { chromiumWith } from '../browsers/webrtc.ts'
import { HYBRID, link, startNode, stopAll, stopLater } from '../fixtures/nodes.ts'
import { BROWSER_VARIANTS } from './browser-variants.ts'
import { eventually } from './eventually.ts'
import type { TestNode } from '../fixtures/nodes.ts'
import type { AddressInfo } from 'node:net'

/** A peer with the hybrid, the same peer rolled back, and a stranger. */
async function peers (options = {}): Promise<TestNode[]> {
  const privateKey = await generateKeyPair('Ed25519')

  return Promise.all([
    startNode([noiseHFS()], { ...options, privateKey }), startNode([stockNoise()], { ...options, privateKey }), startNode([stockNoise()], options)
  ])
}

/** As much of S3 as the store uses, with the one bucket `marks`. */
async function serveS3 (): Promise<S3> {
  const objects = new Map<string, Buffer>()
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(String(request.url), 'http://localhost')
    const [, bucket, ...path] = decodeURIComponent(pathname).split('/')
    const [key, prefix, body] = [path.join('/'), searchParams.get('prefix'), await buffer(request)]

    if (bucket !== 'marks') {
      response.writeHead(404).end('<Error><Code>NoSuchBucket</Code><Message>The specified bucket does not exist</Message></Error>')
    } else if (prefix != null) {
      const contents = [...objects.keys()].filter(key => key.startsWith(prefix)).map(key => `<Contents><Key>${key}</Key></Contents>`)

      response.end(`<ListBucketResult><IsTruncated>false</IsTruncated>${contents.join('')}</ListBucketResult>`)
    } else if (request.method === 'PUT' || request.method === 'DELETE') {
      objects[request.method === 'PUT' ? 'set' : 'delete'](key, body)
      response.end()
    } else {
      response.writeHead(objects.has(key) ? 200 : 404).end(objects.get(key))
    }
  })

  await new Promise<void>(resolve => server.listen(0, '127.0.0.1', resolve))
  stopLater(() => setTimeout(() => [server.close(), server.closeAllConnections()], 1000))

  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

  return new S3({ endpoint, region: 'local', forcePathStyle: true, defaultsMode: 'standard', credentials: { accessKeyId: 'id', secretAccessKey: 'key' } })
}

describe('marks', () => {
  afterEach(stopAll)

  it('are shared by two nodes on IndexedDB, which wait for no listing', async () => {
    const browser = await chromiumWith({ entryPoints: ['test/fleet/stores-page.js'], plugins: [BROWSER_VARIANTS] })

    stopLater(async () => browser.close())

    const tab = await browser.open()
    const nodes = await peers({ addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] })
    const [hybrid, rolledBack, stranger] = nodes.map(node => String(node.getMultiaddrs()[0]))

    await tab.call('storeMarks', 10_000)
    await tab.call('start')
    await tab.call('start')

    assert.equal(await tab.call('dial', 0, stranger), '/noise')
    assert.equal(await tab.call('dial', 0, hybrid), HYBRID)
    await eventually(async () => { assert.match(await tab.call('dial', 1, rolledBack), /post-quantum before/) })

    await tab.call('allowRollback', 0, String(nodes[0].peerId))
    assert.equal(await tab.call('dial', 1, rolledBack), '/noise')
    assert.deepEqual([await tab.call('listings'), await tab.call('warnings')], [0, []])
  })

  it('load from an empty S3 bucket, and not from a missing one', async () => {
    const [s3, [hybrid, rolledBack, stranger]] = [await serveS3(), await peers()]

    // libp2p's own peer store can't run on this store, which has the wrong error for a missing key.
    const start = async (bucket: string): Promise<TestNode> => startNode([noiseHFS(), noise()], {
      services: {
        policy: ({ upgrader, events, logger }: any) => {
          return postQuantumPolicy({ require: 'known-peers' })({ upgrader, events, logger, datastore: new S3Datastore(s3 as any, bucket, { path: 'node' }) })
        }
      }
    })
    const first = await start('marks')

    assert.deepEqual([await link(stranger, first), await link(hybrid, first)], ['/noise', HYBRID])
    await first.stop()

    const second = await start('marks')

    await assert.rejects(second.dial(rolledBack.getMultiaddrs()), /post-quantum before/)
    assert.deepEqual((await second.services.policy.listKnownPeers()).map(String), [String(hybrid.peerId)])
    assert.deepEqual([(await first.services.policy.report()).warnings, (await second.services.policy.report()).warnings], [[], []])
    await assert.rejects((await start('missing')).dial(stranger.getMultiaddrs()), /marks could not be loaded.*NoSuchBucket/)
  })
})
