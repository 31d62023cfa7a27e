// Runs on Node and in the browser.
import { noise as stockNoise } from '@libp2p/noise'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { ratio } from '../measure/figure.ts'
import { Peers } from '../measure/peers.ts'
import { pipe } from '../measure/pipe.ts'
import { QUICK, wallTimes } from '../measure/rounds.ts'
import { messages } from '../measure/transfer.ts'
import { SETTING_NAMES, judged } from '../report/result.ts'
import { formatSize } from '../report/text.ts'
import type { Figure } from '../measure/figure.ts'
import type { PipeInit } from '../measure/pipe.ts'
import type { Schedule } from '../measure/rounds.ts'
import type { Findings, RunOptions, Setting } from '../report/result.ts'

interface Row {
  what: string
  stock: Figure
  ours: Figure
  target: number | undefined
}

const SIZES = [64, 1024, 16_384, 65_519]

/** Times as fast as stock. `messages` follows `SIZES`. */
const TARGETS: Record<Setting, { hybrid: number, classical?: number, messages: number[] }> = {
  native: { hybrid: 3, messages: [4, 5, 2.5, 1.5] },
  default: { hybrid: 1.8, classical: 3, messages: [3, 4, 1.2, 1] },
  'no-addons': { hybrid: 1.4, messages: [1.5, 1.5, 1, 0.95] },
  browser: { hybrid: 2.5, messages: [1, 1, 1, 1] }
}

const HANDSHAKES: Schedule = { rounds: 30, warmUpMs: 2000, batchMs: 60 }
const MESSAGES: Schedule = { rounds: 30, warmUpMs: 400, batchMs: 35 }

// Long messages bring on a full collection every few hundred. A batch must span some, or it is luck whose time they fall in.
const LONG_BATCH_MS = 110
const COALESCED: Schedule = { ...MESSAGES, rounds: 12 }

export async function headline (options: RunOptions): Promise<Findings> {
  const [hybrid, classical] = await handshakeRows(options)
  const rows = [hybrid, ...await messageRows(options, TARGETS[options.setting].messages), classical]
  const points = rows.map(({ what, stock, ours }) => ({ category: what, series: SETTING_NAMES[options.setting], value: ratio(stock, ours) }))
  const chart = { name: 'headline', title: 'Speed against classical @libp2p/noise, on Node', axis: 'times as fast (more is better)', points }

  return { ...tabulate(rows), chart: options.setting === 'browser' ? undefined : chart }
}

export async function handshakesAlone (options: RunOptions): Promise<Findings> {
  return tabulate(await handshakeRows(options))
}

export async function messagesAlone (options: RunOptions): Promise<Findings> {
  return tabulate(await messageRows(options, TARGETS[options.setting].messages))
}

/** Stock pays for every delivery, so it gains when many short frames arrive together. */
export async function coalesced (options: RunOptions): Promise<Findings> {
  return tabulate((await messageRows(options, [], COALESCED, { chunkSize: 65_536 })).map(row => ({ ...row, what: `${row.what}, coalesced` })))
}

async function handshakeRows ({ setting, quick, crypto }: RunOptions): Promise<Row[]> {
  // Stock is in the middle, so that it runs next to each of ours.
  const contenders = [noiseHFS({ crypto }), stockNoise(), noise({ crypto })].map(factory => new Peers(factory).handshakes)
  const [hybrid, stock, classical] = await wallTimes(contenders, quick ? QUICK : HANDSHAKES)

  return [
    { what: 'Hybrid handshake', stock, ours: hybrid, target: TARGETS[setting].hybrid },
    { what: 'Our noise() handshake', stock, ours: classical, target: TARGETS[setting].classical }
  ]
}

async function messageRows ({ quick, crypto }: RunOptions, targets: number[], schedule = MESSAGES, init?: PipeInit): Promise<Row[]> {
  const connections = await Promise.all([stockNoise(), noiseHFS({ crypto })].map(async factory => new Peers(factory).connect(pipe(init))))
  const rows: Row[] = []

  for (const [i, size] of SIZES.entries()) {
    const sized = size > 1024 ? { ...schedule, rounds: Math.min(schedule.rounds, 16), batchMs: LONG_BATCH_MS } : schedule
    const [stock, ours] = await wallTimes(connections.map(ends => messages(ends, size)), quick ? QUICK : sized)

    rows.push({ what: `${formatSize(size)} messages`, stock, ours, target: targets[i] })
  }

  return rows
}

function tabulate (rows: Row[]): Findings {
  const hasTargets = rows.some(({ target }) => target != null)
  const columns = ['Time for one', 'Stock', 'Ours', 'Times as fast', ...hasTargets ? ['Target', 'Result'] : []]

  return {
    tables: [{
      columns,
      rows: rows.map(({ what, stock, ours, target }) =>
        [what, stock, ours, ...judged({ what, against: 'stock', ratio: ratio(stock, ours), sense: 'as fast', target })].slice(0, columns.length))
    }]
  }
}
