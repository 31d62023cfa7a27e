import { noise as stockNoise } from '@libp2p/noise'
import { noiseHFS } from 'libp2p-noise-hfs'
import { figure, ratio } from '../measure/figure.ts'
import { liveBytes } from '../measure/live-bytes.ts'
import { Peers, expectWorking } from '../measure/peers.ts'
import { pipe } from '../measure/pipe.ts'
import { alternate } from '../measure/rounds.ts'
import type { Ends } from '../measure/pipe.ts'
import type { Findings, RunOptions } from '../report/result.ts'

const STAGES = ['after the handshake', 'after 1 KiB each way']

/** What an idle end holds, its end of the pipe included. */
export async function memory ({ quick }: RunOptions): Promise<Findings> {
  const [connections, rounds] = quick ? [20, 2] : [250, 4]
  const [stock, ours] = [new Peers(stockNoise()), new Peers(noiseHFS())]
  const contenders = [async () => pipe(), async () => stock.connect(), async () => ours.connect()]
    .map(connect => async () => bytesPerEnd(connect, connections))

  // Compiled code is on the heap too, so the first rounds are not recorded.
  await alternate(contenders, quick ? 1 : 2)
  const samples = await alternate(contenders, rounds)

  return {
    tables: [{
      columns: ['Memory of an idle end', 'Pipe alone', 'Stock', 'noiseHFS()', 'Times as much'],
      rows: STAGES.map((stage, i) => {
        const figures = samples.map(rounds => figure('bytes', rounds.map(stages => stages[i])))

        return [stage, ...figures, { what: `Idle memory ${stage}`, against: 'stock', ratio: ratio(figures[2], figures[1]), sense: 'as much' }]
      })
    }]
  }
}

async function bytesPerEnd (connect: () => Promise<Ends>, count: number): Promise<number[]> {
  const open: Ends[] = []
  const before = await liveBytes()

  while (open.length < count) {
    open.push(await connect())
  }

  const fresh = await liveBytes()

  for (const ends of open) {
    await expectWorking(ends, 1024)
  }

  const used = await liveBytes()

  // Using the list here keeps it alive through the last collection, and emptying it keeps it out of the next round's baseline.
  const ends = 2 * open.splice(0).length

  return [(fresh - before) / ends, (used - before) / ends]
}
