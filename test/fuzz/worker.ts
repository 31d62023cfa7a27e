// The fuzzing loop for one target. A thread of its own lets a hang be seen, and its input saved.
import { setImmediate } from 'node:timers/promises'
import { parentPort, workerData } from 'node:worker_threads'
import { Coverage } from './coverage.ts'
import { Mutator } from './mutator.ts'
import * as targets from './targets.ts'
import type { Target } from './target.ts'

export interface Job {
  name: string
  inputs: number
  seed: number
  /** Shared: the number of inputs begun, and the length of the one in hand. */
  progress: Uint32Array
  /** Shared: the input in hand. */
  current: Uint8Array
}

export interface Result {
  /** The statements and branches of src/ that the seeds reach. */
  reachedBySeeds: number
  reached: number
  /** The inputs that were kept for showing something new. */
  kept: number
}

const { name, inputs, seed, progress, current } = workerData as Job
const target = (targets as Record<string, Target>)[name]
const seeds = (await target.seeds()).map(seed => Buffer.from(seed))
const corpus: Buffer[] = [...seeds]
const mutator = new Mutator(seed, target.words)
const coverage = new Coverage()

async function run (input: Buffer): Promise<boolean> {
  current.set(input)
  progress[0]++
  progress[1] = input.length

  const pending = target.run(input)

  if (pending != null) {
    await pending

    // An error at the top of the thread then surfaces while its input is still in hand.
    await setImmediate()
  }

  if (!input.equals(current.subarray(0, input.length))) {
    throw new Error('the input buffer was changed')
  }

  return coverage.collect()
}

// The first call loads the providers, which is no part of what an input reaches.
await run(seeds[0])
coverage.reset()

for (const input of seeds) {
  await run(input)
}

const reachedBySeeds = coverage.reached

while (progress[0] < inputs) {
  const input = mutator.next(corpus, target.maxLength)

  if (await run(input)) {
    corpus.push(input)
  }
}

parentPort?.postMessage({ reachedBySeeds, reached: coverage.reached, kept: corpus.length - seeds.length } satisfies Result)
