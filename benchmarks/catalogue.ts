import type { Run, Setting } from './report/result.ts'

export interface Benchmark {
  /** For `--only`, and for its markers in RESULTS.md. */
  name: string
  title: string

  /** @default ['default'] */
  settings?: Setting[]

  /** What runs on Node. It is loaded on demand, so that a process holds only the code that it measures. */
  load?(): Promise<Run>
}

const ON_NODE: Setting[] = ['native', 'default', 'no-addons']

export const BENCHMARKS: Benchmark[] = [
  { name: 'nodes', title: 'Between whole nodes', load: async () => (await import('./suite/nodes.ts')).nodes },
  { name: 'channels', title: 'Channels against node:tls', load: async () => (await import('./suite/channels.ts')).channels },
  { name: 'latency', title: 'A lone message', load: async () => (await import('./suite/latency.ts')).latency },
  { name: 'odd-sizes', title: 'Other sizes', load: async () => (await import('./suite/nodes.ts')).oddSizes },
  { name: 'websocket', title: 'Over WebSocket', load: async () => (await import('./suite/nodes.ts')).webSocket },
  { name: 'relay', title: 'Through a circuit relay', load: async () => (await import('./suite/nodes.ts')).relay },
  { name: 'processes', title: 'Between two processes', load: async () => (await import('./suite/nodes.ts')).processes },
  { name: 'browser', title: 'From Chromium to Node', settings: ['browser'] },
  { name: 'tunnel', title: 'The tunnel against the native connection', settings: ['default', 'browser'], load: async () => (await import('./suite/tunnel.ts')).tunnel },
  { name: 'gossipsub', title: 'Gossipsub', load: async () => (await import('./suite/gossipsub.ts')).gossipsub },
  { name: 'helia', title: 'A file between Helia nodes', load: async () => (await import('./suite/helia.ts')).helia },
  { name: 'counting', title: 'The cost of counting the application\'s bytes', load: async () => (await import('./suite/counting.ts')).counting },
  { name: 'round-trips', title: 'Dial to first ping, on a network with delay', load: async () => (await import('./suite/round-trips.ts')).roundTrips },
  { name: 'dial', title: 'Dial to first ping, over loopback', load: async () => (await import('./suite/dial.ts')).dial },
  { name: 'handshake', title: 'The handshake alone', settings: [...ON_NODE, 'browser'], load: async () => (await import('./suite/handshake.ts')).handshake },
  { name: 'proofs', title: 'With ML-DSA proofs', settings: ['native', 'default'], load: async () => (await import('./suite/proofs.ts')).proofs },
  { name: 'breakdown', title: 'Where a hybrid handshake spends its time', settings: ON_NODE, load: async () => (await import('./suite/breakdown.ts')).breakdown },
  { name: 'wire', title: 'Bytes on the wire', load: async () => (await import('./suite/wire.ts')).wire },
  { name: 'memory', title: 'Idle memory', load: async () => (await import('./suite/memory.ts')).memory },
  { name: 'cold-start', title: 'Import and first handshake', settings: ON_NODE, load: async () => (await import('./suite/cold-start.ts')).coldStart },
  { name: 'marks', title: 'The policy\'s marks at their cap', load: async () => (await import('./suite/marks.ts')).marks },
  { name: 'ciphers', title: 'Cipher providers by size', settings: ['default', 'no-addons'], load: async () => (await import('./suite/ciphers.ts')).ciphers }
]

export function findBenchmark (name: string): Benchmark {
  const benchmark = BENCHMARKS.find(benchmark => benchmark.name === name)

  if (benchmark == null) {
    throw new Error(`there is no benchmark named "${name}": use one of ${BENCHMARKS.map(({ name }) => name).join(', ')}`)
  }

  return benchmark
}
