import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noiseHFS } from '../../src/index.ts'
import { HYBRID_PROTOCOL } from '../../src/libp2p/protocols.ts'
import { readAll, until } from '../fixtures/async.ts'
import { measureMemory } from './memory.ts'
import { crypto } from './options.ts'
import type { Connection, Libp2p } from '@libp2p/interface'

const ECHO = '/soak/echo/1.0.0'
const ECHO_BYTES = 70_000
const DIALS_AT_ONCE = 20
const PATIENCE_MS = 300_000

async function createNode (listen: string[]): Promise<Libp2p> {
  return createLibp2p({
    addresses: { listen },
    transports: [tcp({ inboundSocketInactivityTimeout: PATIENCE_MS, outboundSocketInactivityTimeout: PATIENCE_MS })],
    connectionEncrypters: [noiseHFS({ crypto })],
    streamMuxers: [yamux()],
    // The defaults would turn most of these connections away, or drop them on a busy machine.
    connectionMonitor: { enabled: false },
    connectionManager: {
      maxConnections: 1e6,
      maxIncomingPendingConnections: 1e6,
      inboundConnectionThreshold: 1e6,
      inboundUpgradeTimeout: PATIENCE_MS,
      inboundStreamProtocolNegotiationTimeout: PATIENCE_MS,
      outboundStreamProtocolNegotiationTimeout: PATIENCE_MS
    }
  })
}

/** Opens `count` TCP connections between libp2p nodes, and with all of them open, echoes data on each. */
export async function soakConnections (count: number): Promise<string> {
  const listener = await createNode(['/ip4/127.0.0.1/tcp/0'])

  // A node joins its own dials to one peer, so each lane has a node.
  const dialers = await Promise.all(Array.from({ length: DIALS_AT_ONCE }, async () => createNode([])))
  const connections: Connection[] = []
  let begun = 0

  try {
    await listener.handle(ECHO, async stream => {
      for await (const chunk of stream) {
        stream.send(chunk)
      }

      await stream.close()
    })

    await Promise.all(dialers.map(async dialer => {
      while (begun++ < count) {
        connections.push(await dialer.dial(listener.getMultiaddrs(), { force: true, signal: AbortSignal.timeout(PATIENCE_MS) }))
      }
    }))

    await until(() => listener.getConnections().length === count)
    await Promise.all(connections.map(echo))

    const open = [...connections, ...listener.getConnections()].filter(({ status, encryption }) => status === 'open' && encryption === HYBRID_PROTOCOL)
    assert.equal(new Set(open).size, 2 * count, 'both ends of every connection are open')

    const { live } = await measureMemory()

    await Promise.all(connections.map(async connection => connection.close()))
    await until(() => listener.getConnections().length === 0)

    return `${count.toLocaleString('en')} TCP connections open at once, ${ECHO_BYTES.toLocaleString('en')} bytes echoed on each (live memory ${live.toFixed(1)} MB with both ends of all open)`
  } finally {
    await Promise.all([listener, ...dialers].map(async node => node.stop()))
  }
}

async function echo (connection: Connection): Promise<void> {
  const stream = await connection.newStream(ECHO, { signal: AbortSignal.timeout(PATIENCE_MS) })
  const sent = randomBytes(ECHO_BYTES)

  stream.send(sent)

  const [{ data, error }] = await Promise.all([readAll(stream), stream.close()])

  assert(error == null && sent.equals(data), error ?? 'an echo came back changed')
}
