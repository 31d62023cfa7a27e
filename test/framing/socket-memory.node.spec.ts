import { once } from 'node:events'
import { connect } from 'node:net'
import { PassThrough } from 'node:stream'
import { expect } from 'aegir/chai'
import { socketMemory } from '../../src/framing/socket-memory.ts'
import { noiseHFS } from '../../src/index.ts'
import { open, receive, send } from '../channel/link.ts'
import { until } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { expectEcho, serve, startNode, stopAll } from '../fixtures/nodes.ts'
import type { Socket } from 'node:net'

describe('the memory of a socket\'s chunks', () => {
  let socket: Socket
  let take: (length: number) => Uint8Array

  beforeEach(async () => {
    socket = connect(await serve(peer => peer.pause()), '127.0.0.1').on('error', () => {})
    await once(socket, 'connect')
    socket.write('before')

    const memory: any = socketMemory(socket)

    take = length => new Uint8Array(memory(length).chunks[0].buffer, 0, length)
  })

  afterEach(async () => {
    socket.destroy()
    await stopAll()
  })

  it('is used again once the socket has written it', () => {
    const first = take(1000)
    socket.write(first)

    expect(take(10).buffer).to.equal(first.buffer)
  })

  it('is not used again while the socket holds it, or anything above the socket', async () => {
    const corked = take(1000)
    socket.cork()
    socket.write(corked)

    const withheld = take(1000)
    socket.uncork()
    await until(() => socket.writableLength === 0)

    expect(new Set([corked, withheld, take(1000)].map(({ buffer }) => buffer)).size).to.equal(3)
  })

  it('is not used again while the kernel has taken only a part', () => {
    const long = take(64 * 2 ** 20)
    socket.write(long)

    expect(take(10).buffer).to.not.equal(long.buffer)
  })

  it('is not given for a stream that hands its chunks on', () => {
    expect(socketMemory(Object.assign(new PassThrough(), { bytesWritten: 0 }))).to.equal(undefined)
  })

  it('leaves a long write that the socket can\'t take in writeBufferLength', async () => {
    const listener = await startNode([noiseHFS()])
    const connection: any = await (await startNode([noiseHFS()])).dial(listener.getMultiaddrs())
    const encrypted = connection.muxer.maConn

    connection.maConn.socket.cork()

    expect(encrypted.send(new Uint8Array(64 * 65_504))).to.equal(false)
    expect(encrypted.writeBufferLength).to.be.at.least(60 * 65_522)
    connection.abort(new Error('done'))
  })

  it('loses nothing under a transport that writes its chunks late', async () => {
    const listener = await startNode([noiseHFS()])
    const connection: any = await (await startNode([noiseHFS()])).dial(listener.getMultiaddrs())
    const { maConn } = connection

    maConn.sendData = (data: any) => {
      setTimeout(() => [...data].forEach(chunk => maConn.socket.write(chunk)), 2)

      return { sentBytes: data.byteLength, canSendMore: true }
    }

    await Promise.all([100, 70_000, 1_000_000].map(async length => expectEcho(connection, length)))
  })
})

describe('the chunks that are read from a socket', () => {
  afterEach(stopAll)

  /** Records the long chunks without being a listener. */
  function spyOnReads (socket: Socket): Uint8Array[] {
    const chunks: Uint8Array[] = []
    const { push } = socket

    socket.push = chunk => {
      chunks.push(...chunk?.length > 4096 ? [chunk] : [])

      return push.call(socket, chunk)
    }

    return chunks
  }

  function freed (chunks: Uint8Array[]): number {
    expect(chunks).to.not.be.empty()

    return chunks.filter(chunk => chunk.length === 0).length
  }

  for (const [who, listen] of Object.entries<(maConn: any) => void>({
    nobody: () => {},
    'the socket\'s listener': maConn => maConn.socket.on('data', () => {}),
    'the connection\'s listener': maConn => maConn.addEventListener('message', () => {})
  })) {
    it(`are ${who === 'nobody' ? 'freed' : `left to ${who}`} on a node`, async () => {
      const listener = await startNode([noiseHFS()])
      const connection: any = await (await startNode([noiseHFS()])).dial(listener.getMultiaddrs())
      const chunks = spyOnReads(connection.maConn.socket)

      listen(connection.maConn)
      await expectEcho(connection, 1_000_000)

      expect(freed(chunks) > 0).to.equal(who === 'nobody')
    })
  }

  it('are kept while a paused reader has yet to take their frames', async () => {
    const listener = await startNode([noiseHFS()])
    const connection: any = await (await startNode([noiseHFS()])).dial(listener.getMultiaddrs())
    const encrypted = connection.muxer.maConn

    encrypted.addEventListener('message', () => {
      encrypted.pause()
      setImmediate(() => encrypted.resume())
    })

    await expectEcho(connection, 1_000_000)
  })

  for (const isWatched of [false, true]) {
    it(`are ${isWatched ? 'left to the socket\'s listener' : 'freed'} under a channel`, async () => {
      const accepted = Promise.withResolvers<Socket>()
      const socket = connect(await serve(accepted.resolve), '127.0.0.1')
      const [near, far] = await open([socket, await accepted.promise])
      const chunks = spyOnReads(socket)

      if (isWatched) {
        socket.on('data', () => {})
      }

      const [{ data }] = await Promise.all([receive(near), send(far, patterned(1_000_000))])

      expect([Buffer.compare(data, patterned(1_000_000)), freed(chunks) > 0]).to.deep.equal([0, !isWatched])
      near.abort()
    })
  }
})
