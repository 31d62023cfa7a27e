import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { convert, ratio } from '../measure/figure.ts'
import { firstPings, startPair } from '../measure/nodes.ts'
import { QUICK, wallTimes } from '../measure/rounds.ts'
import { HYBRID, OURS, STOCK, TLS } from '../measure/setups.ts'
import type { Figure } from '../measure/figure.ts'
import type { Schedule } from '../measure/rounds.ts'
import type { Setup } from '../measure/setups.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

const BOUND = { transcriptBinding: { mode: 'enforce' } } as const
const UNBOUND = { transcriptBinding: { mode: 'off' } } as const

const DEFAULT: Setup = { ...OURS, name: 'Hybrid' }
const BOUND_HYBRID: Setup = { name: 'Hybrid with the binding', dialer: [noiseHFS(BOUND), noise(BOUND)], protocol: HYBRID }
const CLASSICAL: Setup = { name: 'Our noise() alone', dialer: [noise()], protocol: '/noise' }
const FALLBACK: Setup = { name: 'Fallback to our noise()', dialer: DEFAULT.dialer, listener: [noise()], protocol: '/noise' }
const BARE_FALLBACK: Setup = { ...FALLBACK, name: 'Fallback with no binding', dialer: [noiseHFS(UNBOUND), noise(UNBOUND)] }
const STOCK_FALLBACK: Setup = { ...FALLBACK, name: 'Fallback to stock', listener: STOCK.dialer }

// Those that are compared stand side by side, as far as they can.
const SETUPS = [TLS, BOUND_HYBRID, DEFAULT, STOCK, STOCK_FALLBACK, CLASSICAL, BARE_FALLBACK, FALLBACK]

const COSTS: Array<[string, Setup, Setup]> = [
  ['The binding on a hybrid handshake, signed by both', BOUND_HYBRID, DEFAULT],
  ['A fallback: the refused offer', BARE_FALLBACK, CLASSICAL],
  ['The binding on a fallback, signed by the dialer', FALLBACK, BARE_FALLBACK]
]

export const DIALS: Schedule = { rounds: 20, warmUpMs: 1000, batchMs: 70 }

/** From a dial to the first ping's answer, with no delay on the network. */
export async function dial ({ quick }: RunOptions): Promise<Findings> {
  const pairs = await Promise.all(SETUPS.map(startPair))
  const times = await wallTimes(pairs.map(pair => firstPings(pair)), quick ? QUICK : DIALS)
  const timeOf = (setup: Setup): Figure => times[SETUPS.indexOf(setup)]
  const versus = (setup: Setup, rival: Setup): Cell => [STOCK, TLS].includes(setup)
    ? ''
    : { what: `Dial to first ping: ${setup.name}`, against: rival.name, ratio: ratio(timeOf(rival), timeOf(setup)), sense: 'as fast' }

  return {
    tables: [{
      columns: ['Encrypters', 'Dial to first ping', 'Times as fast as stock', 'Times as fast as TLS'],
      rows: [STOCK, TLS, DEFAULT, BOUND_HYBRID, CLASSICAL, FALLBACK, STOCK_FALLBACK]
        .map(setup => [setup.name, timeOf(setup), versus(setup, STOCK), versus(setup, TLS)])
    }, {
      columns: ['Cost of', 'Added time', 'Times as much'],
      rows: COSTS.map(([what, setup, base]) => [
        what, convert(timeOf(setup), 'ms', (sample, round) => sample - timeOf(base).samples[round]), ratio(timeOf(setup), timeOf(base))
      ])
    }]
  }
}
