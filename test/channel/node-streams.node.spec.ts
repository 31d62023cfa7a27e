import { getEventListeners, once } from 'node:events'
import { createConnection, createServer } from 'node:net'
import { Duplex, PassThrough, Readable, Writable, duplexPair } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { expect } from 'aegir/chai'
import { accept, connect, duplexOptions } from '../../src/channel/index.ts'
import { failureOf, readAll, tick, until } from '../fixtures/async.ts'
import { bytes, patterned, text } from '../fixtures/bytes.ts'
import { failuresOf, open, protocolsFor, receive, send, start } from './link.ts'
import { describeProperties } from './properties.ts'
import type { Channel } from '../../src/channel/index.ts'
import type { AddressInfo, Socket } from 'node:net'

describeProperties('Node streams', ({ readable, writable }) => {
  const reader = readable.getReader()
  const writer = writable.getWriter()

  return new Duplex({
    allowHalfOpen: false,
    read () {
      const pull = async (): Promise<unknown> => reader.read().then(async ({ value }) => value?.length === 0 ? pull() : this.push(value ?? null))

      pull().catch(err => this.destroy(err))
    },
    write (chunk, _encoding, callback) { writer.write(chunk).then(() => { callback() }, callback) },
    final (callback) { writer.close().then(() => { callback() }, callback) },
    destroy (err, callback) {
      writer.abort().catch(() => {})
      callback(err)
    }
  })
})

describe('channel over Node streams', () => {
  const sockets: Socket[] = []

  async function tcpPair (): Promise<Socket[]> {
    const server = createServer().listen(0, '127.0.0.1')
    await once(server, 'listening')

    const client = createConnection((server.address() as AddressInfo).port, '127.0.0.1')
    const [[accepted]] = await Promise.all([once(server, 'connection'), once(client, 'connect')])
    server.close()
    sockets.push(client, accepted)

    return [client, accepted]
  }

  function joinedPair (): Duplex[] {
    const [up, down] = [new PassThrough(), new PassThrough()]

    return [Duplex.from({ readable: down, writable: up }), Duplex.from({ readable: up, writable: down })]
  }

  function asDuplex (channel: Channel): Duplex {
    return new Duplex(duplexOptions(channel))
  }

  function listenersOn (stream: Duplex): number[] {
    return ['data', 'readable', 'end', 'error', 'close', 'drain', 'finish'].map(event => stream.listenerCount(event))
  }

  afterEach(() => { sockets.splice(0).forEach(socket => socket.destroy()) })

  it('lets the event loop turn during a long write that the socket takes whole', async () => {
    const ends = await tcpPair()
    const [a] = await open(ends)
    let turned = false

    // It never makes a writer wait.
    ends[0].write = (_chunk: any, callback: any) => [process.nextTick(callback)].length > 0
    setImmediate(() => { turned = true })
    await a.writable.getWriter().write(new Uint8Array(3 * 2 ** 20))

    expect(turned).to.equal(true)
  })

  for (const [name, pair] of [['TCP', tcpPair], ['duplexPair', duplexPair], ['Duplex.from', joinedPair]] as Array<[string, () => any]>) {
    it(`has handed on every write that has resolved when it is aborted, over ${name}`, async () => {
      for (const lengths of [[1, 100, 100, 100], [1_000_000]]) {
        const [a, b] = await open(await pair())
        const writer = a.writable.getWriter()
        const receiving = receive(b)

        await writer.write(patterned(1))
        await tick()

        for (const length of lengths) {
          await writer.write(patterned(length))
        }

        a.abort()

        expect((await receiving).data).to.have.lengthOf(lengths.reduce((sum, length) => sum + length, 1))
      }
    })

    it(`echoes through pipeline() over ${name}, and leaves the streams closed`, async () => {
      const ends: Duplex[] = await pair()
      const [a, b] = await open(ends, 'XXhfs')
      const data = patterned(1_000_000)
      const [echoed] = await Promise.all([buffer(a.readable), pipeline(Readable.from([data]), a.writable), pipeline(b.readable, b.writable), a.closed, b.closed])

      expect(echoed.equals(data)).to.be.true()
      await until(() => ends.every(end => end.closed))
      await tick()

      // Streams add listeners of their own as they end.
      const unused: Duplex[] = await pair()
      unused.forEach(end => end.end().resume())
      await until(() => unused.every(end => end.closed))
      await tick()

      expect(ends.map(listenersOn)).to.deep.equal(unused.map(listenersOn))
    })

    it(`becomes a Duplex that half-closes and ends cleanly, over ${name}`, async () => {
      const channels = await open(await pair())
      const [a, b] = channels.map(asDuplex)
      const data = patterned(500_000)

      a.end(data)
      b.pipe(b)

      expect((await buffer(a)).equals(data)).to.be.true()
      await Promise.all(channels.map(async channel => channel.closed))
    })

    it(`replies after the request has ended, over ${name}`, async () => {
      const [a, b] = await open(await pair())

      await Promise.all([send(a, bytes('request')), receive(b)])
      await tick()

      const [reply] = await Promise.all([receive(a), send(b, bytes('reply')), a.closed, b.closed])
      expect(reply).to.deep.equal({ data: bytes('reply') })
    })

    it(`tells the peer of a refused key and of an abort, over ${name}`, async () => {
      const [a, b] = await protocolsFor('XX')
      const errors = await failuresOf(start(await pair(), [{ ...a, verifyRemoteKey: () => false }, b]))
      const channels = await open(await pair())

      channels[0].abort()
      errors.push((await receive(channels[1])).error)

      expect(errors.map(err => err.name)).to.deep.equal(['AuthenticationError', 'UnexpectedEndError', 'UnexpectedEndError'])
    })

    it(`leaves no listener on ${name} when the signal fires`, async () => {
      const [end, other] = await pair()
      other.on('error', () => {})
      const before = listenersOn(end)
      const controller = new AbortController()
      const failure = failureOf(connect(end, { protocols: [(await protocolsFor('XX'))[0]], signal: controller.signal }))

      await tick()
      controller.abort()

      expect((await failure).name).to.equal('AbortError')
      expect(end.destroyed).to.be.true()
      expect(listenersOn(end)).to.deep.equal(before)
      expect(getEventListeners(controller.signal, 'abort')).to.be.empty()
    })
  }

  it('leaves no listener on a signal that outlives twenty handshakes, good and bad', async () => {
    const { signal } = new AbortController()
    const protocols = await protocolsFor('NN')

    for (let i = 0; i < 20; i++) {
      const outcomes = await Promise.allSettled(start(await tcpPair(), protocols, { signal }, { signal, prologue: new Uint8Array(i % 2) }))

      expect(outcomes[0].status).to.equal(i % 2 === 0 ? 'fulfilled' : 'rejected')
    }

    expect(getEventListeners(signal, 'abort')).to.be.empty()
  })

  it('tells both ends over TCP that they both dialled, or share no protocol', async () => {
    const [[nn], [, xx]] = await Promise.all(['NN', 'XX'].map(protocolsFor))
    const dialled = await failuresOf((await tcpPair()).map(async end => connect(end, { protocols: [nn] })))
    const refused = await failuresOf(start(await tcpPair(), [nn, xx]))

    expect([...dialled, ...refused].map(err => err.name)).to.deep.equal(Array(4).fill('NegotiationError'))
  })

  it('reports a socket that is closed or reset as an error, at both ends', async () => {
    for (const cut of ['end', 'destroy', 'resetAndDestroy'] as const) {
      const ends = await tcpPair()
      const channels = await open(ends)
      ends[0][cut]()

      for (const channel of channels) {
        expect((await receive(channel)).error.name).to.equal('UnexpectedEndError')
      }
    }
  })

  it('rejects for a stream that is dead already, fails late, never closes or gives text', async () => {
    const protocols = [(await protocolsFor('NN'))[1]]
    const dead = new PassThrough().destroy()
    await once(dead, 'close')

    for (const [make, reason] of [
      [() => dead, 'the connection ended'],
      [() => new PassThrough().destroy(new Error('refused')), 'failed (refused)'],
      [() => new PassThrough({ destroy (_err, callback) { setTimeout(callback, 1, new Error('late')) } }).end(), 'the connection ended'],
      [() => new PassThrough({ destroy () {} }).end(), 'the connection ended'],
      [() => new PassThrough({ encoding: 'utf8' }).end('text'), 'must carry bytes']
    ] as Array<[() => Duplex, string]>) {
      expect((await failureOf(accept(make(), { protocols }))).message).to.contain(reason)
    }
  })

  it('reports its own failure when destroying the stream throws', async () => {
    const ends = duplexPair()
    const [a] = await open(ends)
    ends[0].destroy = () => { throw new Error('cannot') }

    a.abort()

    expect((await failureOf(a.closed)).name).to.equal('AbortError')
  })

  it('refuses a look-alike stream whose end it would never see', async () => {
    const stream = Object.defineProperty(new PassThrough({ autoDestroy: false }).end(), 'readableEnded', { value: undefined })

    expect((await failureOf(accept(stream, { protocols: [(await protocolsFor('NN'))[1]] }))).name).to.equal('InvalidUsageError')
  })

  it('takes a full frame a byte at a time', async () => {
    const ends = [0, 1].map(side => new Duplex({
      readableObjectMode: true,
      read () {},
      write (chunk: Buffer, _encoding, callback) {
        chunk.forEach(byte => ends[1 - side].push(Uint8Array.of(byte)))
        callback()
      }
    }))
    const [a, b] = await open(ends)
    const [received] = await Promise.all([buffer(b.readable), send(a, patterned(65_519))])

    expect(received.equals(patterned(65_519))).to.be.true()
  })

  it('holds a bounded amount for a reader that stalls, and then loses nothing', async () => {
    const ends = duplexPair()
    const [a, b] = await open(ends)
    const writer = a.writable.getWriter()
    let accepted = 0
    const writing = (async () => {
      for (; accepted < 100; accepted++) {
        await writer.write(new Uint8Array(60_000))
      }

      await writer.close()
    })()

    await tick()
    await tick()
    expect(accepted).to.be.within(1, 6)
    expect(ends[0].writableLength + ends[1].readableLength).to.be.below(4 * 65_537)

    let received = 0
    await Promise.all([writing, pipeline(b.readable, new Writable({ write (chunk, _encoding, callback) { received += chunk.length; setImmediate(callback) } }))])
    expect(received).to.equal(6_000_000)
  })

  it('becomes a Duplex that fails an idle pipeline, and aborts the channel when destroyed', async () => {
    const [a, b] = (await open(await tcpPair())).map(asDuplex)
    const failure = failureOf(pipeline(new PassThrough(), b))

    a.destroy()

    expect((await failure).name).to.equal('UnexpectedEndError')
  })

  for (const [cut, close] of [['without', false], ['after', true]] as const) {
    it(`becomes a Duplex that gives a slow reader all the data before a hang-up ${cut} the end frame`, async () => {
      const [a, b] = await open(await tcpPair())
      const writer = a.writable.getWriter()
      const duplex = asDuplex(b)

      await Promise.all([writer.write(bytes('one')), writer.write(bytes('two')), close && writer.close()])
      a.abort()

      const { data, error } = await readAll((async function * () {
        for await (const chunk of duplex) {
          yield chunk
          await tick()
        }
      })())

      expect([text(data), error?.name]).to.deep.equal(['onetwo', 'UnexpectedEndError'])
    })
  }

  it('becomes a Duplex that fails a reader who wants more than will come', async () => {
    for (const close of [false, true]) {
      const [a, b] = await open(await tcpPair())
      const writer = a.writable.getWriter()
      const duplex = asDuplex(b).on('readable', () => duplex.read(100))

      await Promise.all([writer.write(bytes('one')), close && writer.close()])
      a.abort()

      expect((await once(duplex, 'error'))[0].name).to.equal('UnexpectedEndError')
    }
  })

  it('becomes a Duplex that stops at abort() with data unread', async () => {
    const [a, b] = await open(duplexPair())
    const duplex = asDuplex(b)

    await Promise.all([a.writable.getWriter().write(bytes('one')), once(duplex, 'readable')])
    b.abort()

    expect((await once(duplex, 'error'))[0].name).to.equal('AbortError')
  })

  it('becomes a Duplex that reports a failure with writes queued', async () => {
    const [a, b] = await open(duplexPair())
    const duplex = asDuplex(a)

    duplex.cork()
    Array.from({ length: 20 }, () => duplex.write(new Uint8Array(60_000)))
    duplex.uncork()
    await tick()
    a.abort()
    b.abort()

    expect((await once(duplex, 'error'))[0].code).to.equal('ERR_NOISE_ABORTED')
  })
})
