import { noise as stockNoise } from '@libp2p/noise'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { ratio, sum } from '../measure/figure.ts'
import { Peers } from '../measure/peers.ts'
import { QUICK, interleave, repeat, wallTimes } from '../measure/rounds.ts'
import { BASE_PATTERNS, FORMS, bareHandshake, formsOf } from '../measure/suites.ts'
import type { Figure } from '../measure/figure.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, Point, RunOptions } from '../report/result.ts'

const LATENCY: Schedule = { rounds: 20, warmUpMs: 500, batchMs: 30 }
const CPU: Schedule = { rounds: 12, warmUpMs: 1200, batchMs: 100 }

/** Handshake time on the engine alone. */
export async function patterns ({ quick }: RunOptions): Promise<Findings> {
  const rows: Cell[][] = []
  const points: Point[] = []

  for (const base of BASE_PATTERNS) {
    const batches = (await Promise.all((await formsOf(base)).map(bareHandshake))).map(repeat)

    // The classical form is in the middle, so that it runs next to each of the others.
    const [postQuantum, classical, hybrid] = await wallTimes([batches[1], batches[0], batches[2]], quick ? QUICK : LATENCY)
    const times = [classical, postQuantum, hybrid]

    rows.push([base, ...times, ratio(postQuantum, classical), ratio(hybrid, classical)])
    points.push(...times.map((value, i) => ({ category: base, series: FORMS[i], value })))
  }

  return {
    tables: [{ columns: ['Pattern', ...FORMS, 'Post-quantum ÷ classical', 'Hybrid ÷ classical'], rows }],
    chart: { name: 'patterns', title: 'Handshake time by pattern, both ends, engine alone', axis: 'milliseconds (less is better)', points }
  }
}

/** CPU time beside wall time. */
export async function cpu ({ quick }: RunOptions): Promise<Findings> {
  const contenders: Array<[string, Batch]> = [
    ['noiseHFS()', new Peers(noiseHFS()).handshakes],
    ['Stock', new Peers(stockNoise()).handshakes],
    ['Our noise()', new Peers(noise()).handshakes]
  ]

  for (const suite of await formsOf('XX')) {
    contenders.push([`${suite.pattern.name}, engine alone`, repeat(await bareHandshake(suite))])
  }

  const times = await interleave(contenders.map(([, batch]) => batch), quick ? QUICK : CPU)
  const cpuTimes = times.map(({ cpu }) => cpu as Figure)

  return {
    tables: [{
      columns: ['Handshake', 'Wall time', 'CPU time', 'CPU ÷ wall'],
      rows: times.map(({ wall }, i) => [contenders[i][0], wall, cpuTimes[i], ratio(cpuTimes[i], wall)])
    }]
  }
}

/** The lengths of real messages. */
export async function wire (): Promise<Findings> {
  const rows: Cell[][] = []

  for (const base of BASE_PATTERNS) {
    const forms = await Promise.all((await formsOf(base)).map(async suite => (await bareHandshake(suite))()))

    rows.push([base, ...forms.map(lengths => `${sum(lengths)} (${lengths.join(' + ')})`)])
  }

  return { tables: [{ columns: ['Bytes', ...FORMS], rows }] }
}
