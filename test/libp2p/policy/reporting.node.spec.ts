import { noise as stockNoise } from '@libp2p/noise'
import { prometheusMetrics } from '@libp2p/prometheus-metrics'
import { tls } from '@libp2p/tls'
import { expect } from 'aegir/chai'
import { register } from 'prom-client'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { ClassicalPeers } from '../../../src/libp2p/policy/classical-peers.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { HYBRID, alteringRelay, link, startNode, stopAll } from '../../fixtures/nodes.ts'
import { TLS, classicalTls } from '../../fixtures/tls.ts'
import { guardedNode, twins, upgradeNative } from './guarded-node.ts'

async function scrape (): Promise<string[]> {
  return (await register.metrics()).split('\n').filter(line => line.startsWith('libp2p_noise_')).map(line => line.slice('libp2p_noise_'.length))
}

describe('seeing the policy', () => {
  afterEach(stopAll)

  it('names the address of an inbound refusal, and the peer if a handshake has run', async () => {
    const stock = await startNode([stockNoise()])

    for (const [require, reason, peer] of [['always', 'always-required', {}], [() => true, 'required-of-peer', { peerId: stock.peerId }]] as const) {
      const node = await guardedNode({ require })

      await stock.dial(node.getMultiaddrs()).catch(() => {})
      await until(() => node.refusals.length > 0)

      const [{ remoteAddr, ...rest }] = node.refusals

      expect(JSON.stringify(rest)).to.equal(JSON.stringify({ ...peer, protocol: '/noise', direction: 'inbound', reason, enforced: true }))
      expect(String(remoteAddr)).to.match(/^\/ip4\/127.0.0.1\/tcp\/\d+$/)
      expect(node.errors.at(-1)).to.include(String(remoteAddr))
    }
  })

  for (const mode of ['enforce', 'warn'] as const) {
    it(`tells of a downgrade in mode ${mode}`, async () => {
      const encrypters = [noiseHFS(), noise({ transcriptBinding: { mode } })]
      const dialer = await startNode(encrypters, { services: { policy: postQuantumPolicy({ require: 'known-peers' }) } })
      const listener = await startNode(encrypters)
      const remoteAddr = await alteringRelay(listener, HYBRID)
      const downgrades: any[] = []

      dialer.services.policy.addEventListener('downgrade', (event: any) => downgrades.push({ ...event.detail, peerId: String(event.detail.peerId) }))
      await (mode === 'warn' ? dialer.dial(remoteAddr) : failureOf(dialer.dial(remoteAddr)))

      expect(downgrades).to.deep.equal([{ peerId: String(listener.peerId), protocol: '/noise', direction: 'outbound', remoteAddr, enforced: mode === 'enforce' }])
    })
  }

  it('reports the open connections, and the peers whose latest was classical', async () => {
    const node = await guardedNode({ require: () => false })
    const [[hybrid, classical], overTls] = [await twins(), await startNode([classicalTls()])]
    const standing = async (): Promise<unknown> => {
      const { connections, classicalPeers, warnings } = await node.services.policy.report()

      return [connections, classicalPeers.map((peer: any) => `${peer.peerId} ${peer.protocol}`), warnings]
    }

    await link(node, overTls)
    await link(node, classical)
    expect(await standing()).to.deep.equal([{ [TLS]: 1, '/noise': 1 }, [`${classical.peerId} /noise`, `${overTls.peerId} ${TLS}`], []])

    const [beforeLeaving, address] = [Date.now(), String(overTls.getMultiaddrs()[0])]
    await link(node, hybrid)
    await Promise.all([overTls.stop(), classical.stop()])
    await until(() => node.getConnections().length === 1)
    expect(await standing()).to.deep.equal([{ [HYBRID]: 1 }, [`${overTls.peerId} ${TLS}`], []])

    const [{ remoteAddr, lastSeen }] = (await node.services.policy.report()).classicalPeers
    expect(String(remoteAddr)).to.equal(address)
    expect(lastSeen).to.be.within(beforeLeaving, Date.now())

    await new Promise(resolve => setTimeout(resolve, 5))
    expect((await node.services.policy.report()).classicalPeers[0].lastSeen).to.equal(lastSeen)
  })

  for (const order of ['oldest', 'newest']) {
    it(`lists a peer until the last of its classical connections has closed, the ${order} first, whatever opened after them`, async () => {
      const node = await guardedNode({ require: () => false })
      const [hybrid, classical] = await twins()
      const listed = async (): Promise<string[]> => (await node.services.policy.report()).classicalPeers.map(({ protocol }: any) => protocol)

      await link(node, classical)
      await upgradeNative(node, 'upgradeOutbound', classical.peerId)

      const [first, last] = order === 'oldest' ? node.getConnections() : node.getConnections().toReversed()

      await link(node, hybrid)
      expect(await listed()).to.deep.equal(['native'])

      first.abort(new Error('done'))
      expect(await listed()).to.deep.equal([last.encryption])

      last.abort(new Error('done'))
      expect(await listed()).to.deep.equal([])
    })
  }

  it('gives a report that JSON keeps whole', async () => {
    const node = await guardedNode({ require: () => false })
    const stock = await startNode([stockNoise()])

    await link(node, stock)

    const report = await node.services.policy.report()

    expect(report.bytes.classical).to.be.at.least(2000)
    expect(JSON.parse(JSON.stringify(report))).to.deep.equal({
      connections: { '/noise': 1 },
      bytes: { postQuantum: 0, classical: report.bytes.classical, unverified: 0 },
      classicalPeers: [{ peerId: `${stock.peerId}`, protocol: '/noise', remoteAddr: `${stock.getMultiaddrs()[0]}`, lastSeen: report.classicalPeers[0].lastSeen }],
      warnings: []
    })
  })

  it('doesn\'t count a connection that closed before libp2p announced it', async () => {
    const node = await guardedNode({ require: 'known-peers' }, { connectionGater: { denyInboundUpgradedConnection: async (_: unknown, raw: any) => until(() => raw.status !== 'open') } })

    await (await (await startNode([noiseHFS()])).dial(node.getMultiaddrs())).close()
    await until(() => node.seen.includes('connection:open'))

    expect((await node.services.policy.report()).connections).to.deep.equal({})
  })

  it('keeps the last 4,096 classical peers that left, and all that are connected', () => {
    const peers = new ClassicalPeers()

    for (let id = 0; id < 10_000; id++) {
      const connection: any = { remotePeer: id, encryption: '/noise' }
      peers.onOpen(connection, false)

      if (id > 0) {
        peers.onClose(connection)
      }
    }

    expect(peers.list().map(({ peerId }) => peerId)).to.deep.equal([0, ...Array.from({ length: 4096 }, (_, age) => 9999 - age)])

    peers.onOpen({ remotePeer: 9999 } as any, true)
    expect(peers.list()[1].peerId).to.equal(9998)
  })

  it('gives Prometheus connections by encryption and refusals by reason, and no peer\'s id', async () => {
    const node = await guardedNode({ require: 'known-peers' }, { metrics: prometheusMetrics({ collectDefaultMetrics: false }) })
    const [[hybrid, classical], overTls] = [await twins(), await startNode([classicalTls()])]

    expect(await scrape()).to.include.members([`connections{encryption="${HYBRID}"} 0`, 'policy_refusals_by_reason_total{reason="known-peer"} 0'])

    await link(node, hybrid)
    await link(overTls, node)
    await link(overTls, node)
    await upgradeNative(node, 'upgradeInbound', overTls.peerId)
    await link(await startNode([tls()]), node)
    await failureOf(node.dial(classical.getMultiaddrs(), { force: true }))
    await node.getConnections(overTls.peerId)[0].close()

    expect(await scrape()).to.include.members([
      `connections{encryption="${HYBRID}"} 1`, `connections{encryption="${TLS}"} 2`, 'connections{encryption="native"} 1',
      `connections_opened_total{encryption="${TLS}"} 3`, 'classical_peers 1', 'connections_by_protection{protection="post-quantum"} 2',
      'connections_by_protection{protection="classical"} 1', 'connections_by_protection{protection="unverified"} 1',
      'policy_refusals_by_reason_total{reason="known-peer"} 1', 'policy_dry_run_refusals_total{reason="known-peer"} 0'
    ])
    expect((await scrape()).join()).not.to.match(/12D3|127\.0/)
  })

  it('counts connections without a policy, and a dry run apart', async () => {
    const stock = await startNode([stockNoise()])

    await link(await startNode([noiseHFS(), noise()], { metrics: prometheusMetrics({ collectDefaultMetrics: false }) }), stock)
    expect(await scrape()).to.include('connections{encryption="/noise"} 1')

    await link(await guardedNode({ require: 'always', dryRun: true }, { metrics: prometheusMetrics({ collectDefaultMetrics: false }) }), stock)
    expect(await scrape()).to.include.members(['policy_dry_run_refusals_total{reason="always-required"} 1', 'policy_refusals_by_reason_total{reason="always-required"} 0'])
  })
})
