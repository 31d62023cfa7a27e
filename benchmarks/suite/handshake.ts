// Runs on Node and in the browser.
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { mlDsaIdentity } from 'libp2p-noise-hfs/identity'
import { againstBest } from '../measure/contest.ts'
import { handshakeTimes } from '../measure/handshakes.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

/** Both ends of a handshake, in memory. */
export async function handshake ({ quick, crypto }: RunOptions): Promise<Findings> {
  const rows: Cell[][] = []
  const encrypters = {
    'Hybrid handshake': noiseHFS({ crypto }),
    'With ML-DSA proofs': noiseHFS({ crypto, identity: mlDsaIdentity() }),
    'Our noise() handshake': noise({ crypto })
  }

  for (const [what, factory] of Object.entries(encrypters)) {
    const times = await handshakeTimes([factory], quick)

    rows.push([what, ...times, againstBest(what, ['Stock'], times)])
  }

  return { tables: [{ columns: ['Time for one', 'Stock', 'Ours', 'Times as fast'], rows }] }
}
