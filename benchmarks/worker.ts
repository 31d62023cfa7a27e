// Runs one benchmark in one setting, in a process of its own.
import { describeProviders } from 'libp2p-noise-hfs/crypto'
import { findBenchmark } from './catalogue.ts'
import { answerParent } from './measure/child.ts'
import type { Result, RunOptions } from './report/result.ts'

const { name, ...options }: RunOptions & { name: string } = JSON.parse(process.argv[2])
const run = await findBenchmark(name).load()

answerParent<Result>({
  benchmark: name,
  setting: options.setting,
  runtime: `Node ${process.versions.node} (OpenSSL ${process.versions.openssl})`,
  ...await run(options),
  providers: await describeProviders()
})
