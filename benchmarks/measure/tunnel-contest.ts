// Compares the tunnel with the native connection, from the dialers' end. It runs on Node and in the browser.
import { multiaddr } from '@multiformats/multiaddr'
import { redialIfLost } from '../../test/fixtures/upgrades.ts'
import { Answers } from './byte-stream.ts'
import { BRIEF, againstBest, timeWorkload } from './contest.ts'
import { figure } from './figure.ts'
import { linkOver } from './links.ts'
import { randomBytes } from './random-bytes.ts'
import { QUICK, alternate, sleep } from './rounds.ts'
import { expectEncryption } from './setups.ts'
import { SETUPS } from './tunnel-nodes.ts'
import { BULK, BUSY_GOSSIP, PING_PONG } from './workloads.ts'
import type { Figure } from './figure.ts'
import type { Cell, Table } from '../report/result.ts'
import type { Connection, Libp2p } from '@libp2p/interface'

/** The listeners of one transport. Each list of addresses has one for each of `SETUPS`. */
export interface Route {
  name: string
  addresses: string[]

  /** The same listeners behind proxies, for a shorter and a longer round trip. */
  delayed?: Array<{ roundTripMs: number, addresses: string[] }>
}

const NAMES = SETUPS.map(({ name }) => name)
const WARM_UP_DIALS = 5
const QUESTION = randomBytes(32)

/** `dialers` has a node for each of `SETUPS`. */
export async function tunnelContest (routes: Array<Route & { dialers: Libp2p[] }>, quick: boolean): Promise<Table[]> {
  const rates: Cell[][] = []
  const dials: Cell[][] = []
  const trips: Cell[][] = []

  for (const { name, addresses, delayed, dialers } of routes) {
    if (!quick) {
      await firstAnswers(dialers, addresses, WARM_UP_DIALS)
    }

    const times = await firstAnswers(dialers, addresses, quick ? 1 : 30)

    dials.push([name, ...times.flatMap(time => [time, `${Math.max(...time.samples).toFixed(0)} ms`])])

    if (delayed != null) {
      trips.push([name, ...await roundTrips(dialers, delayed, quick ? 1 : 6)])
    }

    rates.push(...await workloads(name, dialers, addresses, quick))
  }

  return [
    { columns: ['Workload', ...NAMES, 'Times as fast'], rows: rates },
    { columns: ['Dial to first answer', ...NAMES.flatMap(name => [name, `${name}, worst`])], rows: dials },
    { columns: ['Round trips to first answer', ...NAMES, 'Added'], rows: trips }
  ]
}

async function workloads (route: string, dialers: Libp2p[], addresses: string[], quick: boolean): Promise<Cell[][]> {
  const connections = await Promise.all(dialers.map(async (dialer, i) => (await dial(dialer, addresses[i], i)).connection))
  const rows: Cell[][] = []

  for (const workload of [BULK, BUSY_GOSSIP, PING_PONG]) {
    const what = `${route}: ${workload.name}`
    const times = await timeWorkload(workload, connections.map(linkOver), quick ? QUICK : BRIEF)

    rows.push([what, ...times.map(workload.rate), againstBest(what, NAMES, times)])
  }

  await Promise.all(connections.map(hangUp))

  return rows
}

/** The computing takes the same time at any delay, so the slope counts the round trips. */
async function roundTrips (dialers: Libp2p[], [near, far]: NonNullable<Route['delayed']>, rounds: number): Promise<string[]> {
  const short = await firstAnswers(dialers, near.addresses, rounds)
  const long = await firstAnswers(dialers, far.addresses, rounds)
  const [native, tunnel] = long.map(({ median }, i) => (median - short[i].median) / (far.roundTripMs - near.roundTripMs))

  return [native, tunnel, tunnel - native].map(count => count.toFixed(1))
}

/** The time of a new connection, a stream and one echo, for each setup. Hanging up is not timed. */
async function firstAnswers (dialers: Libp2p[], addresses: string[], rounds: number): Promise<Figure[]> {
  const times = await alternate(dialers.map((dialer, i) => async () => {
    const { start, connection } = await dial(dialer, addresses[i], i)
    const stream = await linkOver(connection)('echo')
    const answers = new Answers(stream)

    stream.send(QUESTION)
    await answers.expect(QUESTION)

    const elapsed = performance.now() - start

    await hangUp(connection)

    return elapsed
  }), rounds)

  return times.map(samples => figure('ms', samples))
}

async function hangUp (connection: Connection): Promise<void> {
  // Now and then a native WebRTC connection's close times out.
  await connection.close().catch(err => { connection.abort(err) })

  // The listener's part must not fall in the next dial's time.
  await sleep(20)
}

async function dial (dialer: Libp2p, address: string, setup: number): Promise<{ start: number, connection: Connection }> {
  const dialed = await redialIfLost(dialer, async () => {
    return { start: performance.now(), connection: await dialer.dial(multiaddr(address), { force: true }) }
  }).catch(cause => {
    throw new Error(`"${SETUPS[setup].name}" could not dial ${address}: ${cause}`, { cause })
  })

  expectEncryption(dialed.connection, SETUPS[setup])

  return dialed
}
