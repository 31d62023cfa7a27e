import { noiseHFS } from 'libp2p-noise-hfs'
import { convert, ratio, sum } from '../measure/figure.ts'
import { handshakeTimes } from '../measure/handshakes.ts'
import { Peers } from '../measure/peers.ts'
import { createRecorder } from '../measure/recorder.ts'
import { repeat } from '../measure/rounds.ts'
import type { Figure } from '../measure/figure.ts'
import type { Batch } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

const RECORDED_HANDSHAKES = 8

/** Records the calls that hybrid handshakes make to their primitives, and times those calls on their own. */
export async function breakdown ({ quick, crypto: own }: RunOptions): Promise<Findings> {
  const { crypto, calls } = await createRecorder(own)
  const recording = new Peers(noiseHFS({ crypto }))

  // The first handshake also runs the self-tests and makes the static keys.
  await recording.connect()
  calls.clear()

  for (let i = 0; i < RECORDED_HANDSHAKES; i++) {
    await recording.connect()
  }

  const operations = [...calls]
  const [stock, whole, ...replays] = await handshakeTimes([noiseHFS({ crypto: own })], quick, operations.map(([, again]) => replay(again)))

  const parts = operations
    .map(([name, { length }], i) => ({ name, count: length / RECORDED_HANDSHAKES, time: convert(replays[i], 'ms', sample => sample / RECORDED_HANDSHAKES) }))
    .sort((a, b) => b.time.median - a.time.median)
  const primitives = convert(whole, 'ms', (_, round) => sum(parts.map(({ time }) => time.samples[round])))
  const rest = convert(whole, 'ms', (sample, round) => sample - primitives.samples[round])
  const row = (name: string, count: string, time: Figure): Cell[] => [name, count, time, `${Math.round(100 * ratio(time, whole).median)}%`]

  return {
    tables: [{
      columns: ['Both ends', 'Calls', 'Time', 'Share'],
      rows: [
        ...parts.map(({ name, count, time }) => row(name, String(count), time)),
        row('Sum of the primitives', '', primitives),
        row('Everything else', '', rest),
        row('Whole handshake', '', whole)
      ]
    }, {
      columns: ['Ratio', 'Times'],
      rows: [
        ['Whole handshake ÷ sum of the primitives', ratio(whole, primitives)],
        ['Stock ÷ whole handshake', ratio(stock, whole)],
        ['Stock ÷ sum of the primitives: the most that one thread could gain', ratio(stock, primitives)]
      ]
    }]
  }
}

/** Each operation makes every one of the calls. */
function replay (calls: Array<() => unknown>): Batch {
  let next = 0
  const batch = repeat(() => calls[next++ % calls.length]())

  return async count => batch(count * calls.length)
}
