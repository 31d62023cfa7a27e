import { figure } from './figure.ts'
import type { Figure } from './figure.ts'

/** Does something `count` times, and returns the milliseconds of the part that matters. */
export type Batch = (count: number) => Promise<number>

export interface Schedule {
  /** An even number, so that each order is used equally often. */
  rounds: number

  /** How long each contender runs before anything is recorded. */
  warmUpMs: number

  /** How long each contender runs in one round. */
  batchMs: number
}

/** Enough to reach every line, and far too little to measure. */
export const QUICK: Schedule = { rounds: 2, warmUpMs: 0, batchMs: 0 }

const WARM_UP_PASSES = 8

let turns: MessageChannel | undefined

/** Warms the contenders up, and then runs a batch of each in every round. Returns each one's time for one operation. */
export async function wallTimes (batches: Batch[], schedule: Schedule): Promise<Figure[]> {
  const counts = await warmUp(batches, schedule)
  const times = await alternate(batches.map((batch, i) => async () => await batch(counts[i]) / counts[i]), schedule.rounds)

  return times.map(samples => figure('ms', samples))
}

/** Runs every contender once a round, in reverse every other round, and returns each one's results. */
export async function alternate <T> (contenders: Array<() => Promise<T>>, rounds: number): Promise<T[][]> {
  const results = contenders.map((): T[] => [])
  const order = [...contenders.keys()]

  for (let round = 0; round < rounds; round++) {
    for (const i of order) {
      // Timers and finalizers that one contender left must not run in the next one's time.
      await sleep(0)
      results[i].push(await contenders[i]())
    }

    order.reverse()
  }

  return results
}

export async function timed (work: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await work()

  return performance.now() - start
}

/** A batch of calls, one after another. A synchronous operation pays for no `await`. */
export function repeat (operation: () => unknown): Batch {
  return async count => timed(async () => {
    for (let i = 0; i < count; i++) {
      const result = operation()

      if (result instanceof Promise) {
        await result
      }
    }
  })
}

export async function sleep (milliseconds: number): Promise<void> {
  await new Promise(resolve => setTimeout(resolve, milliseconds))
}

/** Waits for the next turn of the event loop. A browser has no `setImmediate`, and delays its timers. */
export async function nextTurn (): Promise<void> {
  await new Promise(resolve => {
    if (typeof setImmediate === 'function') {
      setImmediate(resolve)
    } else {
      turns ??= new MessageChannel()
      turns.port1.onmessage = resolve
      turns.port2.postMessage(undefined)
    }
  })
}

/**
 * Returns the count that fills a batch for each contender. They warm up in turns,
 * because they share libp2p's code and the compiler must see it used by all of them.
 */
export async function warmUp (batches: Batch[], { warmUpMs, batchMs }: Schedule): Promise<number[]> {
  const passMs = warmUpMs / WARM_UP_PASSES
  const passes = await alternate(batches.map(batch => async () => {
    let operations = 0
    let elapsed = 0

    do {
      const count = elapsed === 0 ? 1 : Math.ceil(Math.min(operations, (passMs - elapsed) * operations / elapsed))
      elapsed += await batch(count)
      operations += count
    } while (elapsed < passMs)

    return elapsed / operations
  }), warmUpMs === 0 ? 1 : WARM_UP_PASSES)

  return passes.map(costs => batchMs === 0 ? 1 : Math.ceil(batchMs / Math.min(...costs)))
}
