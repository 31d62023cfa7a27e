import { noise as stockNoise } from '@libp2p/noise'
import { noiseHFS } from 'libp2p-noise-hfs'
import { convert, ratio } from '../measure/figure.ts'
import { Peers, expectWorking } from '../measure/peers.ts'
import { pipe } from '../measure/pipe.ts'
import { QUICK, timed, wallTimes, warmUp } from '../measure/rounds.ts'
import { Receiver, messages, randomBytes } from '../measure/transfer.ts'
import { judged } from '../report/result.ts'
import { formatSize } from '../report/text.ts'
import type { Ends } from '../measure/pipe.ts'
import type { Batch, Schedule } from '../measure/rounds.ts'
import type { Cell, Findings, RunOptions } from '../report/result.ts'

// Ten times the load may cost this much more for each unit. Work that grew with the load would show as 10.
const FLAT = 1.25
const MIB = 2 ** 20

// A batch is about as long as one burst of the larger size, so that both sizes do about the same work.
const HANDSHAKES: Schedule = { rounds: 6, warmUpMs: 0, batchMs: 800 }
const BYTES: Schedule = { rounds: 20, warmUpMs: 400, batchMs: 60 }

/** Whether the cost of a handshake or a byte stays flat under ten times the load. */
export async function scaling ({ quick }: RunOptions): Promise<Findings> {
  const peers = new Peers(noiseHFS())
  const crowds = quick ? [2, 20] : [100, 1000]
  const writes = quick ? [MIB / 8, 10 * MIB / 8] : [MIB, 10 * MIB]

  async function row (what: string, loads: string[], units: number[], batches: Batch[], schedule: Schedule, target?: number): Promise<Cell[]> {
    const [small, large] = (await wallTimes(batches, quick ? QUICK : schedule)).map((time, i) => convert(time, 'ms', sample => sample / units[i]))
    const comparison = { what: `${what} ${loads[1]}`, against: loads[0], ratio: ratio(large, small), sense: 'as much', target, internal: true } as const

    return [`${what} ${loads.join(' and ')}`, small, large, ...judged(comparison)]
  }

  async function spreadRow (what: string, sizes: number[], connect: (raw: Ends[]) => Promise<Ends[]>, target?: number): Promise<Cell[]> {
    const open = await Promise.all(sizes.map(async size => connect(pipes(size))))

    return row(`${what}, with connections at`, sizes.map(formatCount), sizes, open.map(broadcasts), BYTES, target)
  }

  await warmUp([peers.handshakes], quick ? QUICK : { ...QUICK, warmUpMs: 1500 })

  const handshakes = await row('A handshake, with connections at', crowds.map(formatCount), crowds, crowds.map(size => bursts(peers, size)), HANDSHAKES, FLAT)
  const ends = await peers.connect()
  const bytes = await row('A MiB, with writes of', writes.map(formatSize), writes.map(size => size / MIB), writes.map(size => messages(ends, size)), BYTES, FLAT)
  const spread = [
    await spreadRow('A 1 KiB message', crowds, async raw => peers.connectAtOnce(raw), FLAT),
    await spreadRow('A 1 KiB message', crowds.map(size => 10 * size), async raw => peers.connectAtOnce(raw), FLAT),
    await spreadRow('Stock\'s 1 KiB message', crowds, async raw => new Peers(stockNoise()).connectAtOnce(raw)),
    await spreadRow('1 KiB with no encrypter', crowds, async raw => raw)
  ]

  return { tables: [{ columns: ['Time for', 'Smaller load', 'Larger load', 'Times as much', 'Target', 'Result'], rows: [handshakes, bytes, ...spread] }] }
}

/** Each operation opens `size` connections at once. */
function bursts (peers: Peers, size: number): Batch {
  return async (count) => {
    let wall = 0

    for (let i = 0; i < count; i++) {
      const raw = pipes(size)
      let connections: Ends[] = []

      wall += (await timed(async () => { connections = await peers.connectAtOnce(raw) })).wall
      await expectWorking(connections[size - 1])
    }

    return { wall }
  }
}

/** Each operation sends one message on every connection. */
function broadcasts (connections: Ends[]): Batch {
  const message = randomBytes(1024)

  return async (count) => {
    const receivers = connections.map(([, to]) => new Receiver(to))
    const timing = await timed(async () => {
      for (let sent = 1; sent <= count; sent++) {
        connections.forEach(([from]) => from.send(message))

        for (const receiver of receivers) {
          await receiver.reaches(sent * message.length)
        }
      }
    })

    receivers.forEach(receiver => { receiver.stop() })
    await expectWorking(connections[0])

    return timing
  }
}

function formatCount (count: number): string {
  return count.toLocaleString('en-US')
}

function pipes (count: number): Ends[] {
  return Array.from({ length: count }, () => pipe())
}
