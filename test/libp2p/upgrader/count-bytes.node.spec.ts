import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { mplex } from '@libp2p/mplex'
import { noise as stockNoise } from '@libp2p/noise'
import { prometheusMetrics } from '@libp2p/prometheus-metrics'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { byteStream } from '@libp2p/utils'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { register } from 'prom-client'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { readAll, until } from '../../fixtures/async.ts'
import { bytes, concat, line, patterned } from '../../fixtures/bytes.ts'
import { ECHO, expectEcho, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { pipe } from '../../fixtures/pipe.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

const bytesOf = async (node: TestNode): Promise<any> => (await node.services.policy.report()).bytes

async function countingNode (options: any = {}): Promise<TestNode> {
  return startNode([noiseHFS(), tls(), noise()], {
    connectionMonitor: { enabled: false }, ...options, services: { ...options.services, policy: postQuantumPolicy({ require: () => false }) }
  })
}

describe('the application\'s bytes', () => {
  afterEach(stopAll)

  for (const muxer of [yamux, mplex]) {
    it(`are counted exactly on ${muxer.name}, both ways and by key exchange, and stay after a close`, async () => {
      const options = { streamMuxers: [muxer()], connectionMonitor: { enabled: false } }
      const node = await countingNode(options)

      for (const [encrypter, length] of [[noiseHFS(), 1], [tls(), 300_000], [stockNoise(), 70], [classicalTls(), 5000]] as const) {
        const other = await startNode([encrypter], options)

        await link(node, other, undefined, length)
        await link(other, node, undefined, length)
        await node.hangUp(other.peerId)
      }

      expect(await bytesOf(node)).to.deep.equal({ postQuantum: 4 * 300_001, classical: 4 * 5070, unverified: 0 })
    })
  }

  it('are unverified on a transport with encryption of its own', async () => {
    const [nodes, ends] = [[await countingNode(), await countingNode()], pipe()]

    await Promise.all(['upgradeOutbound', 'upgradeInbound'].map(async (method, i) => (nodes[i] as any).components.upgrader[method](ends[i], {
      skipEncryption: true, remotePeer: nodes[1 - i].peerId, muxerFactory: yamux()(), signal: AbortSignal.timeout(5000)
    })))
    await expectEcho(nodes[0].getConnections()[0], 1234)

    expect(await Promise.all(nodes.map(bytesOf))).to.deep.equal(Array(2).fill({ postQuantum: 0, classical: 0, unverified: 2468 }))
  })

  it('include those that come with the negotiation, and count once if the reader puts them back', async () => {
    const [node, other] = [await countingNode(), await startNode([noiseHFS()], { connectionMonitor: { enabled: false } })]
    const received = Promise.withResolvers<any>()

    await node.handle('/early', async stream => {
      const reader = byteStream(stream)

      await reader.read({ bytes: 10 })
      received.resolve(readAll(reader.unwrap()))
    })

    const stream = await (await other.dial(node.getMultiaddrs()) as any).muxer.createStream()

    stream.send(concat([bytes(line('/multistream/1.0.0') + line('/early')), patterned(500)]))
    await until(async () => (await bytesOf(node)).postQuantum > 0)
    await stream.close()

    expect((await received.promise).data).to.have.lengthOf(490)
    expect((await bytesOf(node)).postQuantum).to.equal(500)
  })

  it('count once through a classical relay, as what they are from end to end', async () => {
    const relay = await startNode([stockNoise()], { services: { identify: identify(), relay: circuitRelayServer({ reservations: { applyDefaultLimit: false } }) } })
    const options = { transports: [tcp(), circuitRelayTransport()], services: { identify: identify() } }
    const address = `${relay.getMultiaddrs()[0]}/p2p-circuit`
    const [dialer, listener] = [await countingNode(options), await countingNode({ ...options, addresses: { listen: [address] } })]

    await link(dialer, listener, multiaddr(`${address}/p2p/${listener.peerId}`), 1_000_000)

    // The rest is identify's.
    for (const { postQuantum, classical } of [await bytesOf(dialer), await bytesOf(listener)]) {
      expect(postQuantum).to.be.within(2_000_000, 2_005_000)
      expect(classical).to.be.within(1, 5000)
    }
  })

  it('leave a program\'s middleware as it was', async () => {
    const [node, other] = [await countingNode(), await startNode([noiseHFS()])]
    let calls = 0

    node.use(ECHO, (stream, connection, next) => {
      calls++
      next(stream, connection)
    })
    await link(node, other)
    await link(other, node)

    expect(calls).to.equal(2)
  })

  it('reach Prometheus without a policy', async () => {
    const node = await startNode([noiseHFS(), noise()], { metrics: prometheusMetrics({ collectDefaultMetrics: false }), connectionMonitor: { enabled: false } })
    const scrape = async (): Promise<string[]> => (await register.metrics()).match(/(?<=^libp2p_noise_application_bytes_total).*/gm) ?? []

    for (const [encrypter, length] of [[noiseHFS(), 100], [stockNoise(), 7], [noiseHFS(), 1000]] as const) {
      await link(node, await startNode([encrypter], { connectionMonitor: { enabled: false } }), undefined, length)
    }

    await until(async () => (await scrape()).includes('{protection="post-quantum"} 2200'))
    expect(await scrape()).to.include.members(['{protection="classical"} 14', '{protection="unverified"} 0'])
  })
})
