import { parseArgs } from 'node:util'
import { BENCHMARKS, findBenchmark } from './catalogue.ts'
import type { Benchmark } from './catalogue.ts'
import type { Setting } from './report/result.ts'

export interface Options {
  /** What runs, each with the settings to run it in. */
  benchmarks: Array<Benchmark & { settings: Setting[] }>

  /** The name of the run's file of results. */
  label: string
  quick: boolean
  writeDocs: boolean
  help: boolean
}

export const USAGE = `Usage: npm run bench -- [OPTIONS]

With no option it runs "nodes" and "channels", in a minute or two.

  --all         every benchmark on Node
  --only NAME   one benchmark; may be repeated
  --browser     use Chromium too; alone, it runs "browser" and "handshake"
  --quick       tiny counts, to see that the benchmarks work; alone, it runs all of Node's
  --write-docs  record what is run in RESULTS.md, the README and the manual; uses Chromium too

Benchmarks:
${BENCHMARKS.map(({ name, title }) => `  ${name.padEnd(12)}  ${title}`).join('\n')}`

export function parseOptions (args: string[]): Options {
  const flag = { type: 'boolean', default: false } as const
  const { all, browser, quick, help, only, 'write-docs': writeDocs } = parseArgs({
    args,
    options: { all: flag, browser: flag, quick: flag, help: flag, 'write-docs': flag, only: { type: 'string', multiple: true } }
  }).values

  if (only != null && all) {
    throw new Error('--only does not go with --all')
  }

  if (writeDocs && quick) {
    throw new Error('--write-docs needs real timings, and does not go with --quick')
  }

  // A record without Chromium would drop its column from the handshake's table.
  const withChromium = browser || writeDocs || only?.includes('browser') === true

  function plan (label: string, chosen: Benchmark[]): Options {
    const benchmarks = chosen
      .map(({ settings = ['default'], ...rest }) => ({ ...rest, settings: settings.filter(setting => setting !== 'browser' || withChromium) }))
      .filter(({ settings }) => settings.length > 0)

    return { benchmarks, label, quick, writeDocs, help }
  }

  if (only != null) {
    return plan([...new Set(only)].join('+'), [...new Set(only)].map(findBenchmark))
  }

  if (all || (quick && !browser)) {
    return plan('all', BENCHMARKS)
  }

  return browser ? plan('browser', ['browser', 'handshake'].map(findBenchmark)) : plan('default', ['nodes', 'channels'].map(findBenchmark))
}
