import { convert, figure, quantile, ratio, sum } from '../measure/figure.ts'
import { QUICK, alternate, repeat, timed, wallTimes, warmUp } from '../measure/rounds.ts'
import { withTcpClients } from '../measure/tcp.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { TcpClient } from '../measure/tcp.ts'
import type { Cell, Findings, Point, RunOptions } from '../report/result.ts'

const STATISTICS: Array<[string, (samples: number[]) => number]> = [
  ['Mean', samples => sum(samples) / samples.length],
  ['Median', samples => quantile(samples, 0.5)],
  ['99th percentile', samples => quantile(samples, 0.99)]
]

const CLIENT_COUNTS = [1, 2, 5, 10]
const RATE: Schedule = { rounds: 8, warmUpMs: 150, batchMs: 100 }

/** The time of single handshakes over loopback. */
export async function latency ({ quick }: RunOptions): Promise<Findings> {
  const [handshakes, rounds] = quick ? [2, 2] : [150, 10]

  return withWarmClients(quick, async (clients) => {
    const samples = await alternate(clients.map(client => async () => inTurn(client, handshakes)), rounds)
    const rows = STATISTICS.map(([name, statistic]): Cell[] => {
      const times = samples.map(rounds => figure('ms', rounds.map(statistic)))
      const [hybrid, stock] = times.slice(-2)

      return [name, ...times, { what: `${name} handshake time over TCP`, against: 'stock', ratio: ratio(stock, hybrid), sense: 'as fast' }]
    })

    return { tables: [{ columns: ['Handshake time', ...clients.map(({ name }) => name), 'XXhfs, times as fast as stock'], rows }] }
  })
}

/** Handshakes a second, as more clients each dial again and again. */
export async function rate ({ quick }: RunOptions): Promise<Findings> {
  return withWarmClients(quick, async (clients) => {
    const rows: Cell[][] = []
    const points: Point[] = []

    for (const count of CLIENT_COUNTS) {
      const category = count === 1 ? '1 client' : `${count} clients`
      const times = await wallTimes(clients.map(client => together(client, count)), quick ? QUICK : RATE)
      const rates = times.map(time => convert(time, 'per second', milliseconds => 1000 * count / milliseconds))
      const [hybrid, stock] = rates.slice(-2)

      rows.push([category, ...rates, { what: `Handshakes with ${category}`, against: 'stock', ratio: ratio(hybrid, stock), sense: 'as fast' }])
      points.push(...rates.map((value, i) => ({ category, series: clients[i].name, value })))
    }

    return {
      tables: [{ columns: ['Handshakes', ...clients.map(({ name }) => name), 'XXhfs, times as fast as stock'], rows }],
      chart: { name: 'clients', title: 'Handshakes a second over loopback TCP, with identities', axis: 'handshakes a second (more is better)', points }
    }
  })
}

async function withWarmClients (quick: boolean, use: (clients: TcpClient[]) => Promise<Findings>): Promise<Findings> {
  return withTcpClients(async (clients) => {
    await warmUp(clients.map(({ handshake }) => repeat(handshake)), quick ? QUICK : { ...QUICK, warmUpMs: 1200 })

    return use(clients)
  })
}

async function inTurn (client: TcpClient, count: number): Promise<number[]> {
  const times: number[] = []

  while (times.length < count) {
    times.push(await client.handshake())
  }

  return times
}

/** Each operation is one handshake by every client. They don't wait for each other. */
function together (client: TcpClient, clients: number): Batch {
  return async count => timed(async () => Promise.all(Array.from({ length: clients }, async () => inTurn(client, count))))
}
