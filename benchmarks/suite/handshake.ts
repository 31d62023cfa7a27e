// Runs on Node and in the browser.
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { againstBest } from '../measure/contest.ts'
import { handshakeTimes } from '../measure/handshakes.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

/** Both ends of a handshake, in memory. */
export async function handshake ({ quick, crypto }: RunOptions): Promise<Findings> {
  const rows: Cell[][] = []

  for (const [what, factory] of Object.entries({ 'Hybrid handshake': noiseHFS({ crypto }), 'Our noise() handshake': noise({ crypto }) })) {
    const times = await handshakeTimes(factory, quick)

    rows.push([what, ...times, againstBest(what, ['Stock'], times)])
  }

  return { tables: [{ columns: ['Time for one', 'Stock', 'Ours', 'Times as fast'], rows }] }
}
