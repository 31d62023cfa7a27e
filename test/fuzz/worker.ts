// The fuzzing loop. A thread of its own lets a hang be seen, and its input saved.
import { once } from 'node:events'
import { setImmediate } from 'node:timers/promises'
import { parentPort, workerData } from 'node:worker_threads'
import { Coverage } from './coverage.ts'
import { Mutator } from './mutator.ts'
import * as targets from './targets.ts'
import type { Target } from './target.ts'
import type { MessagePort } from 'node:worker_threads'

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

const port = parentPort as MessagePort
const coverage = new Coverage()

for (const job of workerData as Job[]) {
  port.postMessage(await fuzz(job))

  // The main thread must know which job is in hand before that job can fail.
  await once(port, 'message')
}

async function fuzz (job: Job): Promise<Result> {
  const target = (targets as Record<string, Target>)[job.name]
  const seeds = (await target.seeds()).map(seed => Buffer.from(seed))
  const corpus: Buffer[] = [...seeds]
  const mutator = new Mutator(job.seed, target.words)

  // The first call loads the providers, which is no part of what an input reaches.
  await run(target, seeds[0], job)
  coverage.reset()

  for (const input of seeds) {
    await run(target, input, job)
  }

  const reachedBySeeds = coverage.reached

  while (job.progress[0] < job.inputs) {
    const input = mutator.next(corpus, target.maxLength)

    if (await run(target, input, job)) {
      corpus.push(input)
    }
  }

  if (coverage.reached === 0) {
    throw new Error('no counter moved, so the run was blind')
  }

  return { reachedBySeeds, reached: coverage.reached, kept: corpus.length - seeds.length }
}

/** Says whether the input reached something new. */
async function run (target: Target, input: Buffer, { progress, current }: Job): Promise<boolean> {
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
