import assert from 'node:assert/strict'
import { setTimeout } from 'node:timers/promises'
import { defaultLogger } from '@libp2p/logger'
import { tcp } from '@libp2p/tcp'
import { multiaddr } from '@multiformats/multiaddr'
import { noiseHFS } from '../../src/index.ts'
import { createPeer } from '../fixtures/peers.ts'
import { dataAt } from './data.ts'
import { measureMemory } from './memory.ts'
import { crypto } from './options.ts'
import type { MessageStream, StreamCloseEvent } from '@libp2p/interface'

const MOST_BYTES_BETWEEN_STALLS = 2 ** 27
const WRITE_SIZES = [65_519, 1, 262_144, 1000, 65_520, 17, 500_000]

/**
 * Sends `total` bytes over one TCP connection to a reader that stalls. There is no
 * muxer, whose windows would do the work that the encrypter is to be tested for.
 */
export async function soakTransfer (total: number, allowedGrowth: number): Promise<string> {
  const { writer, reader, stop } = await connect()
  const { live: before } = await measureMemory()
  const closed = Promise.withResolvers<void>()
  let sent = 0
  let received = 0
  let stalls = 0
  let mostGrowth = 0

  // It lasts until the writer has stopped, which it does only if the pause reaches it.
  async function stall (): Promise<void> {
    reader.pause()

    for (let last = -1; last !== sent;) {
      last = sent
      await setTimeout(100)
    }

    mostGrowth = Math.max(mostGrowth, (await measureMemory()).live - before)
    assert(mostGrowth <= allowedGrowth, `a stalled connection holds ${mostGrowth.toFixed(1)} MB`)
    reader.resume()
  }

  async function write (): Promise<void> {
    for (let i = 0; sent < total; i++) {
      const data = dataAt(sent, Math.min(WRITE_SIZES[i % WRITE_SIZES.length], total - sent))
      sent += data.length

      if (!writer.send(data)) {
        await writer.onDrain()
      }
    }

    await writer.close()
  }

  reader.addEventListener('message', ({ data }) => {
    for (const chunk of data instanceof Uint8Array ? [data] : data) {
      assert(dataAt(received, chunk.length).equals(chunk), `the data is wrong after byte ${received}`)
      received += chunk.length
    }

    if (received > stalls * Math.min(total / 2, MOST_BYTES_BETWEEN_STALLS)) {
      stalls++
      stall().catch(closed.reject)
    }
  })

  reader.addEventListener('close', ({ error }: StreamCloseEvent) => { error != null && closed.reject(error) })
  reader.addEventListener('end', () => { setImmediate(closed.resolve) })

  try {
    await Promise.all([write(), closed.promise])
  } finally {
    await stop()
  }

  assert.equal(received, total, 'bytes were lost')

  return `${total.toLocaleString('en')} bytes through one TCP connection, none lost, with ${stalls} stalls (at most ${mostGrowth.toFixed(1)} MB held in one)`
}

/** libp2p's TCP transport, with an upgrader that only encrypts. */
async function connect (): Promise<{ writer: MessageStream, reader: MessageStream, stop(): Promise<void> }> {
  const [dialer, listener] = await Promise.all([createPeer(noiseHFS({ crypto })), createPeer(noiseHFS({ crypto }))])
  const inbound = Promise.withResolvers<MessageStream>()
  const upgrader: any = {
    upgradeOutbound: async (raw: MessageStream) => (await dialer.encrypter.secureOutbound(raw)).connection,
    upgradeInbound: async (raw: MessageStream) => { inbound.resolve(listener.encrypter.secureInbound(raw).then(({ connection }) => connection)) }
  }
  const transport = tcp()({ logger: defaultLogger() })
  const server = transport.createListener({ upgrader })

  await server.listen(multiaddr('/ip4/127.0.0.1/tcp/0'))

  const writer = await transport.dial(server.getAddrs()[0], { upgrader, signal: new AbortController().signal }) as unknown as MessageStream

  return { writer, reader: await inbound.promise, stop: async () => server.close() }
}
