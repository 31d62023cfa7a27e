import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { createLibp2p } from 'libp2p'
import { BRIEF, contest } from '../measure/contest.ts'
import { perSecond } from '../measure/figure.ts'
import { NO_FLEET, importFleet } from '../measure/fleet.ts'
import { LOOPBACK } from '../measure/nodes.ts'
import { randomBytes } from '../measure/random-bytes.ts'
import { QUICK, repeat, sleep } from '../measure/rounds.ts'
import { CONTENDERS, expectEncryption, nodeOptions } from '../measure/setups.ts'
import { formatSize } from '../report/text.ts'
import type { Setup } from '../measure/setups.ts'
import type { Workload } from '../measure/workloads.ts'
import type { Findings, RunOptions } from '../report/result.ts'
import type { Libp2p, TypedEventTarget } from '@libp2p/interface'

type MessageEvent = CustomEvent<{ type: 'signed' | 'unsigned', data: Uint8Array }>

interface PubSub extends TypedEventTarget<{ message: MessageEvent }> {
  subscribe(topic: string): void
  getMeshPeers(topic: string): string[]
  publish(topic: string, data: Uint8Array): Promise<unknown>
}

interface Packages {
  gossipsub(): (components: unknown) => PubSub
}

const TOPIC = 'benchmark'
const NODES = 4
const MESH_LIMIT_MS = 30_000
const SETTLE_MS = 10

/** One node publishes signed messages, and the others check them and forward them to each other. */
export async function gossipsub ({ quick }: RunOptions): Promise<Findings> {
  const packages = await importFleet<Packages>()

  if (packages == null) {
    return NO_FLEET
  }

  return contest([bursts(200, 32), bursts(3000, 8), bursts(100_000, 2)], CONTENDERS, async setup => startMesh(packages, setup), quick ? QUICK : BRIEF)
}

async function startMesh ({ gossipsub }: Packages, setup: Setup): Promise<PubSub[]> {
  const nodes: Array<Libp2p<{ pubsub: PubSub }>> = []

  while (nodes.length < NODES) {
    const node = await createLibp2p({
      ...nodeOptions(setup.dialer),
      addresses: { listen: [LOOPBACK] },
      transports: [tcp()],
      services: { identify: identify(), pubsub: gossipsub() }
    })

    node.services.pubsub.subscribe(TOPIC)

    for (const other of nodes) {
      expectEncryption(await node.dial(other.getMultiaddrs()), setup)
    }

    nodes.push(node)
  }

  const mesh = nodes.map(({ services }) => services.pubsub)
  const signal = AbortSignal.timeout(MESH_LIMIT_MS)

  while (mesh.some(pubsub => pubsub.getMeshPeers(TOPIC).length < NODES - 1)) {
    signal.throwIfAborted()
    await sleep(20)
  }

  return mesh
}

/** Gossipsub has no backpressure, so each burst waits until every subscriber has the one before. */
function bursts (size: number, messages: number): Workload<PubSub[]> {
  const data = randomBytes(size)

  async function burst ([publisher, ...subscribers]: PubSub[]): Promise<void> {
    await Promise.all([
      ...subscribers.map(async subscriber => receive(subscriber, data, messages)),
      ...Array.from({ length: messages }, async () => publisher.publish(TOPIC, data))
    ])
  }

  return {
    name: `${formatSize(size)} messages, in bursts of ${messages}`,
    bulk: true,
    rate: time => perSecond(time, messages),
    prepare: async mesh => async (count) => {
      const elapsed = await repeat(async () => burst(mesh))(count)

      // The last forwarded copies must not arrive in the next contender's time.
      await sleep(SETTLE_MS)

      return elapsed
    }
  }
}

async function receive (subscriber: PubSub, data: Uint8Array, count: number): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>()
  let due = count

  function onMessage ({ detail }: MessageEvent): void {
    due--

    if (detail.type !== 'signed' || Buffer.compare(detail.data, data) !== 0) {
      reject(new Error('the message that arrived is not the signed message that was published'))
    } else if (due === 0) {
      resolve()
    }
  }

  subscriber.addEventListener('message', onMessage)
  await promise
  subscriber.removeEventListener('message', onMessage)
}
