import type { Findings, RunOptions, Setting } from './report/result.ts'

export interface Benchmark {
  /** For `--only`, and for its markers in RESULTS.md. */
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
const ADDONS: Setting[] = ['native', 'default']
const ALL: Setting[] = ['native', ...BOTH]

export const BENCHMARKS: Benchmark[] = [
  { name: 'nodes', title: 'Between whole nodes', load: async () => (await import('./suite/nodes.ts')).nodes },
  { name: 'channels', title: 'Channels against node:tls', load: async () => (await import('./suite/channels.ts')).channels },
  { name: 'latency', title: 'A lone message', load: async () => (await import('./suite/latency.ts')).latency },
  { name: 'round-trips', title: 'Dial to first ping, on a network with delay', load: async () => (await import('./suite/round-trips.ts')).roundTrips },
  { name: 'headline', title: 'Handshake and messages against stock', settings: ALL, load: async () => (await import('./suite/headline.ts')).headline },
  { name: 'handshake', title: 'The headline\'s handshakes', settings: ALL, partial: true, load: async () => (await import('./suite/headline.ts')).handshakesAlone },
  { name: 'messages', title: 'The headline\'s messages', settings: ALL, partial: true, load: async () => (await import('./suite/headline.ts')).messagesAlone },
  { name: 'releases', title: 'The headline on other releases of Node', settings: ALL, load: async () => (await import('./suite/releases.ts')).releases },
  { name: 'coalesced', title: 'Messages that arrive together', settings: BOTH, load: async () => (await import('./suite/headline.ts')).coalesced },
  { name: 'memory', title: 'Idle memory', load: async () => (await import('./suite/memory.ts')).memory },
  { name: 'cold-start', title: 'Import and first handshake', settings: ALL, load: async () => (await import('./suite/cold-start.ts')).coldStart },
  { name: 'event-loop', title: 'Event-loop delay, 99th percentile', load: async () => (await import('./suite/event-loop.ts')).eventLoop },
  { name: 'marks', title: 'The policy\'s marks at their cap', load: async () => (await import('./suite/marks.ts')).marks },
  { name: 'scaling', title: 'Flatness under ten times the load', load: async () => (await import('./suite/scaling.ts')).scaling },
  { name: 'patterns', title: 'Handshake time by pattern', load: async () => (await import('./suite/patterns.ts')).patterns },
  { name: 'cpu', title: 'CPU time beside wall time', load: async () => (await import('./suite/patterns.ts')).cpu },
  { name: 'primitives', title: 'Public-key operations and hashing by provider', load: async () => (await import('./suite/primitives.ts')).primitives },
  { name: 'sizes', title: 'Key and ciphertext sizes', load: async () => (await import('./suite/primitives.ts')).sizes },
  { name: 'wire', title: 'Bytes on the wire', load: async () => (await import('./suite/patterns.ts')).wire },
  { name: 'tcp', title: 'Handshake time over loopback TCP', load: async () => (await import('./suite/tcp.ts')).latency },
  { name: 'clients', title: 'Handshakes a second over loopback TCP', load: async () => (await import('./suite/tcp.ts')).rate },
  { name: 'dial', title: 'Dial to first ping, over loopback', load: async () => (await import('./suite/dial.ts')).dials },
  { name: 'bulk', title: 'Bulk transfer between whole nodes', settings: ADDONS, load: async () => (await import('./suite/dial.ts')).bulk },
  { name: 'counting', title: 'The cost of counting the application\'s bytes', load: async () => (await import('./suite/dial.ts')).counting },
  { name: 'breakdown', title: 'Where a hybrid handshake spends its time', settings: ALL, load: async () => (await import('./suite/breakdown.ts')).breakdown },
  { name: 'ciphers', title: 'Cipher providers by size', settings: BOTH, load: async () => (await import('./suite/ciphers.ts')).ciphers },
  { name: 'rust', title: 'Against the Rust peer', settings: ADDONS, load: async () => (await import('./suite/rust.ts')).rust }
]

export function findBenchmark (name: string): Benchmark {
  const benchmark = BENCHMARKS.find(benchmark => benchmark.name === name)

  if (benchmark == null) {
    throw new Error(`there is no benchmark named "${name}": use one of ${BENCHMARKS.map(({ name }) => name).join(', ')}`)
  }

  return benchmark
}
