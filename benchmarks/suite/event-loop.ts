import { monitorEventLoopDelay } from 'node:perf_hooks'
import { noise as stockNoise } from '@libp2p/noise'
import { noiseHFS } from 'libp2p-noise-hfs'
import { figure, ratio } from '../measure/figure.ts'
import { Peers, expectWorking } from '../measure/peers.ts'
import { pipe } from '../measure/pipe.ts'
import { QUICK, alternate, sleep, warmUp } from '../measure/rounds.ts'
import { judged } from '../report/result.ts'
import type { PipeInit } from '../measure/pipe.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

const DELIVERIES: Array<[string, PipeInit]> = [
  ['on the next turn of the loop', { defer: deliver => { setImmediate(deliver) } }],
  ['in a microtask', {}]
]

/** The 99th percentile of event-loop delay while many handshakes run at once. */
export async function eventLoop ({ quick }: RunOptions): Promise<Findings> {
  const [handshakes, rounds] = quick ? [5, 2] : [200, 10]
  const contenders = [new Peers(stockNoise()), new Peers(noiseHFS())]
  const rows: Cell[][] = []

  await warmUp(contenders.map(peers => peers.handshakes), quick ? QUICK : { ...QUICK, warmUpMs: 1500 })

  for (const [delivery, init] of DELIVERIES) {
    const samples = await alternate(contenders.map(peers => async () => delayOfBurst(peers, handshakes, init)), rounds)
    const [stock, ours] = samples.map(delays => figure('ms', delays))

    rows.push([delivery, stock, ours, ...judged({ what: `Event-loop delay with delivery ${delivery}`, against: 'stock', ratio: ratio(ours, stock), sense: 'as much', target: 1 })])
  }

  return { tables: [{ columns: [`${handshakes} handshakes, with delivery`, 'Stock', 'noiseHFS()', 'Times as much', 'Target', 'Result'], rows }] }
}

async function delayOfBurst (peers: Peers, count: number, init: PipeInit): Promise<number> {
  const pipes = Array.from({ length: count }, () => pipe(init))
  const histogram = monitorEventLoopDelay({ resolution: 1 })

  // The monitor records the gap between two ticks, so it needs one before the burst and one after.
  histogram.enable()

  while (histogram.count === 0) {
    await sleep(1)
  }

  const connections = await peers.connectAtOnce(pipes)

  for (const ticks = histogram.count; histogram.count === ticks;) {
    await sleep(1)
  }

  histogram.disable()
  await expectWorking(connections[count - 1])

  return histogram.percentile(99) / 1e6
}
