import { tls } from '@libp2p/tls'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { mlDsaIdentity } from 'libp2p-noise-hfs/identity'
import { ratio } from '../measure/figure.ts'
import { handshakeTimes } from '../measure/handshakes.ts'
import { firstPings, startPair } from '../measure/nodes.ts'
import { QUICK, wallTimes } from '../measure/rounds.ts'
import { HYBRID, STOCK, TLS } from '../measure/setups.ts'
import { DIALS } from './dial.ts'
import type { Figure } from '../measure/figure.ts'
import type { Setup } from '../measure/setups.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

/** The hybrid with an ML-DSA proof each way. The whole nodes have a policy, and have pinned each other's first proof. */
export async function proofs ({ quick, crypto }: RunOptions): Promise<Findings> {
  const proving = noiseHFS({ identity: mlDsaIdentity(), crypto })
  const ours: Setup = { name: 'With proofs', dialer: [proving, noise({ crypto })], policy: { require: 'always', onWarning () {} }, protocol: HYBRID }
  const handshakes = await handshakeTimes([tls(), proving], quick)
  const pairs = await Promise.all([STOCK, TLS, ours].map(startPair))
  const dials = await wallTimes(pairs.map(pair => firstPings(pair)), quick ? QUICK : DIALS)

  return {
    tables: [{
      columns: ['Time for one', 'Stock', 'TLS', 'With proofs', 'Times as fast as stock', 'Times as fast as TLS'],
      rows: [row('Handshake', handshakes), row('Dial to first ping', dials)]
    }]
  }
}

function row (name: string, [stock, overTls, ours]: Figure[]): Cell[] {
  const versus = (against: string, rival: Figure): Cell => ({ what: `${name} with proofs`, against, ratio: ratio(rival, ours), sense: 'as fast' })

  return [name, stock, overTls, ours, versus('Stock', stock), versus('TLS', overTls)]
}
