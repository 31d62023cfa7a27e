import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { convert, ratio, throughput } from '../measure/figure.ts'
import { HYBRID, STOCK, TLS, firstPings, withNodes } from '../measure/nodes.ts'
import { QUICK, timed, wallTimes } from '../measure/rounds.ts'
import { expectDelivery, messages } from '../measure/transfer.ts'
import { judged } from '../report/result.ts'
import type { Figure } from '../measure/figure.ts'
import type { NodePair, Setup } from '../measure/nodes.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'
import type { Stream } from '@libp2p/interface'

const BOUND = { transcriptBinding: { mode: 'enforce' } } as const
const UNBOUND = { transcriptBinding: { mode: 'off' } } as const

const DEFAULT: Setup = { name: 'Hybrid', dialer: [noiseHFS(), noise()], protocol: HYBRID }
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

const DIALS: Schedule = { rounds: 20, warmUpMs: 1000, batchMs: 70 }

// A batch must span several full collections, or it is luck whose time they fall in.
const BULK: Schedule = { rounds: 20, warmUpMs: 1000, batchMs: 300 }
const SMALL_COST: Schedule = { ...BULK, rounds: 100 }
const BULK_PROTOCOL = '/benchmark/bulk/1.0.0'
const WRITE_SIZE = 2 ** 20

/** From a dial to the first ping's answer, with no delay on the network. */
export async function dials ({ quick }: RunOptions): Promise<Findings> {
  const times = await withNodes(SETUPS, async pairs => wallTimes(pairs.map(pair => firstPings(pair)), quick ? QUICK : DIALS))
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

/** Writes of 1 MiB on one stream. */
export async function bulk ({ quick, setting, crypto }: RunOptions): Promise<Findings> {
  const setups = [STOCK, { ...DEFAULT, dialer: [noiseHFS({ crypto })] }, TLS]
  const [stock, ours, tls] = await withNodes(setups, async pairs => wallTimes(await Promise.all(pairs.map(async pair => transfers(pair))), quick ? QUICK : BULK))
  const row = (against: string, theirs: Figure, target?: number): Cell[] => [
    against,
    throughput(theirs, WRITE_SIZE),
    throughput(ours, WRITE_SIZE),
    ...judged({ what: 'Bulk transfer', against, ratio: ratio(theirs, ours), sense: 'as fast', target })
  ]

  return {
    tables: [{
      columns: ['Against', 'Theirs', 'Ours', 'Times as fast', 'Target', 'Result'],
      rows: [row('stock', stock), row('`@libp2p/tls`', tls, setting === 'native' ? 1 : undefined)]
    }]
  }
}

/** A node counts its application's bytes only if it has a policy or metrics to report them. */
export async function counting ({ quick }: RunOptions): Promise<Findings> {
  const setups = [DEFAULT, { ...DEFAULT, policy: { require: 'always' as const } }]
  const rows: Cell[][] = []

  for (const [name, workload] of Object.entries<(pair: NodePair) => Promise<Batch>>({
    '64 B messages': async pair => transfers(pair, 64),
    '1 KiB messages': async pair => transfers(pair, 1024),
    'Writes of 1 MiB': async pair => transfers(pair),
    'A new stream for each 200 B message': shortStreams
  })) {
    const [plain, counted] = await withNodes(setups, async pairs => wallTimes(await Promise.all(pairs.map(workload)), quick ? QUICK : SMALL_COST))

    rows.push([name, plain, ratio(counted, plain)])
  }

  return { tables: [{ columns: ['Workload', 'Time without counting', 'Times as much with it'], rows }] }
}

async function shortStreams ({ dialer, listener }: NodePair): Promise<Batch> {
  const connection = await dialer.dial(listener.getMultiaddrs())
  let inbound = Promise.withResolvers<Stream>()

  await listener.handle(BULK_PROTOCOL, stream => { inbound.resolve(stream) })

  return async count => timed(async () => {
    for (let i = 0; i < count; i++) {
      const ends: [Stream, Stream] = [await connection.newStream(BULK_PROTOCOL), await inbound.promise]

      inbound = Promise.withResolvers()
      await expectDelivery(ends, 200)
      await Promise.all(ends.map(async end => end.close()))
    }
  })
}

async function transfers ({ dialer, listener }: NodePair, size = WRITE_SIZE): Promise<Batch> {
  const inbound = Promise.withResolvers<Stream>()

  await listener.handle(BULK_PROTOCOL, inbound.resolve)

  return messages([await dialer.dialProtocol(listener.getMultiaddrs(), BULK_PROTOCOL), await inbound.promise], size)
}
