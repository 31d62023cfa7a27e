import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { memory } from '@libp2p/memory'
import { mplex } from '@libp2p/mplex'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { tcp } from '@libp2p/tcp'
import { webSockets } from '@libp2p/websockets'
import { expect } from 'aegir/chai'
import { noiseHFS } from '../../../src/index.ts'
import { failureOf, readAll, tick, until } from '../../fixtures/async.ts'
import { patterned } from '../../fixtures/bytes.ts'
import { Layer } from '../../fixtures/layer.ts'
import { expectEcho, startNode, stopAll } from '../../fixtures/nodes.ts'
import type { TestNode } from '../../fixtures/nodes.ts'

const psk = new Uint8Array(95)
generateKey(psk)

const PNET = { connectionProtector: preSharedKey({ psk }) }
let memoryAddresses = 0

/** Gives a dialer and a listener. */
type Route = (encrypter?: any) => Promise<TestNode[]>

function direct (options: () => object): Route {
  return async (encrypter = noiseHFS()) => [await startNode([encrypter], options()), await startNode([encrypter], options())]
}

function relayed (options = {}): Route {
  return async () => {
    const relay = await startNode([noiseHFS()], {
      ...options, services: { identify: identify(), relay: circuitRelayServer({ reservations: { applyDefaultLimit: false } }) }
    })

    return Promise.all([[], [`${relay.getMultiaddrs()[0]}/p2p-circuit`]].map(async listen => startNode([noiseHFS()], {
      ...options, addresses: { listen }, transports: [tcp(), circuitRelayTransport()], services: { identify: identify() }
    })))
  }
}

const ROUTES: Record<string, Route> = {
  TCP: direct(() => ({})),
  'TCP with mplex': direct(() => ({ streamMuxers: [mplex()] })),
  WebSocket: direct(() => ({ addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] })),
  memory: direct(() => ({ addresses: { listen: [`/memory/flush-${memoryAddresses++}`] }, transports: [memory()] })),
  pnet: direct(() => PNET),
  'another protector': direct(() => ({ connectionProtector: () => ({ protect: async (beneath: any) => new Layer(beneath) }) })),
  'a relay': relayed(),
  'a relay behind pnet': relayed(PNET)
}

/** Opens a stream from the node at `side` to the other, and leaves the connection quiet. */
async function openSink (nodes: TestNode[], side: number): Promise<{ connection: any, stream: any, received: Promise<Uint8Array> }> {
  const handled = Promise.withResolvers<any>()

  await nodes[1 - side].handle('/sink', stream => { handled.resolve({ reading: readAll(stream) }) })
  await expectEcho(await nodes[0].dial(nodes[1].getMultiaddrs()))

  const [connection] = nodes[side].getConnections(nodes[1 - side].peerId)
  const stream = await connection.newStream('/sink')
  const { reading } = await handled.promise

  await tick()

  return { connection, stream, received: reading.then(({ data }: any) => data) }
}

function expectWhole (data: Uint8Array, length: number): void {
  expect([data.length, Buffer.compare(data, patterned(length))]).to.deep.equal([length, 0])
}

describe('what a node sends in its last turn', () => {
  afterEach(stopAll)

  for (const [where, route] of Object.entries(ROUTES)) {
    for (const [side, role] of ['dialer', 'listener'].entries()) {
      // The memory transport's listener aborts both ends when it stops, whatever the encrypter.
      for (const ending of where === 'memory' && role === 'listener' ? ['close'] : ['close', 'stop']) {
        it(`arrives after the ${role}'s ${ending}, over ${where}`, async () => {
          for (const length of [1, 3000, 70_000]) {
            const nodes = await route()
            const { connection, stream, received } = await openSink(nodes, side)

            stream.send(patterned(length))
            await (ending === 'close' ? connection.close() : nodes[side].stop())

            expectWhole(await received, length)
          }
        })
      }
    }
  }

  for (const where of ['TCP', 'WebSocket']) {
    for (const [how, encrypter] of Object.entries({
      wrapped: (components: any) => {
        const inner = noiseHFS()(components)

        return { protocol: inner.protocol, secureInbound: inner.secureInbound.bind(inner), secureOutbound: inner.secureOutbound.bind(inner) }
      },
      'given a copy of the components': ({ privateKey, logger }: any) =>
        noiseHFS()({ privateKey, logger, upgrader: { getStreamMuxers: () => new Map() } })
    })) {
      it(`arrives after a listener's stop over ${where}, when the encrypter is ${how}`, async () => {
        const nodes = await ROUTES[where](encrypter)
        const { stream, received } = await openSink(nodes, 1)

        stream.send(patterned(100))
        await nodes[1].stop()

        expectWhole(await received, 100)
      })
    }
  }

  it('arrives when the connection to the relay is closed in its place', async () => {
    const nodes = await ROUTES['a relay']()
    const { connection, stream, received } = await openSink(nodes, 0)

    stream.send(patterned(100))
    await nodes[0].getConnections().find(outer => outer !== connection)?.close()

    expectWhole(await received, 100)
  })

  it('arrives when pnet\'s stream is still waiting for the socket to drain', async () => {
    const nodes = await ROUTES.pnet()
    const { connection, stream, received } = await openSink(nodes, 0)

    // Corked, the socket is full after one frame, which the muxer is not told of until its next write.
    connection.maConn.socket.cork()
    stream.send(patterned(65_506))
    await tick()

    const closing = connection.close()

    await tick()
    connection.maConn.socket.uncork()
    await closing

    expectWhole(await received, 65_506)
    expect(connection.status).to.equal('closed')
  })

  it('is given up when the time to close runs out behind pnet, and the connection still ends', async () => {
    const { connection, stream } = await openSink(await ROUTES.pnet(), 0)

    connection.maConn.socket.cork()
    stream.send(patterned(65_506))
    await tick()
    stream.abort(new Error('gone'))

    expect(await failureOf(connection.close({ signal: AbortSignal.timeout(50) }))).to.have.property('name', 'TimeoutError')
    expect(connection.status).to.not.equal('open')
  })

  it('tells a WebSocket\'s peer of an abort, which only the muxer\'s last write does', async () => {
    const nodes = await ROUTES.WebSocket()
    const { connection, stream, received } = await openSink(nodes, 0)

    stream.send(patterned(100))
    connection.abort(new Error('gone'))

    expectWhole(await received, 100)
  })

  it('arrives when the process exits in that turn, as does what its last listeners send', async () => {
    const listener = await startNode([noiseHFS()])
    const received = Promise.withResolvers<any>()
    const script = `
      import { noiseHFS } from '${new URL('../../../src/index.ts', import.meta.url)}'
      import { startNode } from '${new URL('../../fixtures/nodes.ts', import.meta.url)}'
      import { multiaddr } from '@multiformats/multiaddr'
      const stream = await (await startNode([noiseHFS()])).dialProtocol(multiaddr('${listener.getMultiaddrs()[0]}'), '/sink')
      await new Promise(resolve => setTimeout(resolve, 100))
      stream.send(Uint8Array.of(1))
      stream.send(Uint8Array.of(2, 3))
      process.on('exit', () => [4, 5].forEach(byte => stream.send(Uint8Array.of(byte))))
      process.exit()`

    await listener.handle('/sink', stream => { received.resolve(readAll(stream)) })
    await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], { timeout: 50_000 })

    expect([...(await received.promise).data]).to.deep.equal([1, 2, 3, 4, 5])
  })
})

describe('what a node sends in its first turn', () => {
  afterEach(stopAll)

  it('may open more streams than a muxer keeps for a listener that it has yet to get', async () => {
    const [dialer, listener] = await ROUTES.TCP()

    // The streams then arrive while the listener is still upgrading the connection.
    const gater = (listener as any).components.connectionGater
    let opened = false

    gater.denyInboundEncryptedConnection = async () => until(() => opened).then(tick).then(() => false)

    const connection = await dialer.dial(listener.getMultiaddrs())
    const echoes = Promise.all(Array.from({ length: 16 }, async () => expectEcho(connection)))

    opened = true
    await echoes
  })
})
