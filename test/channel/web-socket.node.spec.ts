import { once } from 'node:events'
import { Duplex } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { setTimeout } from 'node:timers/promises'
import { expect } from 'aegir/chai'
import { WebSocket as WsSocket, WebSocketServer, createWebSocketStream } from 'ws'
import { MalformedMessageError, UnexpectedEndError, accept, connect, duplexOptions } from '../../src/channel/index.ts'
import { createSuite, parsePattern } from '../../src/noise.ts'
import { failureOf, until } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { dialByHand } from './by-hand.ts'
import { failuresOf, open, protocolsFor, receive, send, start, suiteOf, writeApart } from './link.ts'
import type { PeerByHand } from './by-hand.ts'
import type { Channel } from '../../src/channel/index.ts'
import type { AddressInfo } from 'node:net'

const MIB = 2 ** 20
const OPEN = 1
const CLOSED = 3
const PIECE = patterned(60_000)

/** Writes `count` pieces one at a time and closes, and tells how far it has got. */
function pour (channel: Channel, count: number): { written: number, done: Promise<void> } {
  const writer = channel.writable.getWriter()
  const progress = { written: 0, done: Promise.resolve() }

  progress.done = (async () => {
    for (; progress.written < count; progress.written++) {
      await writer.write(PIECE)
    }

    await writer.close()
  })()
  progress.done.catch(() => {})

  return progress
}

async function stalled (progress: { written: number }): Promise<void> {
  for (let seen = -1; seen !== progress.written; await setTimeout(200)) {
    seen = progress.written
  }
}

for (const [name, Client] of [['Node\'s WebSocket', WebSocket], ['a ws client', WsSocket]] as const) {
  describe(`a channel between ${name} and a ws server`, () => {
    let server: WebSocketServer
    let url: string

    beforeEach(async () => {
      server = new WebSocketServer({ host: '127.0.0.1', port: 0, maxPayload: 2 ** 16 })
      await once(server, 'listening')
      url = `ws://127.0.0.1:${(server.address() as AddressInfo).port}`
    })

    afterEach(() => {
      server.clients.forEach(socket => { socket.terminate() })
      server.close()
    })

    async function sockets (): Promise<[any, WsSocket]> {
      const client = new Client(url)
      const [[accepted]] = await Promise.all([once(server, 'connection'), once(client, 'open')])

      return [client, accepted]
    }

    Object.values({ connect, accept }).forEach(clientRole => {
      const serverRole = clientRole === connect ? accept : connect

      it(`carries data both ways and closes, when the client calls ${clientRole.name} while still connecting`, async () => {
        const protocols = await protocolsFor('XXhfs')
        const [ours, theirs] = clientRole === connect ? protocols : protocols.reverse()
        const socket = new Client(url)
        const channels = await Promise.all([
          clientRole(socket, { protocols: [ours] }),
          new Promise<Channel>(resolve => server.once('connection', accepted => { resolve(serverRole(accepted, { protocols: [theirs] })) }))
        ])
        const data = [patterned(2 * MIB), patterned(10, 1)]
        const received = Promise.all(channels.map(receive))

        await Promise.all(channels.map(async (channel, side) => send(channel, data[side])))
        expect((await received).map((got, side) => got.error ?? Buffer.compare(got.data, data[1 - side]))).to.deep.equal([0, 0])

        await Promise.all(channels.map(async ({ closed }) => closed))
        expect(socket.readyState).to.equal(CLOSED)
      })
    })

    it('loses no message when the server pauses its socket and accepts later', async () => {
      const [client, accepted] = await sockets()
      const [ours, theirs] = await protocolsFor('NN')

      accepted.pause()
      const connecting = connect(client, { protocols: [ours] })
      await setTimeout(50)

      expect((await accept(accepted, { protocols: [theirs] })).handshakeHash).to.equalBytes((await connecting).handshakeHash)
    })

    it('takes no notice of how bytes are cut into messages', async () => {
      const [client, accepted] = await sockets()
      const sendWhole = accepted.send.bind(accepted)

      accepted.send = (data: any) => { [0, 1, 1, 5].forEach((from, i, cuts) => { sendWhole(data.subarray(from, cuts[i + 1])) }) }
      const channels = await open([client, accepted])
      await send(channels[1], PIECE)

      expect(await receive(channels[0])).to.deep.equal({ data: PIECE })
    })

    it('closes its socket only once that has sent everything', async () => {
      const ends = await sockets()
      const channels = await open(ends)
      let unsent = 1

      // Loopback takes a short message at once, so the slow network is played here.
      ends.forEach(socket => Object.defineProperty(socket, 'bufferedAmount', { get: () => unsent }))

      await Promise.all(channels.flatMap(channel => [send(channel, PIECE), receive(channel)]))
      await setTimeout(20)
      const states = ends.map(({ readyState }) => readyState)

      unsent = 0
      await Promise.all(channels.map(async ({ closed }) => closed))

      expect(states).to.deep.equal([OPEN, OPEN])
    })

    it('delivers a refusal before it hangs up', async () => {
      const errors = await failuresOf(start(await sockets(), [(await protocolsFor('NN'))[0], (await protocolsFor('XX'))[1]]))

      expect(errors.map(({ name }) => name)).to.deep.equal(['NegotiationError', 'NegotiationError'])
    })

    for (const side of [0, 1]) {
      const end = side === 0 ? 'client' : 'server'

      it(`refuses a text message to the ${end}, after the data before it`, async () => {
        const ends = await sockets()
        const channels = await open(ends)

        await writeApart(channels[1 - side], PIECE)
        ends[1 - side].send('hello')
        const { data, error } = await receive(channels[side])

        expect(data).to.equalBytes(PIECE)
        expect(error).to.be.instanceOf(MalformedMessageError).and.have.property('message').that.matches(/sent a text message/)
        expect(await failureOf(channels[1 - side].closed)).to.be.instanceOf(UnexpectedEndError)
      })

      it(`tells the ${end} of the peer's abort`, async () => {
        const ends = await sockets()
        const channels = await open(ends)

        channels[1 - side].abort()

        expect((await receive(channels[side])).error).to.be.instanceOf(UnexpectedEndError)
        await until(() => ends.every(({ readyState }) => readyState === CLOSED))
      })
    }

    it('refuses a peer that starts with text', async () => {
      server.once('connection', socket => { socket.send('welcome') })

      expect(await failureOf(connect(new Client(url), { protocols: [(await protocolsFor('NN'))[0]] })))
        .to.be.instanceOf(MalformedMessageError).and.have.property('message').that.matches(/negotiation: .*sent a text message/)
    })

    it('takes no close for the end of the data, and gives what came before it', async () => {
      for (const [code, reason] of [[1000, /before the peer's end frame/], [1011, /closed with code 1011/], [undefined, /1006|broke/]] as const) {
        const ends = await sockets()
        const channels = await open(ends)

        await writeApart(channels[1], PIECE.subarray(0, 100))
        code == null ? ends[1].terminate() : ends[1].close(code)
        await until(() => ends[0].readyState === CLOSED)
        const { data, error } = await receive(channels[0])

        expect(data).to.equalBytes(PIECE.subarray(0, 100))
        expect(error).to.be.instanceOf(UnexpectedEndError).and.have.property('message').that.matches(reason)
      }
    })

    it('fails on a socket that has closed, or that the server turns away', async () => {
      const [client] = await sockets()
      const [ours, theirs] = await protocolsFor('NN')

      client.close()
      await once(client, 'close')
      server.shouldHandle = () => false

      for (const err of await failuresOf([
        connect(client, { protocols: [ours] }),
        accept(client, { protocols: [theirs] }),
        connect(new Client(url), { protocols: [ours] })
      ])) {
        expect(err).to.be.instanceOf(UnexpectedEndError)
      }
    })

    it('closes a socket that is still connecting when the signal fires', async () => {
      const protocols = [(await protocolsFor('NN'))[0]]
      const socket = new Client(url)

      expect(await failureOf(connect(socket, { protocols, signal: AbortSignal.abort() }))).to.have.property('name', 'AbortError')
      expect(socket.readyState).to.be.above(1)
    })

    it('fails if binaryType is changed under it', async () => {
      const ends = await sockets()
      const channels = await open(ends)

      ends[0].binaryType = 'blob'
      await send(channels[1], PIECE)

      expect((await receive(channels[0])).error).to.have.property('message').that.matches(/binaryType was changed/)
    })

    it('holds the client\'s writes back while the server doesn\'t read, and loses nothing', async () => {
      const ends = await sockets()
      const channels = await open(ends)
      const progress = pour(channels[0], 700)

      await stalled(progress)
      expect(progress.written).to.be.below(700)
      expect(ends[0].bufferedAmount).to.be.at.most(256 * 1024 + 2 ** 16)
      expect(ends[1].isPaused).to.equal(true)

      const { data, error } = await receive(channels[1])

      expect([error, data.length]).to.deep.equal([undefined, 700 * PIECE.length])
      await progress.done
    })

    it('sends no message over 64 KiB, in the handshake or through a stream that wraps the socket', async () => {
      const { kem, ...parts }: any = await suiteOf('pqNN')
      const real = kem.publicKeyLength
      const publicKeyLength = 65_535
      const suite = createSuite({
        ...parts,
        pattern: parsePattern('pqNN', '-> e\n<- ekem'),
        kem: {
          name: 'Padded',
          publicKeyLength,
          ciphertextLength: kem.ciphertextLength,
          encapsulate: (key: Uint8Array) => kem.encapsulate(key.slice(0, real)),
          async generateKeyPair () {
            const pair = await kem.generateKeyPair()
            const publicKey = new Uint8Array(publicKeyLength)

            publicKey.set(pair.publicKey)

            return { publicKey, decapsulate: (ciphertext: Uint8Array) => pair.decapsulate(ciphertext), destroy: () => pair.destroy() }
          }
        }
      })
      const [client, accepted] = await sockets()
      const lengths: number[] = []

      client.addEventListener('message', ({ data }: any) => lengths.push(data.byteLength))
      const channels = await open([client, createWebSocketStream(accepted)], suite)
      const [received] = await Promise.all([Promise.all(channels.map(receive)), ...channels.map(async channel => send(channel, new Uint8Array(MIB)))])

      expect(received.map(({ data, error }) => error ?? data.length)).to.deep.equal([MIB, MIB])
      expect(Math.max(...lengths)).to.equal(65_522)
    })

    it('echoes several windows between Node streams', async () => {
      const [client, echo] = (await open(await sockets())).map(channel => new Duplex(duplexOptions(channel)))

      echo.pipe(echo)
      client.end(new Uint8Array(30 * MIB))

      expect(await buffer(client)).to.have.lengthOf(30 * MIB)
    })

    it('lets the writer close cleanly while the reader has yet to read', async () => {
      const channels = await open(await sockets())

      await send(channels[0])
      await Promise.all([receive(channels[1]), send(channels[1], new Uint8Array(3 * MIB)), channels[1].closed])
      const { data, error } = await receive(channels[0])

      expect([error, data.length]).to.deep.equal([undefined, 3 * MIB])
      await channels[0].closed
    })

    if (Client === WebSocket) {
      /** The client accepts, and the server is played by hand. With no option it is a peer without flow control. */
      async function byHand (...options: string[]): Promise<PeerByHand & { ends: [WebSocket, WsSocket] }> {
        const ends = await sockets()
        const frames: Uint8Array[] = []

        ends[1].on('message', (data: Buffer) => frames.push(data))

        return { ends, ...await dialByHand(ends[0], frames, frame => { ends[1].send(frame) }, ...options) }
      }

      for (const side of [0, 1]) {
        it(`holds the server back for a reader that stops, as the ${side === 0 ? 'initiator' : 'responder'}, and loses nothing`, async () => {
          const ends = await sockets()
          const channels = await open(side === 0 ? ends : ends.reverse())
          const progress = pour(channels[1 - side], 700)

          await stalled(progress)
          expect(progress.written).to.equal(Math.floor(12 * MIB / PIECE.length))

          const { data, error } = await receive(channels[side])

          expect([error, data.length]).to.deep.equal([undefined, 700 * PIECE.length])
          await progress.done
        })
      }

      it('lets a program write 15 MiB to an echo before it reads', async () => {
        const channels = await open(await sockets())
        const echoing = channels[1].readable.pipeTo(channels[1].writable)

        await send(channels[0], new Uint8Array(15 * MIB))

        expect((await receive(channels[0])).data).to.have.lengthOf(15 * MIB)
        await echoing
      })

      it('keeps any number of tiny frames that fit the window', async () => {
        const { ends, ...peer } = await byHand('window=4')

        Array.from({ length: 70_000 }, () => peer.send(Uint8Array.of(1)))
        peer.send(new Uint8Array(0))
        ends[1].close()
        await once(ends[0], 'close')
        const { data, error } = await receive(peer.channel)

        expect([error, data.length]).to.deep.equal([undefined, 70_000])
      })

      it('refuses a server that overruns the window', async () => {
        const peer = await byHand('window=4')

        Array.from({ length: 220 }, () => peer.send(PIECE))

        expect(String(await failureOf(peer.channel.closed))).to.match(/^MalformedMessageError: .*window of 12 MiB/)
      })

      it('carries more than the limit to a reader that keeps up', async () => {
        const channels = await open(await sockets())

        pour(channels[1], 400)
        const { data, error } = await receive(channels[0])

        expect([error, data.length]).to.deep.equal([undefined, 400 * PIECE.length])
      })

      it('joins the backlog of a peer without flow control, so that a reader that awaits something for each chunk keeps up', async () => {
        const peer = await byHand()
        const reader = peer.channel.readable.getReader()
        let received = 0

        // In each round 50 frames come in, and the reader takes one chunk.
        for (let round = 0; round < 12; round++) {
          Array.from({ length: 50 }, () => peer.send(new Uint8Array(65_519)))
          await setTimeout(50)
          received += (await reader.read()).value?.length ?? 0
        }

        peer.send(new Uint8Array(0))
        reader.releaseLock()
        const { data, error } = await receive(peer.channel)

        expect([error, received + data.length]).to.deep.equal([undefined, 600 * 65_519])
      })

      it('waits for no further frame when the backlog is only empty messages', async () => {
        const { ends, ...peer } = await byHand()
        const reader = peer.channel.readable.getReader()
        let messages = 0

        ends[0].addEventListener('message', () => { messages++ })
        peer.send(Uint8Array.of(1))
        peer.send(Uint8Array.of(2))
        Array.from({ length: 5000 }, () => ends[1].send(new Uint8Array(0)))
        await until(() => messages === 5002)
        await reader.read()

        expect(await Promise.race([reader.read(), setTimeout(5000, 'nothing', { ref: false })])).to.deep.equal({ done: false, value: Uint8Array.of(2) })
      })

      for (const options of [[], ['window=4']]) {
        it(`gives what came before a bad frame in a backlog, ${options.length === 0 ? 'without' : 'with'} flow control`, async () => {
          const { ends, ...peer } = await byHand(...options)

          Array.from({ length: 40 }, () => peer.send(PIECE))
          ends[1].send(new Uint8Array(3 * MIB).fill(1))
          ends[1].close()
          await once(ends[0], 'close')
          const { data, error } = await receive(peer.channel)

          expect([data.length, error?.name]).to.deep.equal([40 * PIECE.length, 'DecryptionError'])
        })
      }

      for (const [length, count] of [[60_000, 400], [1, 70_000]]) {
        it(`gives a reader that falls 16 MiB behind a peer without flow control what it holds and then an error, with writes of ${length}`, async () => {
          const { ends, ...peer } = await byHand()

          Array.from({ length: count }, () => peer.send(PIECE.subarray(0, length)))
          await once(ends[0], 'close')
          const { data, error } = await receive(peer.channel)

          expect(data.length / length).to.be.closeTo(16 * MIB / (length + 18 + 256), 3)
          expect(error).to.be.instanceOf(UnexpectedEndError).and.have.property('message').that.matches(/limit of 16 MiB/)
        })
      }
    }
  })
}
