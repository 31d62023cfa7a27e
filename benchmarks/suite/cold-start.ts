import path from 'node:path'
import { askChild } from '../measure/child.ts'
import { figure, ratio } from '../measure/figure.ts'
import { alternate } from '../measure/rounds.ts'
import type { ColdStart } from './cold-start-child.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

const CHILD = path.join(import.meta.dirname, 'cold-start-child.ts')

/** Import and first handshake, each time in a new process. */
export async function coldStart ({ quick, setting }: RunOptions): Promise<Findings> {
  const contenders = ['stock', setting].map(which => async () => askChild<ColdStart>(CHILD, which, process.execArgv))

  // This brings the files into the system's cache.
  await alternate(contenders, quick ? 0 : 1)
  const samples = await alternate(contenders, quick ? 1 : 12)

  function row (label: string, pick: (sample: ColdStart) => number, compared = false): Cell[] {
    const [stock, ours] = samples.map(rounds => figure('ms', rounds.map(pick)))
    const times = ratio(ours, stock)

    return [label, stock, ours, compared ? { what: 'Time to import and handshake once', against: 'stock', ratio: times, sense: 'as much' } : times]
  }

  return {
    tables: [{
      columns: ['Cold start', 'Stock', 'noiseHFS()', 'Times as much'],
      rows: [
        row('Import', ({ importMs }) => importMs),
        row('First handshake', ({ handshakeMs }) => handshakeMs),
        row('Both', ({ importMs, handshakeMs }) => importMs + handshakeMs, true)
      ]
    }]
  }
}
