import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { LevelDatastore } from 'datastore-level'
import { createLibp2p } from 'libp2p'
import { postQuantumPolicy, securityOf } from '../../../src/index.ts'
import { HYBRID_PROTOCOL } from '../../../src/libp2p/protocols.ts'
import { readAll } from '../../fixtures/async.ts'
import { inLanes } from '../lanes.ts'
import { measureMemory } from '../memory.ts'
import { inTime, waitFor } from '../wait.ts'
import { ECHO, nodeOptions } from './node-options.ts'
import type { PostQuantumPolicy } from '../../../src/index.ts'
import type { Connection, Libp2p } from '@libp2p/interface'
import type { ConnectionManager } from '@libp2p/interface-internal'

const ECHO_BYTES = 70_000
const ECHOES_AT_ONCE = 1000

type Listener = Libp2p<{ policy: PostQuantumPolicy }>

/** Has `count` nodes connect to one that has a policy, and with all of them connected, echoes data on each connection. */
export async function soakConnections (count: number): Promise<string> {
  const directory = await mkdtemp(join(tmpdir(), 'soak-connections-'))

  try {
    const { peers, summary } = await withListener(directory, async listener => serve(listener, count))

    await withListener(directory, async listener => expectMarked(listener, peers))

    return summary
  } finally {
    await rm(directory, { recursive: true })
  }
}

async function withListener <T> (directory: string, use: (listener: Listener) => Promise<T>): Promise<T> {
  const datastore = new LevelDatastore(directory)

  await datastore.open()

  const listener = await createLibp2p({
    ...nodeOptions(),
    datastore,
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
    services: { policy: postQuantumPolicy({ require: 'known-peers' }) }
  })

  listInLinearTime(listener)

  try {
    return await use(listener)
  } finally {
    await listener.stop()
    await datastore.close()
  }
}

/** libp2p lists all connections for each new one, and its time for that grows with the square of the number of peers. */
function listInLinearTime (listener: Listener): void {
  const { connectionManager } = (listener as unknown as { components: { connectionManager: ConnectionManager } }).components
  const byPeer = connectionManager.getConnectionsMap()

  connectionManager.getConnections = peerId => peerId == null ? [...byPeer.values()].flat() : byPeer.get(peerId) ?? []
}

async function serve (listener: Listener, count: number): Promise<{ peers: string[], summary: string }> {
  const dialers = fork(new URL('dialers.ts', import.meta.url), process.argv.slice(2))
  const failed = once(dialers, 'exit').then(([code]) => { throw new Error(`the dialers ended with code ${code}`) })
  const opened: Array<WeakRef<Connection>> = []

  async function ask (message: object): Promise<string[]> {
    dialers.send(message)

    return (await Promise.race([once(dialers, 'message'), failed]))[0]
  }

  listener.addEventListener('connection:open', ({ detail }) => opened.push(new WeakRef(detail)))

  try {
    const before = await measureMemory()
    const peers = await ask({ address: String(listener.getMultiaddrs()[0]), count })

    await waitFor('all connections', () => opened.length === count)
    await echoOnAll(listener.getConnections())
    await expectReport(listener, count, { [HYBRID_PROTOCOL]: count })
    await expectMarked(listener, peers)

    const open = await measureMemory()

    await ask({})
    await waitFor('the connections to close', () => listener.getConnections().length === 0)
    await expectReport(listener, count, {})
    await waitFor('the closed connections to be collected', async () => measureMemory().then(() => opened.every(ref => ref.deref() == null)))

    const live = [before, open, await measureMemory()].map(({ live }) => live.toFixed(1))

    return {
      peers,
      summary: `${count.toLocaleString('en')} peers connected at once over TCP, ${ECHO_BYTES.toLocaleString('en')} bytes echoed by each, and all marked ` +
        `(the listener's live memory: ${live[0]} MB before, ${live[1]} MB with all open, ${live[2]} MB once they had closed)`
    }
  } finally {
    dialers.kill()
    await failed.catch(() => {})
  }
}

async function echoOnAll (connections: Connection[]): Promise<void> {
  await inLanes(connections.length, ECHOES_AT_ONCE, async i => inTime('an echo', echo(connections[i])))

  assert(connections.every(connection => connection.status === 'open' && securityOf(connection).postQuantum), 'every connection is open and post-quantum')
}

async function echo (connection: Connection): Promise<void> {
  const stream = await connection.newStream(ECHO, { signal: new AbortController().signal })
  const sent = randomBytes(ECHO_BYTES)

  stream.send(sent)

  const [{ data, error }] = await Promise.all([readAll(stream), stream.close()])

  assert(error == null && sent.equals(data), error ?? 'an echo came back changed')
}

async function expectReport (listener: Listener, echoes: number, connections: Record<string, number>): Promise<void> {
  const bytes = { postQuantum: 2 * ECHO_BYTES * echoes, classical: 0, unverified: 0 }

  assert.deepEqual(await listener.services.policy.report(), { connections, bytes, classicalPeers: [], warnings: [] })
}

async function expectMarked (listener: Listener, peers: string[]): Promise<void> {
  const marked = new Set((await listener.services.policy.listKnownPeers()).map(String))

  assert(marked.size === peers.length && peers.every(peer => marked.has(peer)), `${marked.size} peers are marked, and ${peers.length} have connected`)
}
