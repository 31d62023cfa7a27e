import { noise as stockNoise } from '@libp2p/noise'
import { ping } from '@libp2p/ping'
import { tcp } from '@libp2p/tcp'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { convert, ratio, throughput } from '../measure/figure.ts'
import { DIALER, LISTENER } from '../measure/peers.ts'
import { QUICK, sleep, timed, wallTimes } from '../measure/rounds.ts'
import { messages } from '../measure/transfer.ts'
import type { Figure } from '../measure/figure.ts'
import type { EncrypterFactory, Identity } from '../measure/peers.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions, Table } from '../report/result.ts'
import type { Libp2p, Stream } from '@libp2p/interface'
import type { Ping } from '@libp2p/ping'

type Node = Libp2p<{ ping: Ping }>

interface Setup {
  name: string
  dialer: EncrypterFactory[]

  /** @default the dialer's */
  listener?: EncrypterFactory[]

  /** What they must agree on. */
  protocol: string
}

interface NodePair {
  setup: Setup
  dialer: Node
  listener: Node
}

const HYBRID = '/noise-mlkem768-hfs/0.2.0'
const BOUND = { transcriptBinding: { mode: 'enforce' } } as const
const UNBOUND = { transcriptBinding: { mode: 'off' } } as const

const STOCK: Setup = { name: 'Stock', dialer: [stockNoise()], protocol: '/noise' }
const TLS: Setup = { name: '@libp2p/tls', dialer: [tls()], protocol: '/tls/1.0.0' }
const DEFAULT: Setup = { name: 'Hybrid', dialer: [noiseHFS(), noise()], protocol: HYBRID }
const BOUND_HYBRID: Setup = { name: 'Hybrid with the binding', dialer: [noiseHFS(BOUND), noise(BOUND)], protocol: HYBRID }
const CLASSICAL: Setup = { name: 'Our noise() alone', dialer: [noise()], protocol: '/noise' }
const BARE_FALLBACK: Setup = { name: 'Fallback to our noise(), no binding', dialer: [noiseHFS(UNBOUND), noise(UNBOUND)], listener: [noise()], protocol: '/noise' }
const FALLBACK: Setup = { name: 'Fallback to our noise()', dialer: DEFAULT.dialer, listener: [noise()], protocol: '/noise' }
const STOCK_FALLBACK: Setup = { name: 'Fallback to stock', dialer: DEFAULT.dialer, listener: STOCK.dialer, protocol: '/noise' }

// Those that are compared stand side by side, as far as they can.
const SETUPS = [TLS, BOUND_HYBRID, DEFAULT, STOCK, STOCK_FALLBACK, CLASSICAL, BARE_FALLBACK, FALLBACK]

const COSTS: Array<[string, Setup, Setup]> = [
  ['The binding on a hybrid handshake, signed by both', BOUND_HYBRID, DEFAULT],
  ['A fallback: the refused offer', BARE_FALLBACK, CLASSICAL],
  ['The binding on a fallback, signed by the dialer', FALLBACK, BARE_FALLBACK]
]

const DIALS: Schedule = { rounds: 20, warmUpMs: 1000, batchMs: 70 }

// A batch must span several full collections, or it is luck whose time they fall in.
const BULK: Schedule = { rounds: 24, warmUpMs: 1000, batchMs: 300 }
const BULK_PROTOCOL = '/benchmark/bulk/1.0.0'
const WRITE_SIZE = 2 ** 20

/** Whole libp2p nodes over loopback TCP and yamux. */
export async function nodes ({ quick }: RunOptions): Promise<Findings> {
  const pairs = await Promise.all(SETUPS.map(async setup => ({
    setup,
    dialer: await createNode(DIALER, setup.dialer, []),
    listener: await createNode(LISTENER, setup.listener ?? setup.dialer, ['/ip4/127.0.0.1/tcp/0'])
  })))

  try {
    const times = await wallTimes(pairs.map(dials), quick ? QUICK : DIALS)
    const timeOf = (setup: Setup): Figure => times[SETUPS.indexOf(setup)]
    const shown = [STOCK, TLS, DEFAULT, BOUND_HYBRID, CLASSICAL, FALLBACK, STOCK_FALLBACK]
    const bulkPairs = [STOCK, DEFAULT, TLS].map(setup => pairs[SETUPS.indexOf(setup)])
    const bulkTimes = await wallTimes(await Promise.all(bulkPairs.map(transfers)), quick ? QUICK : BULK)
    const bulkTimeOf = (setup: Setup): Figure => bulkTimes[bulkPairs.findIndex(pair => pair.setup === setup)]

    return {
      tables: [
        compare('Dial to first ping', shown, timeOf, time => time),
        {
          columns: ['Cost of', 'Added time', 'Times as much'],
          rows: COSTS.map(([what, setup, base]) => [what, convert(timeOf(setup), 'ms', (sample, round) => sample - timeOf(base).samples[round]), ratio(timeOf(setup), timeOf(base))])
        },
        compare('Bulk transfer', [STOCK, TLS, DEFAULT], bulkTimeOf, time => throughput(time, WRITE_SIZE))
      ],
      chart: {
        name: 'nodes',
        title: 'Dial to first ping between libp2p nodes, over loopback TCP and yamux',
        axis: 'milliseconds (less is better)',
        points: shown.map(setup => ({ category: setup.name, series: 'time', value: timeOf(setup) }))
      }
    }
  } finally {
    await Promise.all(pairs.flatMap(({ dialer, listener }) => [dialer, listener]).map(async node => node.stop()))
  }
}

function compare (what: string, setups: Setup[], timeOf: (setup: Setup) => Figure, show: (time: Figure) => Figure): Table {
  const versus = (setup: Setup, rival: Setup, against: string): Cell => [STOCK, TLS].includes(setup)
    ? ''
    : { what: `${what}: ${setup.name}`, against, ratio: ratio(timeOf(rival), timeOf(setup)), sense: 'as fast' }

  return {
    columns: ['Encrypters', what, 'Times as fast as stock', 'Times as fast as TLS'],
    rows: setups.map(setup => [setup.name, show(timeOf(setup)), versus(setup, STOCK, 'stock'), versus(setup, TLS, '`@libp2p/tls`')])
  }
}

async function createNode ({ privateKey }: Identity, connectionEncrypters: EncrypterFactory[], listen: string[]): Promise<Node> {
  return createLibp2p({
    privateKey,
    addresses: { listen },
    transports: [tcp()],
    connectionEncrypters,
    streamMuxers: [yamux()],
    connectionManager: { inboundConnectionThreshold: Number.MAX_SAFE_INTEGER },
    connectionMonitor: { enabled: false },
    services: { ping: ping() }
  })
}

/** Each operation is a new connection and one ping. Hanging up is not timed. */
function dials ({ setup, dialer, listener }: NodePair): Batch {
  const [address] = listener.getMultiaddrs()

  return async (count) => {
    let wall = 0

    for (let i = 0; i < count; i++) {
      wall += (await timed(async () => dialer.services.ping.ping(address))).wall

      const [connection] = dialer.getConnections()

      if (connection.encryption !== setup.protocol) {
        throw new Error(`"${setup.name}" negotiated ${connection.encryption}, not ${setup.protocol}`)
      }

      await connection.close()

      while (dialer.getConnections().length + listener.getConnections().length > 0) {
        await sleep(0)
      }
    }

    return { wall }
  }
}

async function transfers ({ dialer, listener }: NodePair): Promise<Batch> {
  const inbound = Promise.withResolvers<Stream>()

  await listener.handle(BULK_PROTOCOL, inbound.resolve)

  return messages([await dialer.dialProtocol(listener.getMultiaddrs(), BULK_PROTOCOL), await inbound.promise], WRITE_SIZE)
}
