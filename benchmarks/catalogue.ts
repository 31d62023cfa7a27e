import type { Findings, RunOptions, Setting } from './report/result.ts'

export interface Benchmark {
  /** For `--only`, and for its markers in docs/performance.md. */
  name: string
  title: string

  /** @default ['default'] */
  settings?: Setting[]

  /** A piece of another benchmark, which runs only when it is named. */
  partial?: boolean

  /** Loaded on demand, so that a process holds only the code that it measures. */
  load(): Promise<(options: RunOptions) => Promise<Findings>>
}

const BOTH: Setting[] = ['default', 'no-addons']

export const BENCHMARKS: Benchmark[] = [
  { name: 'headline', title: 'Handshake and messages against stock', settings: BOTH, load: async () => (await import('./suite/headline.ts')).headline },
  { name: 'handshake', title: 'The headline\'s handshakes', settings: BOTH, partial: true, load: async () => (await import('./suite/headline.ts')).handshakesAlone },
  { name: 'messages', title: 'The headline\'s messages', settings: BOTH, partial: true, load: async () => (await import('./suite/headline.ts')).messagesAlone },
  { name: 'coalesced', title: 'Messages that arrive together', settings: BOTH, load: async () => (await import('./suite/headline.ts')).coalesced }
]

export function findBenchmark (name: string): Benchmark {
  const benchmark = BENCHMARKS.find(benchmark => benchmark.name === name)

  if (benchmark == null) {
    throw new Error(`there is no benchmark named "${name}": use one of ${BENCHMARKS.map(({ name }) => name).join(', ')}`)
  }

  return benchmark
}
