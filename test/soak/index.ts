/* eslint-disable no-console */
// Looks for leaks and lost bytes under long use. Everything stays on loopback.
import { setTimeout } from 'node:timers/promises'
import { soakConnections } from './connections/index.ts'
import { soakHandshakes } from './handshakes.ts'
import { measureMemory, settledMemory } from './memory.ts'
import { phases, scale } from './options.ts'
import { soakTraffic } from './traffic/index.ts'
import { soakTransfer } from './transfer.ts'
import type { Phase } from './options.ts'

const ALLOWED_GROWTH_MB = 20
const DEADLINE_MINUTES = 60

// With any encrypter, a stopped libp2p node keeps its connections in memory for about a second.
const SETTLE_MS = 2000

const RUN: Record<Phase, (share: number) => Promise<string>> = {
  handshakes: async share => soakHandshakes(Math.ceil(100_000 * share)),
  connections: async share => soakConnections(Math.ceil(1000 * share)),
  transfer: async share => soakTransfer(Math.ceil(2 ** 31 * share), ALLOWED_GROWTH_MB),
  traffic: async share => soakTraffic(6 * 60_000 * share, ALLOWED_GROWTH_MB)
}

globalThis.setTimeout(() => { throw new Error('the soak hangs') }, DEADLINE_MINUTES * 60_000 * Math.max(scale, 0.1)).unref()

for (const phase of phases) {
  await RUN[phase](Math.min(scale, 1) / 50)
}

await setTimeout(SETTLE_MS)
const baseline = await measureMemory()
let mostGrowth = -Infinity

console.log(`Memory is measured after collection. Live is the heap and the buffers.\n\nAfter warm-up: live ${baseline.live.toFixed(1)} MB, resident ${baseline.resident.toFixed(0)} MB`)

for (const phase of phases) {
  const started = performance.now()
  const summary = await RUN[phase](scale)
  const seconds = (performance.now() - started) / 1000

  await setTimeout(SETTLE_MS)
  const { live, resident } = await settledMemory(baseline.live + ALLOWED_GROWTH_MB / 2)

  mostGrowth = Math.max(mostGrowth, live - baseline.live)
  console.log(`${summary}\n  ${seconds.toFixed(0)} s; then live ${live.toFixed(1)} MB, resident ${resident.toFixed(0)} MB`)
}

const passed = mostGrowth <= ALLOWED_GROWTH_MB

console.log(`\n${passed ? 'Passed' : 'FAILED'}: live memory grew by at most ${mostGrowth.toFixed(1)} MB, and ${ALLOWED_GROWTH_MB} MB is allowed.`)

// A channel that node-datachannel has left behind would keep the process alive.
process.exit(passed ? 0 : 1)
