// Runs on Node and in the browser.
import { noise as stockNoise } from '@libp2p/noise'
import { figure } from './figure.ts'
import { Peers, expectWorking } from './peers.ts'
import { pipe } from './pipe.ts'
import { QUICK, nextTurn, warmUp } from './rounds.ts'
import type { Figure } from './figure.ts'
import type { EncrypterFactory } from './peers.ts'
import type { Batch, Schedule } from './rounds.ts'

const WARM_UP_TURNS = 600
const TURNS = 25
const SCHEDULE: Schedule = { rounds: 30, warmUpMs: 400, batchMs: 20 }

/**
 * The time of stock's handshake, of each of `encrypters`, and of an operation of each of `others`, which run in the same rounds.
 * Single handshakes take turns: in a batch, one would find the processor's caches as no real node leaves them.
 */
export async function handshakeTimes (encrypters: EncrypterFactory[], quick: boolean, others: Batch[] = []): Promise<Figure[]> {
  const schedule = quick ? QUICK : SCHEDULE
  const contenders = [stockNoise(), ...encrypters].map(factory => new Peers(factory))
  const rounds: number[][] = []

  await takeTurns(contenders, quick ? 1 : WARM_UP_TURNS)

  const counts = await warmUp(others, schedule)

  while (rounds.length < schedule.rounds) {
    const times = await takeTurns(contenders, quick ? 1 : TURNS)

    for (const [i, batch] of others.entries()) {
      times.push(await batch(counts[i]) / counts[i])
    }

    rounds.push(times)
  }

  return rounds[0].map((_, i) => figure('ms', rounds.map(times => times[i])))
}

/** Each contender's mean time. Making the pipe is not timed, nor is proving that the connection works. */
async function takeTurns (contenders: Peers[], turns: number): Promise<number[]> {
  const totals = contenders.map(() => 0)

  for (let turn = 0; turn < turns; turn++) {
    for (const [i, peers] of contenders.entries()) {
      await nextTurn()

      const raw = pipe()
      const start = performance.now()
      const ends = await peers.connect(raw)

      totals[i] += performance.now() - start
      await expectWorking(ends)
    }
  }

  return totals.map(total => total / turns)
}
