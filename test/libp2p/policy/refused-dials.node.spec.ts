import { setTimeout } from 'node:timers/promises'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { KEEP_ALIVE, TimeoutError } from '@libp2p/interface'
import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf, until } from '../../fixtures/async.ts'
import { HYBRID, alteringRelay, link, serve, startNode, stopAll } from '../../fixtures/nodes.ts'
import { classicalTls } from '../../fixtures/tls.ts'
import { REFUSALS, guardedNode, twins } from './guarded-node.ts'

const known = { require: 'known-peers' } as const
const quickRetries = { connectionManager: { reconnectRetries: 2, reconnectRetryInterval: 20, inboundConnectionThreshold: 1000 } }

/** Whether the dialer had to negotiate the muxer after the handshake. */
async function negotiatesMuxer (dialer: any, listener: any): Promise<boolean> {
  const steps: string[] = []

  await dialer.dial(listener.getMultiaddrs(), { onProgress: ({ type }: Event) => steps.push(type) })

  return steps.includes('upgrader:multiplex-outbound-connection')
}

describe('a dial that the listener refuses', () => {
  afterEach(stopAll)

  for (const [name, encrypter, fallback] of [
    ['stock Noise', stockNoise(), noise()], ['our noise', noise(), noise()], ['stock Noise at both ends', stockNoise(), stockNoise()], ['classical TLS', classicalTls(), tls()]
  ] as Array<[string, any, any]>) {
    it(`fails at the dialer on ${name}, which then backs off`, async () => {
      const privateKey = await generateKeyPair('Ed25519')
      const node = await startNode([noiseHFS(), fallback], { services: { policy: postQuantumPolicy(known) } })

      await link(await startNode([noiseHFS()], { privateKey }), node)

      const rolledBack = await startNode([encrypter], { privateKey, ...quickRetries })
      const gaveUp = new Promise(resolve => rolledBack.addEventListener('peer:reconnect-failure', resolve))

      await failureOf(rolledBack.dial(node.getMultiaddrs()))
      await rolledBack.peerStore.merge(node.peerId, { multiaddrs: node.getMultiaddrs(), tags: { [KEEP_ALIVE]: {} } })
      ;(rolledBack as any).components.events.safeDispatchEvent('peer:disconnect', { detail: node.peerId })
      await gaveUp

      expect([node.counts[REFUSALS], rolledBack.seen]).to.deep.equal([4, ['peer:disconnect']])
      await link(await startNode([encrypter]), node)
    })
  }

  it('costs a round trip only where the listener may refuse', async () => {
    for (const [encrypter, policy, expected] of [
      [stockNoise(), known, true], [classicalTls(), known, true],
      [noiseHFS(), known, false], [tls(), known, false], [stockNoise(), { ...known, dryRun: true }, false], [classicalTls(), { ...known, dryRun: true }, false]
    ] as any[]) {
      expect(await negotiatesMuxer(await startNode([encrypter]), await guardedNode(policy))).to.equal(expected)
    }
  })

  for (const policy of [{ require: 'always' }, { require: () => true }, { require: 'always', dryRun: true }] as any[]) {
    it(`is told from a probe's under ${typeof policy.require === 'string' ? JSON.stringify(policy) : 'a function'}`, async () => {
      const [probe, other] = [await startNode([stockNoise()]), await startNode([stockNoise()])]
      const node = await guardedNode({ ...policy, probes: [` ${probe.peerId}\n`] })

      for (const [dialer, listener] of [[probe, node], [other, node], [node, probe]]) {
        await dialer.dial(listener.getMultiaddrs(), { force: true }).catch(() => {})
      }

      await until(() => node.refusals.length === 3)
      expect(node.refusals.map(({ peerId, probe }) => [String(peerId), probe])).to.deep.equal([
        [String(probe.peerId), true], [String(other.peerId), undefined], [String(probe.peerId), undefined]
      ])
      expect(node.counts[policy.dryRun === true ? 'libp2p_noise_policy_dry_run_refusals_total' : REFUSALS]).to.equal(2)
      expect(node.seen.includes('connection:open')).to.equal(policy.dryRun === true)
    })
  }
})

describe('a dial that the dialer refuses', () => {
  afterEach(stopAll)

  for (const method of ['allowRollback', 'clearKnownPeer', 'clearKnownPeers']) {
    it(`keeps the peer's keep-alive tags, and ${method} brings the peer back`, async () => {
      const [node, [hybrid, classical]] = [await guardedNode(known, quickRetries), await twins()]
      const gaveUp = new Promise(resolve => node.addEventListener('peer:reconnect-failure', resolve))
      const tagsOf = async (): Promise<any> => Object.fromEntries((await node.peerStore.get(hybrid.peerId)).tags)

      await link(node, hybrid)
      await node.peerStore.patch(hybrid.peerId, {
        multiaddrs: classical.getMultiaddrs(), tags: { [KEEP_ALIVE]: { value: 7 }, [`${KEEP_ALIVE}-brief`]: { ttl: 60_000 } }
      })

      const before = await tagsOf()

      await hybrid.stop()
      await gaveUp
      await until(async () => Object.keys(await tagsOf()).length === 2)

      const after = await tagsOf()

      expect(after[KEEP_ALIVE]).to.deep.equal(before[KEEP_ALIVE])
      expect(Number(after[`${KEEP_ALIVE}-brief`].expiry - before[`${KEEP_ALIVE}-brief`].expiry)).to.be.within(0, 10_000)

      await node.services.policy[method](method === 'clearKnownPeers' ? undefined : hybrid.peerId)
      await until(() => node.getConnections(hybrid.peerId).length === 1)
    })
  }

  it('brings back no tag that the program has removed', async () => {
    const node = await guardedNode(known, { connectionManager: { reconnectRetries: 1, reconnectRetryInterval: 1500 } })
    const [hybrid, classical] = await twins()
    const gaveUp = new Promise(resolve => node.addEventListener('peer:reconnect-failure', resolve))

    await link(node, hybrid)
    await node.peerStore.patch(hybrid.peerId, { multiaddrs: classical.getMultiaddrs(), tags: { [KEEP_ALIVE]: {} } })
    await hybrid.stop()
    await until(() => node.refusals.length > 0)
    await classical.stop()
    await node.peerStore.merge(hybrid.peerId, { tags: { [KEEP_ALIVE]: undefined } })
    await gaveUp
    await setTimeout(100)

    expect((await node.peerStore.get(hybrid.peerId)).tags.size).to.equal(0)
  })

  it('leaves it to libp2p to drop the tag of a peer that is only unreachable', async () => {
    const [node, [hybrid]] = [await guardedNode(known, quickRetries), await twins()]
    const gaveUp = new Promise(resolve => node.addEventListener('peer:reconnect-failure', resolve))

    await link(node, hybrid)
    await node.peerStore.merge(hybrid.peerId, { tags: { [KEEP_ALIVE]: {} } })
    await hybrid.stop()
    await gaveUp
    await setTimeout(100)

    expect((await node.peerStore.get(hybrid.peerId)).tags.size).to.equal(0)
  })
})

describe('the error of a dial', () => {
  afterEach(stopAll)

  const silent = async (peer: unknown): Promise<any> => multiaddr(`/ip4/127.0.0.1/tcp/${await serve(() => {})}/p2p/${peer}`)

  it('names the cause with several addresses, with or without a policy', async () => {
    const listen = ['/ip4/127.0.0.1/tcp/0', '/ip4/127.0.0.1/tcp/0']
    const [stock, ours] = [await startNode([stockNoise()], { addresses: { listen } }), await startNode([noiseHFS(), noise()])]
    const refusal = await failureOf((await guardedNode({ require: 'always' })).dial(stock.getMultiaddrs()))
    const downgrade = await failureOf((await startNode([noiseHFS(), noise()])).dial([await alteringRelay(ours, HYBRID), await alteringRelay(ours, HYBRID)]))

    expect(refusal).to.be.instanceOf(AggregateError).and.have.property('errors').with.lengthOf(2)
    expect(refusal.message).to.match(/^All multiaddr dials failed: .*refused \/noise .*always requires one/)
    expect(downgrade.message).to.match(/^All multiaddr dials failed: .*downgrade detected/)
  })

  it('names the proposal that had no answer when the time ran out', async () => {
    const [{ peerId }] = await twins()

    for (const [connectionManager, options] of [[{}, () => ({ signal: AbortSignal.timeout(1000) })], [{ dialTimeout: 1000 }, () => ({})], [{ addressDialTimeout: 1000 }, () => ({})]] as const) {
      const node = await startNode([noiseHFS()], { connectionManager })
      const err = await failureOf(node.dial(await silent(peerId), options()))

      expect(err.message).to.include(`the peer declined ${HYBRID}, or sent no echo`)
      expect(err.name).to.equal('addressDialTimeout' in connectionManager ? 'EncryptionFailedError' : 'TimeoutError')
    }
  })

  it('is the caller\'s own reason if the caller aborts, and passes on only libp2p\'s progress', async () => {
    const node = await startNode([noiseHFS(), tls()])
    const [controller, reason, steps] = [new AbortController(), new TimeoutError('mine'), [] as string[]]
    const onProgress = ({ type }: Event): void => { steps.push(type) }
    const dialing = node.dial(await silent((await twins())[0].peerId), { signal: controller.signal, onProgress })

    await until(() => steps.includes('upgrader:encrypt-outbound-connection'))
    controller.abort(reason)

    expect(await failureOf(dialing)).to.equal(reason)
    await failureOf(node.dial((await startNode([stockNoise()])).getMultiaddrs(), { onProgress }))
    expect(steps.filter(step => !step.includes(':'))).to.be.empty()
  })

  for (const [limit, direction] of [['addressDialTimeout', 'outbound'], ['dialTimeout', 'outbound'], ['inboundUpgradeTimeout', 'inbound']]) {
    it(`comes in a dry run too if the rule outlasts ${limit}`, async () => {
      const slow = async (): Promise<boolean> => setTimeout(2500, false)
      const node = await guardedNode({ require: slow, dryRun: true }, { connectionManager: { [limit]: 1500 } })
      const stock = await startNode([stockNoise()])

      await (direction === 'outbound' ? link(node, stock) : link(stock, node))
      await until(() => node.refusals.length === 1)

      expect(node.refusals[0]).to.include({ reason: 'undecided', enforced: false })
    })
  }
})
