import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { publicKeyFromRaw } from '@libp2p/crypto/keys'
import { FsDatastore } from 'datastore-fs'
import { LevelDatastore } from 'datastore-level'
import { Key } from 'interface-datastore'
import { createLibp2p } from 'libp2p'
import { noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
import { figure } from '../measure/figure.ts'
import { liveBytes } from '../measure/live-bytes.ts'
import { sleep } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'
import type { Datastore } from 'interface-datastore'

const PREFIX = '/libp2p-noise-hfs/post-quantum-peers/v1/'

/** What the policy's marks cost at their default cap, on real stores. */
export async function marks ({ quick }: RunOptions): Promise<Findings> {
  const count = quick ? 200 : 100_000
  const folder = await mkdtemp(path.join(tmpdir(), 'marks-'))
  const names = Array.from({ length: count }, () => publicKeyFromRaw(crypto.getRandomValues(new Uint8Array(32))).toCID().toString())
  const level = new LevelDatastore(path.join(folder, 'level'))
  const files = new FsDatastore(path.join(folder, 'files'))
  const rows: Cell[][] = []

  try {
    await Promise.all([level.open(), files.open()])

    for (const [name, datastore] of [['datastore-level', level], ['datastore-fs', files]] as const) {
      const batch = datastore.batch()

      names.forEach(peer => { batch.put(new Key(PREFIX + peer), new Uint8Array(1)) })
      await batch.commit()
      rows.push(...(await measure(datastore, count)).map(row => [name, ...row]))
    }
  } finally {
    await level.close()
    await rm(folder, { recursive: true })
  }

  return { tables: [{ columns: [`${count} marks`, 'Step', 'Time', 'Longest block of the event loop', 'Memory held'], rows }] }
}

async function measure (datastore: Datastore, count: number): Promise<Cell[][]> {
  const node = await createLibp2p({ start: false, datastore, connectionEncrypters: [noiseHFS()], services: { policy: postQuantumPolicy({ require: 'known-peers' }) } })
  const { policy } = node.services
  const expectMarks = async (expected: number): Promise<void> => {
    if ((await policy.listKnownPeers()).length !== expected) {
      throw new Error(`the policy does not list ${expected} marks`)
    }
  }

  // This call lists the store, and does little else.
  const before = await liveBytes()
  const load = await timed(async () => policy.listRollbacks())
  const held = figure('bytes', [await liveBytes() - before])
  const list = await timed(async () => expectMarks(count))
  const clear = await timed(async () => policy.clearKnownPeers())

  await expectMarks(0)

  return [['Load', ...load, held], ['listKnownPeers', ...list, ''], ['clearKnownPeers', ...clear, '']]
}

async function timed (step: () => Promise<unknown>): Promise<Cell[]> {
  const histogram = monitorEventLoopDelay({ resolution: 1 })

  // The monitor records the gap between two ticks, so it needs one before the step and one after.
  histogram.enable()
  await sleep(5)

  const start = performance.now()
  await step()
  const time = performance.now() - start

  await sleep(5)
  histogram.disable()

  return [figure('ms', [time]), figure('ms', [histogram.max / 1e6])]
}
