/* eslint-disable no-console */
// `npm run bench`. docs/performance.md has the method.
import path from 'node:path'
import { WORKER, askChild } from './measure/child.ts'
import { USAGE, parseOptions } from './options.ts'
import { saveRun, writeDocs } from './report/files.ts'
import { describeMachine, inspectMachine } from './report/machine.ts'
import { SETTING_NAMES } from './report/result.ts'
import { formatLosses, formatProviders, formatResults } from './report/text.ts'
import type { Options } from './options.ts'
import type { Result, Setting } from './report/result.ts'

// The comparison of providers tries Node's WebCrypto, which warns of every newer algorithm.
const FLAGS = ['--expose-gc', '--disable-warning=ExperimentalWarning']

const machine = inspectMachine()

// Exiting in good order also ends the benchmark that is running.
process.once('SIGINT', () => process.exit(130))
process.once('SIGTERM', () => process.exit(143))

try {
  await main(parseOptions(process.argv.slice(2)))
} catch (err) {
  fail(err)
}

async function main (options: Options): Promise<void> {
  if (options.help) {
    console.log(USAGE)

    return
  }

  conclude(await runAll(options), options)
}

/** A benchmark that fails doesn't stop the others. */
async function runAll ({ benchmarks, quick }: Options): Promise<Result[]> {
  const results: Result[] = []

  for (const [index, { name, title, settings }] of benchmarks.entries()) {
    const own: Result[] = []

    try {
      for (const setting of settings) {
        progress(`${index + 1}/${benchmarks.length} ${name}: ${SETTING_NAMES[setting]}`)
        own.push(await runOne(name, setting, quick))
      }

      console.log(`\n## ${title}\n\n${formatResults(own)}\n`)
      results.push(...own)
    } catch (err) {
      fail(err, `${name} failed: `)
    }
  }

  return results
}

async function runOne (name: string, setting: Setting, quick: boolean): Promise<Result> {
  if (setting === 'browser' && name === 'tunnel') {
    return askChild(path.join(import.meta.dirname, 'browser', 'tunnel.ts'), { quick }, FLAGS)
  }

  if (setting === 'browser') {
    return (await import('./browser/run.ts')).runInChromium(name, quick)
  }

  return askChild(WORKER, { name, setting, quick }, setting === 'no-addons' ? [...FLAGS, '--no-addons'] : FLAGS)
}

function conclude (results: Result[], options: Options): void {
  if (results.length === 0) {
    return
  }

  console.log(`${formatProviders(results)}\n\n${describeMachine(machine, results)}`)
  console.log('Figures are medians. Ratios show their quartiles, and ± is half the distance between quartiles.\n')
  console.log(options.quick ? 'This was a quick run, so its timings mean nothing.' : formatLosses(results))
  console.log(`\nThe results are in ${saveRun(options.quick ? `${options.label}-quick` : options.label, machine, results)}`)

  if (options.writeDocs) {
    if (process.exitCode === 1 || results.some(({ skipped }) => skipped != null)) {
      throw new Error('the docs are left as they were, since a benchmark failed or was skipped')
    }

    writeDocs(machine, results)
    console.log('Recorded them in benchmarks/RESULTS.md, README.md and docs/performance.md')
  }
}

function progress (step: string): void {
  console.error(`[${Math.round(process.uptime())} s] ${step}`)
}

function fail (err: unknown, prefix = ''): void {
  console.error(`${prefix}${err instanceof Error ? err.message : String(err)}`)
  process.exitCode = 1
}
