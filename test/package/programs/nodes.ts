// Real libp2p nodes on loopback, for the programs in this folder.
import assert from 'node:assert/strict'
import { mplex } from '@libp2p/mplex'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import type { Connection, Libp2p, ServiceMap } from '@libp2p/interface'
import type { Libp2pOptions } from 'libp2p'
import type { TestContext } from 'node:test'

export const HYBRID = '/noise-mlkem768-hfs/0.2.0'
export const MUXERS = { yamux: yamux(), mplex: mplex() }

const ECHO = '/test/echo/1.0.0'

/** Starts a node that echoes, and stops it when the test ends. */
export async function startNode <T extends ServiceMap> (t: TestContext, options: Libp2pOptions<T>): Promise<Libp2p<T>> {
  const node = await createLibp2p<T>({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
    transports: [tcp()],
    streamMuxers: [yamux()],
    ...options
  })

  t.after(async () => node.stop())
  await node.handle(ECHO, stream => { stream.addEventListener('message', ({ data }) => { stream.send(data) }) })

  return node
}

/** Dials, and has more than one frame of bytes echoed. */
export async function dialAndEcho (dialer: Libp2p, listener: Libp2p): Promise<Connection> {
  const connection = await dialer.dial(listener.getMultiaddrs())
  const stream = await connection.newStream(ECHO)
  const sent = Buffer.alloc(100_000, 'a pattern of 23 letters')
  let received = Buffer.alloc(0)

  stream.send(Buffer.from(sent))

  for await (const chunk of stream) {
    received = Buffer.concat([received, chunk.subarray()])

    if (received.length >= sent.length) {
      break
    }
  }

  assert.ok(received.equals(sent), 'the echo differs from what was sent')

  return connection
}
