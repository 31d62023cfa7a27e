import { EventEmitter, once } from 'node:events'
import { connect } from 'node:net'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { UnexpectedEndError, noiseHFS } from '../../../src/index.ts'
import { until } from '../../fixtures/async.ts'
import { ECHO, link, serve, startNode, stopAll } from '../../fixtures/nodes.ts'
import type { TestNode } from '../../fixtures/nodes.ts'
import type { Connection, StreamCloseEvent } from '@libp2p/interface'
import type { Socket } from 'node:net'

const TRUNCATED = 'libp2p_noise_truncated_packets_total'
const KEEP = '/test/keep/1.0.0'

describe('nodes on TCP', () => {
  afterEach(stopAll)

  for (const providers of [undefined, ['node:crypto', 'noble'], ['noble']] as const) {
    it(`keep two peers' plaintexts apart, on ${providers?.join(' and ') ?? 'the default providers'}`, async () => {
      const [server, quiet, loud] = await Promise.all([0, 1, 2].map(async () => startNode([noiseHFS({ crypto: { providers } })])))
      const kept: Uint8Array[] = []
      const arrivals = new EventEmitter()

      await server.handle(KEEP, (stream, { remotePeer }) => {
        stream.addEventListener('message', ({ data }) => {
          if (remotePeer.equals(quiet.peerId)) {
            kept.push(data.subarray())
            arrivals.emit('message')
          }
        })
      })

      const [short, long] = await Promise.all([quiet, loud].map(async node => node.dialProtocol(server.getMultiaddrs(), KEEP)))

      for (let i = 0; i < 300; i++) {
        long.send(new Uint8Array(3500).fill(0xbb))
        short.send(new Uint8Array(32).fill(0xaa))
        await once(arrivals, 'message')
      }

      const buffers = [...new Set(kept.map(chunk => chunk.buffer))]

      expect(Buffer.concat(kept)).to.deep.equal(Buffer.alloc(300 * 32, 0xaa))
      expect(buffers.filter(buffer => Buffer.from(buffer).includes(Buffer.alloc(4, 0xbb)))).to.have.lengthOf(0)
      // A frame also holds the muxer's header.
      expect(Math.max(...buffers.map(buffer => buffer.byteLength))).to.be.at.most(32 + 12)
    })
  }

  const psk = new Uint8Array(95)
  generateKey(psk)

  for (const [name, options] of [['alone', {}], ['behind pnet', { connectionProtector: preSharedKey({ psk }) }]] as const) {
    for (const side of ['dialer', 'listener'] as const) {
      describe(`as a ${side}, ${name}`, () => {
        /** Connects through a proxy, which stops forwarding to `side`. `socket` leads there. The dial is pipelined. */
        async function intercept (): Promise<{ node: TestNode, connection: Connection, socket: Socket, closed: Promise<StreamCloseEvent[]> }> {
          const nodes = { dialer: await startNode([noiseHFS()], options), listener: await startNode([noiseHFS()], options) }
          const target = Number(nodes.listener.getMultiaddrs()[0].getComponents()[1].value)
          const sockets: Record<string, Socket> = {}

          const port = await serve(dialer => {
            Object.assign(sockets, { dialer, listener: connect(target, '127.0.0.1').on('error', () => {}) })
            dialer.pipe(sockets.listener).pipe(dialer)
          })

          await link(nodes.dialer, nodes.listener, multiaddr(`/ip4/127.0.0.1/tcp/${port}`))
          await until(() => Object.values(nodes).every(node => node.getConnections()[0].streams.length === 0))

          // With a stream open, a stop destroys a listener's socket before it closes the connection.
          await nodes.dialer.getConnections()[0].newStream(ECHO)
          sockets[side === 'dialer' ? 'listener' : 'dialer'].unpipe().resume()

          const [connection] = nodes[side].getConnections()

          return { node: nodes[side], connection, socket: sockets[side], closed: once(connection, 'close') }
        }

        it('report a FIN inside a frame on the Connection, and count it', async () => {
          // Under pnet, two bytes would decrypt to a random length.
          for (const length of name === 'alone' ? [1, 2, 5] : [1]) {
            const { node, socket, closed } = await intercept()

            socket.end(Uint8Array.of(0, 100, 1, 2, 3).subarray(0, length))
            const [{ error }] = await closed

            expect(error).to.be.instanceOf(UnexpectedEndError)
            expect(error?.message).to.include(`ended inside a frame, after ${length} of its bytes`)
            expect(node.counts[TRUNCATED]).to.equal(1)
          }
        })

        it('report no error for a FIN between frames', async () => {
          const { node, socket, closed } = await intercept()

          socket.end()

          expect([(await closed)[0].error, node.counts[TRUNCATED]]).to.deep.equal([undefined, 0])
        })

        for (const how of ['close', 'stop', 'stop with a slow stream']) {
          it(`take their own ${how} for no cut, though a frame is half in`, async () => {
            const { node, connection, socket, closed } = await intercept()
            const arrived = once((connection as any).maConn, 'message')

            socket.write(Uint8Array.of(9))
            await arrived

            if (how === 'stop with a slow stream') {
              // More than yamux's window, so the stream can't close.
              connection.streams[0].send(new Uint8Array(2 ** 20))
            }

            await (how === 'close' ? connection.close() : node.stop())

            expect((await closed)[0].error).not.to.be.instanceOf(UnexpectedEndError)
            expect(node.counts[TRUNCATED]).to.equal(0)
          })
        }
      })
    }
  }
})
