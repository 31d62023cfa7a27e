// The far ends of the connections. They have their own process, since one may not have enough file descriptors for both ends.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { securityOf } from '../../../src/index.ts'
import { inLanes } from '../lanes.ts'
import { PATIENCE_MS } from '../wait.ts'
import { ECHO, nodeOptions } from './node-options.ts'
import type { Connection, Libp2p } from '@libp2p/interface'

const AT_ONCE = 20

process.once('disconnect', () => process.exit())

const [{ address, count }] = await once(process, 'message') as [{ address: string, count: number }]
const nodes: Libp2p[] = []
const connections: Connection[] = []

await inLanes(count, AT_ONCE, async () => {
  const node = await createLibp2p(nodeOptions())

  await node.handle(ECHO, async stream => {
    for await (const chunk of stream) {
      stream.send(chunk)
    }

    await stream.close()
  })

  nodes.push(node)
  connections.push(await node.dial(multiaddr(address), { signal: AbortSignal.timeout(PATIENCE_MS) }))
})

process.send?.(nodes.map(({ peerId }) => String(peerId)))
await once(process, 'message')

assert(connections.every(connection => connection.status === 'open' && securityOf(connection).postQuantum), 'every dialer has its connection still')

await inLanes(count, AT_ONCE, async i => nodes[i].stop())
process.send?.('stopped')
