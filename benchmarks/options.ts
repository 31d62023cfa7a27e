import { existsSync } from 'node:fs'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { BENCHMARKS, findBenchmark } from './catalogue.ts'
import type { Benchmark } from './catalogue.ts'

export interface Options {
  /** What runs on Node. */
  benchmarks: Benchmark[]

  /** The name of the Node run's folder of results. */
  label: string
  otherNodes: string[]
  browser: boolean
  quick: boolean
  writeDocs: boolean
  help: boolean
}

export const USAGE = `Usage: npm run bench -- [OPTIONS]

With no option it runs "nodes" and "channels", in a minute or two.

  --all         every benchmark on Node
  --browser     the headline in Chromium
  --only NAME   one benchmark; may be repeated
  --node FILE   another Node's program, for the benchmark "releases"; may be repeated
  --quick       tiny counts, to see that the benchmarks work; alone, it runs all of Node's
  --write-docs  record what is run in RESULTS.md, its charts and docs/performance.md

Benchmarks:
${BENCHMARKS.map(({ name, title }) => `  ${name.padEnd(12)}  ${title}`).join('\n')}`

export function parseOptions (args: string[]): Options {
  const flag = { type: 'boolean', default: false } as const
  const { all, browser, quick, help, only, node: otherNodes, 'write-docs': writeDocs } = parseArgs({
    args,
    options: { all: flag, browser: flag, quick: flag, help: flag, 'write-docs': flag, only: { type: 'string', multiple: true }, node: { type: 'string', multiple: true, default: [] } }
  }).values

  if (only != null && (all || browser)) {
    throw new Error('--only picks from the benchmarks on Node, and does not go with --all or --browser')
  }

  if (writeDocs && (quick || only?.some(name => findBenchmark(name).partial) === true)) {
    throw new Error('--write-docs needs whole benchmarks: it does not go with --quick, or with a piece of the headline')
  }

  const unusable = otherNodes.find(file => !existsSync(file))

  if (unusable != null) {
    throw new Error(`--node takes the path of a Node program, and there is no file ${unusable}`)
  }

  if (otherNodes.length > 0 && !all && only?.includes('releases') !== true) {
    throw new Error('--node is for the benchmark "releases": add --all or --only releases')
  }

  const common = { otherNodes: otherNodes.map(file => path.resolve(file)), browser, quick, writeDocs, help }

  if (only != null) {
    return { ...common, label: [...new Set(only)].join('+'), benchmarks: [...new Set(only)].map(findBenchmark) }
  }

  if (all || (quick && !browser)) {
    return { ...common, label: 'all', benchmarks: BENCHMARKS.filter(({ partial }) => partial !== true) }
  }

  return { ...common, label: 'default', benchmarks: browser ? [] : ['nodes', 'channels'].map(findBenchmark) }
}
