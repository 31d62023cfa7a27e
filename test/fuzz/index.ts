/* eslint-disable no-console */
// Coverage-guided fuzzing of the parsers and the handshake readers. The loop is our own,
// on Istanbul's counters, since the addon of Jazzer.js doesn't load before glibc 2.38.
import { readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { Worker } from 'node:worker_threads'
import { positiveNumber, readOptions } from '../fixtures/command-line.ts'
import { buildInstrumented } from './instrument.ts'
import * as allTargets from './targets.ts'
import type { Target } from './target.ts'
import type { Job, Result } from './worker.ts'

const HANG_MS = 30_000

const targets: Record<string, Target> = allTargets

const USAGE = `Usage: npm run fuzz -- [--quick | --scale FACTOR] [--only TARGET]... [--seed NUMBER]
       npm run fuzz -- --only TARGET --replay FILE

  --quick    2% of the inputs
  --scale    multiplies the number of inputs
  --only     ${Object.keys(targets).join(', ')}
  --seed     seeds the mutations (default: random)
  --replay   runs one saved input, on the sources as they are`

const here = import.meta.dirname
const output = path.join(here, 'dist')
const bundle = path.join(output, 'fuzz-worker.mjs')

const options = readOptions(USAGE, () => {
  const { values } = parseArgs({
    options: { quick: { type: 'boolean' }, scale: { type: 'string' }, only: { type: 'string', multiple: true }, seed: { type: 'string' }, replay: { type: 'string' } }
  })
  const names = values.only ?? Object.keys(targets)
  const unknown = names.find(name => !Object.hasOwn(targets, name))

  if (unknown != null || (values.replay != null && names.length !== 1)) {
    throw new Error(unknown == null ? '--replay needs one --only' : `there is no target "${unknown}"`)
  }

  return {
    names,
    replay: values.replay,
    scale: positiveNumber('--scale', values.scale) ?? (values.quick === true ? 0.02 : 1),
    seed: Math.ceil(positiveNumber('--seed', values.seed) ?? 1 + Math.random() * 2 ** 30)
  }
})

if (options.replay == null) {
  await fuzzAll()
} else {
  await targets[options.names[0]].run(readFileSync(options.replay))
  console.log('This input shows no fault.')
}

async function fuzzAll (): Promise<void> {
  const started = performance.now()
  const jobs = options.names.map((name): Job => ({
    name,
    inputs: Math.ceil(targets[name].inputs * options.scale),
    seed: options.seed,
    progress: new Uint32Array(new SharedArrayBuffer(8)),
    current: new Uint8Array(new SharedArrayBuffer(targets[name].maxLength))
  }))
  const waiting = [...jobs]
  let findings = 0

  await buildInstrumented(path.join(here, 'worker.ts'), bundle)
  console.log(`Seed ${options.seed}. Coverage counts the statements and branches of src/ that the seeds reach, and then all inputs.\n`)
  printRow('target', 'inputs', 'kept', 'coverage', 'seconds')

  while (waiting.length > 0) {
    try {
      await runUntilFinding(waiting)
    } catch (err) {
      reportFinding(waiting.shift() as Job, err)
      findings++
    }
  }

  const total = jobs.reduce((sum, { progress }) => sum + progress[0], 0)

  console.log(`\n${total.toLocaleString('en')} inputs in ${secondsSince(started)} s. Findings: ${findings}.`)
  process.exitCode = findings === 0 ? 0 : 1
}

/** Takes each job off `waiting` as it passes. The jobs share one worker, since starting it takes longer than a quick job. */
async function runUntilFinding (waiting: Job[]): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>()
  const worker = new Worker(bundle, { workerData: waiting, resourceLimits: { maxOldGenerationSizeMb: 1024 } })
  let begun = performance.now()
  let last = -1

  const watchdog = setInterval(() => {
    if (waiting[0].progress[0] === last) {
      reject(new Error(`an input took more than ${HANG_MS / 1000} s`))
    }

    last = waiting[0].progress[0]
  }, HANG_MS)

  function onResult ({ reachedBySeeds, reached, kept }: Result): void {
    const { name, progress } = waiting.shift() as Job

    printRow(name, progress[0].toLocaleString('en'), kept, `${reachedBySeeds} -> ${reached}`, secondsSince(begun))
    begun = performance.now()
    last = -1

    if (waiting.length === 0) {
      resolve()
    } else {
      worker.postMessage('next')
    }
  }

  worker.on('message', onResult).on('error', reject).on('exit', () => { reject(new Error('an input hangs: it waits, and nothing is left to wake it')) })

  try {
    await promise
  } finally {
    clearInterval(watchdog)
    await worker.off('message', onResult).terminate()
  }
}

function reportFinding ({ name, current, progress }: Job, err: unknown): void {
  const file = path.join(output, `${name}-${options.seed}.finding`)

  writeFileSync(file, current.slice(0, progress[1]))
  console.log(`\n${name} FAILED at input ${progress[0]}:`, err, `\nTo repeat it: npm run fuzz -- --only ${name} --replay "${file}"\n`)
}

function printRow (name: string, ...cells: Array<string | number>): void {
  console.log(name.padEnd(16) + cells.map(cell => String(cell).padStart(13)).join(''))
}

function secondsSince (start: number): number {
  return Math.round((performance.now() - start) / 1000)
}
