// Five nodes follow the migration guide to its last stage and back. Each test starts where the one before ended.
// The node `tls` has only classical TLS. Kubo's is post-quantum, and Prometheus doesn't scrape it.
import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { TLS } from '../fixtures/tls.ts'
import { eventually } from './eventually.ts'
import { QUERIES, extractRecipes } from './guide.ts'
import { startKubo } from './kubo.ts'
import { Member } from './member.ts'
import { startPrometheus } from './prometheus.ts'
import type { Kubo } from './kubo.ts'
import type { Prometheus } from './prometheus.ts'

const HYBRID = '/noise-mlkem768-hfs/0.2.0'

describe('a fleet that follows the guide', () => {
  const unasked = new Set(QUERIES.keys())
  let folder: string
  let prometheus: Prometheus
  let kubo: Kubo
  let fleet: Member[] = []
  let a: Member, b: Member, c: Member, stock: Member, tls: Member

  /** Runs the guide's query whose question starts so. */
  async function ask (start: string): Promise<Record<string, number>> {
    const [question, query] = [...QUERIES].find(([question]) => question.startsWith(start)) ?? assert.fail(start)

    unasked.delete(question)

    return prometheus.query(query)
  }

  async function expectAnswer (question: string, answer: Record<string, number>): Promise<void> {
    await eventually(async () => { assert.deepEqual(await ask(question), answer) })
  }

  /** For `increase`, whose values are estimates. */
  async function expectSeries (question: string, series: string[]): Promise<void> {
    await eventually(async () => { assert.deepEqual(Object.keys(await ask(question)).sort(), series) })
  }

  /** One after another, as in a real roll-out. Prometheus sees the counters at 0 before they rise. */
  async function move (setUp: string, ...members: Member[]): Promise<void> {
    for (const member of members) {
      await member.restart(setUp)
    }

    await prometheus.scraped()
  }

  async function dialRing (): Promise<string[]> {
    return [await a.dial(b), await b.dial(c), await c.dial(stock), await tls.dial(a)]
  }

  before(async () => {
    extractRecipes()
    folder = mkdtempSync(path.join(tmpdir(), 'fleet-'))
    fleet = ['a', 'b', 'c', 'stock', 'tls'].map(name => new Member(name, path.join(folder, name)))
    ;[a, b, c, stock, tls] = fleet
    await Promise.all(fleet.map(async member => member.ready))
    kubo = await startKubo()
    prometheus = await startPrometheus(folder, await Promise.all(fleet.map(async member => [member.name, await member.call('metricsPort')])))
  })

  after(async () => {
    await Promise.all([prometheus, kubo, ...fleet].map(async part => part?.stop()))
    rmSync(folder, { recursive: true })
  })

  it('reads 0% before it starts', async () => {
    await move('stock', a, b, c, stock)
    await move('tls', tls)
    assert.equal(await a.dial(b), '/noise')

    await expectAnswer('What share of the open', { '': 0 })
    await expectSeries("Which nodes don't", ['a', 'b', 'c', 'stock', 'tls'])
  })

  it('counts the connections between nodes that have yet to move', async () => {
    await move('observe', a, b)
    assert.deepEqual([await a.dial(b), await c.dial(stock)], [HYBRID, '/noise'])

    await expectAnswer('What share of the open', { '': 0.5 })
    await expectAnswer('What share of the last', { '': 1 })
  })

  it('says at stage 1 who is classical and what would break, and breaks nothing', async () => {
    await move('observe', c)
    assert.deepEqual(await dialRing(), [HYBRID, HYBRID, '/noise', TLS])

    assert.deepEqual(await a.call('stillClassical'), [`${tls.id} on ${TLS}`])
    assert.deepEqual(await b.call('stillClassical'), [])
    assert.deepEqual(await c.call('stillClassical'), [`${stock.id} on /noise`])
    assert.deepEqual(await a.call('takeRefusals'), [`would refuse ${tls.id} on ${TLS}: always-required`])
    assert.deepEqual(await c.call('takeRefusals'), [`would refuse ${stock.id} on /noise: always-required`])

    await expectAnswer('What share of the open', { '': 0.5 })
    await expectSeries("Which nodes don't", ['stock', 'tls'])
    await expectAnswer('Which nodes have classical', { 'a classical': 1, 'c classical': 1 })
    await expectAnswer('How many peers', { a: 1, c: 1 })
    await expectSeries('What would break', ['a always-required', 'c always-required'])
    await expectSeries('Which nodes refused', [])
  })

  it('gives the share of bytes that the nodes report', async () => {
    await eventually(async () => {
      const reports = await Promise.all([a, b, c].map(async member => member.call('bytes')))
      const postQuantum = reports.reduce((sum, bytes) => sum + bytes.postQuantum, 0)
      const classical = reports.reduce((sum, bytes) => sum + bytes.classical, 0)
      const { '': share } = await ask('What share of the last')

      assert.ok(classical > 0 && Math.abs(share - postQuantum / (postQuantum + classical)) < 0.05, `${share} of ${JSON.stringify(reports)}`)
    })
  })

  it('still lists a classical peer that has left', async () => {
    await move('tls', tls)

    await expectAnswer('Which nodes have classical', { 'c classical': 1 })
    await expectAnswer('How many peers', { a: 1, c: 1 })
    assert.deepEqual(await a.call('stillClassical'), [`${tls.id} on ${TLS}`])
  })

  it('refuses at stage 2 a peer that it marked at stage 1, and admits the others', async () => {
    await move('remember', a, c)
    await move('stock', b)
    await assert.rejects(a.dial(b), /has connected post-quantum before/)
    await assert.rejects(b.dial(c))

    assert.deepEqual(await a.call('takeRefusals'), [`refused ${b.id} on /noise: known-peer`])
    assert.deepEqual(await c.call('takeRefusals'), [`refused ${b.id} on /noise: known-peer`])
    await expectSeries('Which nodes refused', ['a known-peer', 'c known-peer'])

    await move('remember', b)
    assert.deepEqual(await dialRing(), [HYBRID, HYBRID, '/noise', TLS])
  })

  it('refuses at stage 3 just those that the dry run named', async () => {
    await move('require', a, b, c)
    assert.deepEqual([await a.dial(b), await b.dial(c)], [HYBRID, HYBRID])
    await assert.rejects(c.dial(stock), /always requires/)
    await assert.rejects(tls.dial(a))

    assert.deepEqual(await c.call('takeRefusals'), [`refused ${stock.id} on /noise: always-required`])
    assert.match((await a.call('takeRefusals')).join('\n'), /^refused \/ip4\/127\.0\.0\.1\/tcp\/\d+ on \/tls\/1\.0\.0: always-required$/)
    await expectSeries('Which nodes refused', ['a always-required', 'a known-peer', 'c always-required', 'c known-peer'])
  })

  it('reads 100% once the last nodes have moved', async () => {
    await move('observe', stock, tls)
    assert.deepEqual(await dialRing(), [HYBRID, HYBRID, HYBRID, HYBRID])

    await expectAnswer('What share of the open', { '': 1 })
    await expectSeries("Which nodes don't", [])
    await expectSeries('Which nodes have classical', [])
  })

  it('connects at stage 4 with nodes at an earlier stage, and not with a classical one', async () => {
    await move('withoutNoise', a, c)
    assert.deepEqual(await dialRing(), [HYBRID, HYBRID, HYBRID, HYBRID])

    await move('stock', tls)
    await assert.rejects(tls.dial(a))
    assert.deepEqual(await a.call('takeRefusals'), [])

    await move('tls', tls)
    await assert.rejects(tls.dial(a))
    assert.match((await a.call('takeRefusals')).join('\n'), /^refused \S+ on \/tls\/1\.0\.0: always-required$/)
  })

  it('connects at stage 4 with Kubo in both directions, and still reads 100%', async () => {
    assert.equal(await a.call('dial', String(kubo.getMultiaddrs()[0])), TLS)
    await kubo.dial(c.address)

    await eventually(async () => {
      assert.deepEqual(await prometheus.query(`libp2p_noise_connections{encryption="${TLS}"} > 0`), { a: 1, c: 1 })
    })
    await expectAnswer('What share of the open', { '': 1 })
    await expectSeries('Which nodes have classical', [])
    assert.deepEqual([await a.call('takeRefusals'), await c.call('takeRefusals')], [[], []])
  })

  it('still refuses, back at stage 2, a peer that it first met post-quantum at stage 3', async () => {
    await move('remember', a, b, c)
    await assert.rejects(tls.dial(a))

    assert.deepEqual(await a.call('takeRefusals'), [`refused ${tls.id} on ${TLS}: known-peer`])
  })

  it('lets one node roll back, though it connects post-quantum once more and its peer restarts', async () => {
    await c.call('policy', 'allowRollback', stock.id)
    assert.equal(await c.dial(stock), HYBRID)
    await move('stock', stock)
    await move('remember', c)
    assert.equal(await c.dial(stock), '/noise')

    await move('observe', stock)
    await c.call('policy', 'endRollback', stock.id)
    assert.equal(await c.dial(stock), HYBRID)
    await move('stock', stock)
    await assert.rejects(c.dial(stock), /has connected post-quantum before/)
  })

  it('takes the package off the network from stage 1, and can start again', async () => {
    await move('observe', a, b, c)
    assert.deepEqual(await dialRing(), [HYBRID, HYBRID, '/noise', TLS])
    await move('stock', a, b)
    assert.deepEqual([await a.dial(b), await b.dial(c)], ['/noise', '/noise'])

    await move('observe', a)
    await a.call('policy', 'clearKnownPeers')
    await move('remember', a)
    assert.equal(await a.dial(b), '/noise')
  })

  it('tells an unverified QUIC connection from the classical one that is still open', async () => {
    await move('quic', a, b)
    assert.equal(await a.dial(b), 'native')

    await expectAnswer('Which nodes have classical', { 'a unverified': 1, 'b unverified': 1, 'c classical': 1 })
    await expectAnswer('What share of the open', { '': 0 })
  })

  it('printed no warning on the way, and used every query of the guide', () => {
    assert.deepEqual(fleet.map(member => member.stderr), ['', '', '', '', ''])
    assert.deepEqual([...unasked], [])
  })
})
