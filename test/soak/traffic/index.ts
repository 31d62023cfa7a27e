import assert from 'node:assert/strict'
import { setTimeout } from 'node:timers/promises'
import { measureMemory } from '../memory.ts'
import { paths, seed, stacks } from '../options.ts'
import { waitFor } from '../wait.ts'
import { startNetwork } from './network.ts'
import { Random } from './random.ts'
import { Tally } from './tally.ts'
import { Visit } from './visit.ts'
import type { Member } from './member.ts'
import type { Path } from './tally.ts'

const LANES_PER_PATH = 2
const SHARE_OF_A_CORE = 0.5
const MOST_MS_BETWEEN_RESTARTS = 20_000

/** A short run goes on for up to this many visits in a lane, until its path has carried a whole transfer. */
const LEAST_VISITS = 10

/** In a shorter run, a restart cuts transfers and spares handshakes, whose outcome would then depend on timing. */
const LEAST_MS_TO_CUT_HANDSHAKES = 60_000

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1]

/** Runs mixed traffic between whole nodes for `ms`, with cuts and restarts. The seed fixes each choice, but not how they interleave. */
export async function soakTraffic (ms: number, allowedGrowth: number): Promise<string> {
  const tally = new Tally()
  const onStray = (err: unknown, origin: string): void => { tally.fault(origin, err) }
  const { stackTraceLimit } = Error

  // A stack holds the objects of its frames, and here those lead to both ends of a connection. So the
  // errors of closed connections would chain every node that has ever stopped to one that is running.
  Error.stackTraceLimit = stacks ? 30 : 0
  process.on('uncaughtException', onStray)

  const network = await startNetwork(tally)
  const { relay, hub, peers } = network
  const freePairs = new Set(peers.flatMap((a, i) => [...peers.slice(i + 1), hub].map((b): [Member, Member] => [a, b])))
  const [started, cpuBefore] = [performance.now(), process.cpuUsage()]
  const elapsed = (): number => performance.now() - started
  const live: number[] = []
  const visits = new Set<Visit>()
  let isHeld = false

  function load (): number {
    const { user, system } = process.cpuUsage(cpuBefore)

    return (user + system) / 1000 / elapsed()
  }

  async function pace (): Promise<boolean> {
    while (load() > SHARE_OF_A_CORE && elapsed() < ms) {
      await setTimeout(50)
    }

    return elapsed() < ms
  }

  async function lane (path: Path, number: number): Promise<void> {
    const usable = (): Array<[Member, Member]> => [...freePairs].filter(pair => !isHeld && pair.includes(hub) === (path === 'webrtc-direct') && [relay, ...pair].every(({ isUp }) => isUp))

    for (let i = 0; await pace() || (tally.paths[path].whole === 0 && i < LEAST_VISITS); i++) {
      const name = `${path} ${number}.${i}`
      const random = new Random(`${seed}/${name}`)

      while (usable().length === 0) {
        await waitFor('two running nodes', () => usable().length > 0)
      }

      const pair = random.pick(usable())
      const [dialer, listener] = pair.includes(hub) || random.below(2) === 0 ? pair : pair.toReversed()
      const visit = new Visit({ name, path, dialer, listener, relay, random, tally, pace })

      freePairs.delete(pair)
      visits.add(visit)
      await visit.run().catch(err => { tally.fault(name, err) })
      visits.delete(visit)
      freePairs.add(pair)
    }
  }

  async function restarts (): Promise<void> {
    const random = new Random(`${seed}/restarts`)
    const most = Math.ceil(Math.min(MOST_MS_BETWEEN_RESTARTS, ms / 2))
    const mayRestart = (): boolean => !isHeld || ![...visits].some(({ isOpening }) => isOpening)

    do {
      await setTimeout(random.below(most))
      isHeld = ms < LEAST_MS_TO_CUT_HANDSHAKES
      await waitFor('the handshakes to end', mayRestart)
      await network.restart(random.below(20) === 0 ? relay : random.pick(peers))
      isHeld = false
    } while (elapsed() + most < ms)
  }

  async function progress (): Promise<void> {
    for (let minute = 1; minute * 60_000 <= ms; minute++) {
      await setTimeout(Math.max(0, minute * 60_000 - elapsed()))

      const memory = await measureMemory()

      live.push(memory.live)
      tally.note(`minute ${minute}: ${tally}; live ${memory.live.toFixed(1)} MB, resident ${memory.resident.toFixed(0)} MB, ${load().toFixed(2)} of a core`)
    }
  }

  const lanes = paths.flatMap(path => Array.from({ length: LANES_PER_PATH }, async (_, number) => lane(path, number)))

  await Promise.all([...lanes, restarts(), progress()].map(async job => job.catch(err => { tally.fault('the traffic', err) })))
  await network.close()
  process.off('uncaughtException', onStray)
  Error.stackTraceLimit = stackTraceLimit

  const third = Math.floor(live.length / 3)
  const growth = third === 0 ? 0 : median(live.slice(-third)) - median(live.slice(0, third))
  const level = third === 0 ? '' : `; live memory grew by ${growth.toFixed(1)} MB from the first third to the last`
  const summary = `${(ms / 60_000).toFixed(1)} minutes of traffic between ${peers.length} peers, a hub and a relay, seed ${seed}: ${tally}${level}\n${tally.table()}`

  assert(tally.faults === 0 && growth <= allowedGrowth && paths.every(path => tally.paths[path].whole > 0), summary)

  return summary
}
