// Runs one benchmark in one setting, in a process of its own.
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { findBenchmark } from './catalogue.ts'
import { answerParent } from './measure/child.ts'
import { importNative } from './measure/native.ts'
import type { Result, RunOptions } from './report/result.ts'

const { name, ...options }: RunOptions & { name: string } = JSON.parse(process.argv[2])
const run = await findBenchmark(name).load?.()

if (run == null) {
  throw new Error(`"${name}" does not run on Node`)
}

const crypto = options.setting === 'native' ? await importNative() : undefined

const findings = options.setting === 'native' && crypto == null
  ? { tables: [], skipped: 'the compiled provider is not built: run "npm ci && npm run build" in native/' }
  : await run({ ...options, crypto })
const builtIn = Object.entries(await describeProviders())

answerParent<Result>({
  benchmark: name,
  setting: options.setting,
  runtime: `Node ${process.versions.node} (OpenSSL ${process.versions.openssl})`,
  ...findings,
  providers: Object.fromEntries(builtIn.map(([primitive, provider]) => [primitive, options.setting === 'native' ? 'aws-lc' : provider]))
})
