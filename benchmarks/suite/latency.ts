import { Answers, fromLibp2p } from '../measure/byte-stream.ts'
import { AGAINST_BOTH, againstBest } from '../measure/contest.ts'
import { figure, quantile } from '../measure/figure.ts'
import { startPair } from '../measure/nodes.ts'
import { randomBytes } from '../measure/random-bytes.ts'
import { alternate } from '../measure/rounds.ts'
import { protocolOf } from '../measure/services.ts'
import { CONTENDERS, expectEncryption } from '../measure/setups.ts'
import type { Setup } from '../measure/setups.ts'
import type { Findings, RunOptions } from '../report/result.ts'
import type { Stream } from '@libp2p/interface'

const PROTOCOL = protocolOf('latency')
const STATISTICS: Array<[string, number]> = [['Median', 0.5], ['99th percentile', 0.99]]

/** The time from `send` to the arrival of a lone message. Both nodes are in this process, so they share a clock. */
export async function latency ({ quick }: RunOptions): Promise<Findings> {
  const [warmUps, messages, rounds] = quick ? [0, 2, 2] : [3000, 300, 10]
  const names = CONTENDERS.map(({ name }) => name)
  const senders = await Promise.all(CONTENDERS.map(loneMessages))
  const samples: number[][][] = []

  for (let i = 0; i < warmUps * senders.length; i++) {
    await senders[i % senders.length]()
  }

  // `alternate` sleeps before each message, which leaves the connections idle.
  while (samples.length < rounds) {
    samples.push(await alternate(senders, messages))
  }

  const rows = STATISTICS.map(([name, fraction]) => {
    const times = senders.map((_, i) => figure('ms', samples.map(round => quantile(round[i], fraction))))

    return [name, ...times, againstBest(name, names, times)]
  })

  return { tables: [{ columns: ['A lone 200 B message', ...names, AGAINST_BOTH], rows }] }
}

/** Returns a function that sends one message, and gives the milliseconds that it took. */
async function loneMessages (setup: Setup): Promise<() => Promise<number>> {
  const { dialer, listener } = await startPair(setup)
  const inbound = Promise.withResolvers<Stream>()
  const message = randomBytes(200)
  let arrival = NaN

  await listener.handle(PROTOCOL, inbound.resolve)

  const connection = await dialer.dial(listener.getMultiaddrs())
  const near = await connection.newStream(PROTOCOL)
  const far = await inbound.promise

  expectEncryption(connection, setup)
  far.addEventListener('message', () => { arrival = performance.now() })

  const arrivals = new Answers(fromLibp2p(far))

  return async () => {
    const start = performance.now()

    near.send(message)
    await arrivals.expect(message)

    return arrival - start
  }
}
