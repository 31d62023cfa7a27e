import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { delayingProxy } from '../measure/delaying-proxy.ts'
import { convert, figure } from '../measure/figure.ts'
import { firstPings, startPair } from '../measure/nodes.ts'
import { alternate } from '../measure/rounds.ts'
import { HYBRID, STOCK, TLS } from '../measure/setups.ts'
import type { Figure } from '../measure/figure.ts'
import type { Setup } from '../measure/setups.ts'
import type { Findings, RunOptions } from '../report/result.ts'

const OURS = [noiseHFS(), noise()]
const WITH_TLS = [noiseHFS(), ...TLS.dialer, noise()]

const SETUPS: Setup[] = [
  { ...STOCK, name: 'Stock to stock' },
  { ...TLS, name: '`@libp2p/tls` to itself' },
  { name: 'Ours to ours', dialer: OURS, protocol: HYBRID },
  { name: 'Ours to stock', dialer: OURS, listener: STOCK.dialer, protocol: '/noise' },
  { name: 'Ours with `tls()` to stock', dialer: WITH_TLS, listener: STOCK.dialer, protocol: '/noise' },
  { name: 'Ours with `tls()` to TLS', dialer: WITH_TLS, listener: TLS.dialer, protocol: TLS.protocol },
  { name: '`[noiseHFS()]` alone to ours', dialer: [noiseHFS()], listener: OURS, protocol: HYBRID }
]

/** The time from a dial to the first ping's answer, on a network with delay. */
export async function roundTrips ({ quick }: RunOptions): Promise<Findings> {
  const [delays, rounds, warmUps] = quick ? [[2, 4, 6], 1, 0] : [[20, 100, 300], 4, 30]
  const pairs = await Promise.all(SETUPS.map(startPair))
  let delay = 0
  const batches = await Promise.all(pairs.map(async pair => firstPings(pair, await delayingProxy(pair.listener.getMultiaddrs()[0], () => delay))))
  const contenders = batches.map(batch => async () => batch(1))
  const columns: Figure[][] = []

  await alternate(contenders, warmUps)

  for (delay of delays) {
    columns.push((await alternate(contenders, rounds)).map(samples => figure('ms', samples)))
  }

  const rows = SETUPS.map(({ name }, i) => {
    const times = columns.map(column => column[i])

    // The computing takes the same time at any delay, so the slope counts the round trips.
    const slope = convert(times[2], 'times', (sample, round) => (sample - times[0].samples[round]) / (delays[2] - delays[0]))

    return [name, slope.median.toFixed(1), ...times]
  })

  return { tables: [{ columns: ['Dial to first ping', 'Round trips', ...delays.map(ms => `At ${ms} ms`)], rows }] }
}
