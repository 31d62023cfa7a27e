import { parseArgs } from 'node:util'
import { BENCHMARKS, findBenchmark } from './catalogue.ts'
import type { Benchmark } from './catalogue.ts'

export interface Options {
  /** What runs on Node. */
  benchmarks: Benchmark[]

  /** The name of the Node run's folder of results. */
  label: string
  browser: boolean
  quick: boolean
  writeDocs: boolean
  help: boolean
}

export const USAGE = `Usage: npm run bench -- [OPTIONS]

With no option it prints the headline table, in about a minute.

  --all         every benchmark on Node
  --browser     the headline in Chromium
  --only NAME   one benchmark; may be repeated
  --quick       tiny counts, to see that the benchmarks work; alone, it runs all of Node's
  --write-docs  with --all or --browser, rewrite docs/performance.md and its charts

Benchmarks:
${BENCHMARKS.map(({ name, title }) => `  ${name.padEnd(12)}  ${title}`).join('\n')}`

export function parseOptions (args: string[]): Options {
  const flag = { type: 'boolean', default: false } as const
  const { all, browser, quick, help, only, 'write-docs': writeDocs } = parseArgs({
    args,
    options: { all: flag, browser: flag, quick: flag, help: flag, 'write-docs': flag, only: { type: 'string', multiple: true } }
  }).values

  if (only != null && (all || browser)) {
    throw new Error('--only picks from the benchmarks on Node, and does not go with --all or --browser')
  }

  if (writeDocs && (quick || !(all || browser))) {
    throw new Error('--write-docs needs a whole run: give --all or --browser, without --quick')
  }

  const common = { browser, quick, writeDocs, help }

  if (only != null) {
    return { ...common, label: [...new Set(only)].join('+'), benchmarks: [...new Set(only)].map(findBenchmark) }
  }

  if (all || (quick && !browser)) {
    return { ...common, label: 'all', benchmarks: BENCHMARKS.filter(({ partial }) => partial !== true) }
  }

  return { ...common, label: 'headline', benchmarks: browser ? [] : [findBenchmark('headline')] }
}
