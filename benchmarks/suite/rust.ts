import { spawn, spawnSync } from 'node:child_process'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { noiseHFS } from 'libp2p-noise-hfs'
import { BUILDS, INTEROP } from '../../interop/runner/builds.ts'
import { TIME_LIMIT_MS } from '../measure/child.ts'
import { ratio } from '../measure/figure.ts'
import { Peers } from '../measure/peers.ts'
import { QUICK, wallTimes } from '../measure/rounds.ts'
import { judged } from '../report/result.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { Findings, RunOptions } from '../report/result.ts'

const SCHEDULE: Schedule = { rounds: 30, warmUpMs: 2000, batchMs: 60 }

/** The Rust peer's hybrid handshake, in turns with ours. */
export async function rust ({ quick, setting, crypto }: RunOptions): Promise<Findings> {
  const { folder, toolchain, steps, program } = BUILDS.rustPeer
  const cwd = path.join(INTEROP, folder)
  const version = spawnSync(toolchain[0], toolchain.slice(1), { cwd, encoding: 'utf8' })

  if (version.status !== 0) {
    return { tables: [], skipped: 'cargo is not installed' }
  }

  for (const [command, ...args] of steps) {
    if (spawnSync(command, args, { cwd, stdio: ['ignore', 2, 2], timeout: TIME_LIMIT_MS }).status !== 0) {
      throw new Error('the Rust peer did not build')
    }
  }

  // It ends when its input does.
  const peer = spawn(program[0], ['bench'], { stdio: ['pipe', 'pipe', 'inherit'] })
  const answers = createInterface({ input: peer.stdout })[Symbol.asyncIterator]()

  const handshakes: Batch = async (count) => {
    peer.stdin.write(`${count}\n`)

    const { value = '{}' } = await answers.next()
    const answer = JSON.parse(value)

    if (answer.handshakes !== count) {
      throw new Error(`the Rust peer was asked for ${count} handshakes, and answered ${value}`)
    }

    return { wall: answer.nanoseconds / 1e6 }
  }

  try {
    const [theirs, ours] = await wallTimes([handshakes, new Peers(noiseHFS({ crypto })).handshakes], quick ? QUICK : SCHEDULE)
    const target = setting === 'native' ? 1 : undefined

    return {
      tables: [{
        columns: ['Time for one', `Rust peer (${version.stdout.split(' ', 2).join(' ').trim()})`, 'noiseHFS()', 'Times as fast', 'Target', 'Result'],
        rows: [['Hybrid handshake', theirs, ours, ...judged({ what: 'Hybrid handshake', against: 'the Rust peer', ratio: ratio(theirs, ours), sense: 'as fast', target })]]
      }]
    }
  } finally {
    peer.stdin.end()
  }
}
