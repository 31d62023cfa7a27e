/* eslint-disable no-loop-func -- the shared variables are set by hooks, before the functions run */
import { byteStream, streamPair } from '@libp2p/utils'
import { expect } from 'aegir/chai'
import { Uint8ArrayList } from 'uint8arraylist'
import { endTurn } from '../../../src/framing/end-of-turn.ts'
import { suiteFromName } from '../../../src/noise.ts'
import { failureOf, readAll, tick, until } from '../../fixtures/async.ts'
import { bytes, concat, flipBit, framed, patterned, text } from '../../fixtures/bytes.ts'
import { protocolName } from '../../fixtures/parties.ts'
import { ENCRYPTERS, attempt, connect, createPeer } from '../../fixtures/peers.ts'
import { listenersOn, pipe } from '../../fixtures/pipe.ts'
import { spyOn } from '../../fixtures/spy-suite.ts'
import type { Peer } from '../../fixtures/peers.ts'
import type { PipeEnd } from '../../fixtures/pipe.ts'
import type { MessageStream } from '@libp2p/interface'

for (const [name, factory] of ENCRYPTERS) {
  for (const writerRole of ['initiator', 'responder']) {
    describe(`${name}: the stream, written by the ${writerRole}`, () => {
      let peers: [Peer, Peer]
      let writer: MessageStream
      let reader: MessageStream
      let writerRaw: PipeEnd
      let readerRaw: PipeEnd

      before(async () => { peers = [await createPeer(factory()), await createPeer(factory())] })

      async function open (...ends: [Peer, Peer]): Promise<void> {
        const { raw, outbound, inbound } = await connect(...ends)
        const side = writerRole === 'initiator' ? 0 : 1

        writer = [outbound, inbound][side].connection
        reader = [inbound, outbound][side].connection
        writerRaw = raw[side]
        readerRaw = raw[1 - side]
        writerRaw.written.length = 0
      }

      beforeEach(async () => open(...peers))

      /** Sends in a turn of its own, and tells whether there is room for more. */
      function sendAlone (data: Uint8Array): boolean {
        writer.send(data)
        endTurn()

        return !writer.writableNeedsDrain
      }

      function framesOf (...words: string[]): Uint8Array[] {
        writerRaw.held = true

        return words.map(word => [writer.send(bytes(word)), writerRaw.take()][1] as Uint8Array)
      }

      it('cuts a write into frames of at most 65,504 bytes, each one buffer', async () => {
        const data = patterned(2 * 65_504 + 1)
        const list = new Uint8ArrayList(data.subarray(0, 12), new Uint8Array(0), data.subarray(12, 65_505), data.subarray(65_505))

        for (const write of [data, list]) {
          writerRaw.written.length = 0
          writer.send(write)

          expect((await readAll(reader, data.length)).data).to.equalBytes(data)
          expect(writerRaw.written.map(frame => frame.length)).to.deep.equal([65_522, 65_522, 19])
        }

        expect(list.subarray()).to.equalBytes(patterned(data.length))
      })

      it('gathers the writes of a turn into one frame, and counts them as unsent until then', async () => {
        const idle: number[] = []
        writer.addEventListener('idle', () => idle.push(writer.writeBufferLength))

        for (let i = 0; i < 32; i++) {
          expect(writer.send(patterned(200, 200 * i))).to.equal(true)
          expect(writer.writeBufferLength).to.equal(200 * (i + 1))
          await Promise.resolve()
        }

        expect((await readAll(reader, 6400)).data).to.equalBytes(patterned(6400))
        expect([writerRaw.written.map(frame => frame.length), idle]).to.deep.equal([[6418], [0]])
      })

      it('sends at once while each turn has one write, and gathers again when one has more', () => {
        const sentAtOnce = [1, 1, 1, 3, 3, 1, 1].map(writes => {
          writerRaw.written.length = 0
          Array.from({ length: writes }, () => writer.send(patterned(10)))

          return [writerRaw.written.length, endTurn(), writerRaw.written.length].join('')
        })

        expect(sentAtOnce).to.deep.equal(['01', '11', '11', '12', '01', '01', '11'])
      })

      it('is not idle while the end of a long write is gathered', async () => {
        const idle: number[] = []
        writer.addEventListener('idle', () => idle.push(writerRaw.written.length))
        writer.send(patterned(65_505))
        await tick()

        expect(idle).to.deep.equal([2])
      })

      it('asks a writer that never yields to wait within one frame of a full transport', () => {
        let accepted = 0
        writerRaw.full = true

        do {
          accepted += 100
        } while (writer.send(patterned(100)))

        expect(accepted).to.equal(65_600)
      })

      it('does not count a turn\'s writes against maxWriteBufferLength while the transport takes them', async () => {
        writer.maxWriteBufferLength = 100

        for (let i = 0; i < 32; i++) {
          writer.send(patterned(60, 60 * i))
        }

        expect(await readAll(reader, 1920)).to.deep.equal({ data: patterned(1920) })
      })

      for (const aborted of ['encrypted', 'raw']) {
        it(`sends what it has gathered before the ${aborted} stream is aborted`, async () => {
          writer.send(bytes('last words'))
          ;(aborted === 'raw' ? writerRaw : writer).abort(new Error('gone'))

          const { data, error } = await readAll(reader)

          expect([text(data), error.name]).to.deep.equal(['last words', 'StreamResetError'])
        })
      }

      it('reports a transport that throws at the end of the turn', async () => {
        writerRaw.tamper = () => { throw new Error('broken pipe') }
        writer.send(bytes('x'))

        expect((await readAll(writer)).error.message).to.contain('broken pipe')
      })

      it('changes no buffer of the transport\'s, and needs the caller\'s only during send', async () => {
        const data = patterned(1000)
        writerRaw.held = true
        writer.send(data)
        data.fill(0)

        const wire = writerRaw.take()
        const copy = new Uint8Array(wire)
        readerRaw.onData(wire)

        expect((await readAll(reader, 1000)).data).to.equalBytes(patterned(1000))
        expect(wire).to.equalBytes(copy)
      })

      it('reads input that comes a byte at a time', async () => {
        const reading = readAll(reader, 70_000)
        writerRaw.held = true
        writer.send(patterned(70_000))

        for (const byte of writerRaw.take()) {
          readerRaw.onData(Uint8Array.of(byte))
        }

        expect((await reading).data).to.equalBytes(patterned(70_000))
      })

      for (const closed of ['encrypted', 'raw']) {
        it(`delivers what was sent while the raw stream was full, when the ${closed} stream is closed`, async () => {
          const reading = readAll(reader)
          writerRaw.full = true

          writer.send(patterned(500))
          expect([sendAlone(patterned(500, 500)), writer.send(patterned(1000, 1000))]).to.deep.equal([false, false])
          expect(writer.writeBufferLength).to.equal(1000)

          const closing = (closed === 'raw' ? writerRaw : writer).close()
          expect(writer.writeBufferLength).to.equal(closed === 'raw' ? 1018 : 1000)
          expect(() => writer.send(bytes('late'))).to.throw().with.property('name', 'StreamStateError')
          await tick()
          writerRaw.drain()
          await closing

          expect(await reading).to.deep.equal({ data: patterned(2000) })
          expect([writer.status, reader.status]).to.deep.equal(['closed', 'closed'])
        })
      }

      it('reports failure if the peer closes while data is still queued, and keeps what it had received', async () => {
        reader.send(bytes('bye'))
        writerRaw.full = true
        sendAlone(bytes('one'))
        writer.send(bytes('two'))
        await reader.close()
        await tick()

        const { data, error } = await readAll(writer)
        expect(text(data)).to.equal('bye')
        expect(error.message).to.match(/closed with 21 bytes unsent/)
      })

      for (const [what, input, error] of [
        ['a frame that ends one byte short', ([frame]) => [frame.subarray(0, -1)], 'UnexpectedEndError'],
        ['half a length', ([frame]) => [frame.subarray(0, 1)], 'UnexpectedEndError'],
        ['a frame of length 0', frames => [framed(new Uint8Array(0)), ...frames], 'MalformedMessageError'],
        ['a frame shorter than a tag', frames => [framed(patterned(15)), ...frames], 'MalformedMessageError'],
        ['an altered frame', ([frame, next]) => [flipBit(frame, 3), frame, next], 'DecryptionError'],
        ['the same frame twice', (frames, first) => [first, ...frames], 'DecryptionError'],
        ['a skipped frame', frames => frames.reverse(), 'DecryptionError']
      ] as Array<[string, (frames: Uint8Array[], first: Uint8Array) => Uint8Array[], string]>) {
        for (const when of ['waiting', 'late']) {
          it(`gives a ${when} reader an error for ${what}, after what came before it`, async () => {
            const [first, ...rest] = framesOf('one', 'two', 'three')
            const reading = when === 'waiting' ? readAll(reader) : undefined
            const closes: unknown[] = []

            reader.addEventListener('close', event => closes.push(event.error?.name))
            await tick()
            readerRaw.onData(concat([first, ...input(rest, first)]))
            readerRaw.onTransportClosed()

            const result = await (reading ?? readAll(reader))
            expect(text(result.data)).to.equal('one')
            expect(result.error).to.have.property('name', error)
            expect(result.error.message).to.match(/^\/noise\S* connection failed: /)
            expect(closes).to.deep.equal([error])
            expect(listenersOn(readerRaw)).to.equal(listenersOn(pipe()[0]))
          })
        }
      }

      it('takes a frame with an empty plaintext, and wipes its keys on close, abort and failure', async () => {
        for (const end of ['close', 'abort', 'reset', 'garbage']) {
          const spy = spyOn(await suiteFromName(protocolName(name === 'noise' ? 'XX' : 'XXhfs')))
          await open(await createPeer(factory({ suite: spy.suite })), await createPeer(factory({ suite: spy.suite })))

          const key = spy.unwiped()[writerRole === 'initiator' ? 0 : 1]
          const seal = (nonce: bigint, word: string): Uint8Array => framed(spy.suite.cipher.encrypt(key, nonce, bytes(''), bytes(word), new Uint8Array(word.length + 16)))

          readerRaw.onData(concat([seal(0n, ''), seal(1n, 'next')]))
          expect(text((await readAll(reader, 4)).data)).to.equal('next')
          expect(spy.unwiped()).to.have.lengthOf(4)

          await { close: async () => writerRaw.close(), abort: () => writer.abort(new Error('x')), reset: () => writerRaw.abort(new Error('x')), garbage: () => writerRaw.send(framed(patterned(20))) }[end]?.()
          await tick()

          expect(spy.unwiped(), end).to.be.empty()
        }
      })

      it('waits for each drain', async () => {
        for (let round = 0; round < 3; round++) {
          writerRaw.full = true
          expect(sendAlone(bytes('x'))).to.equal(false)

          let drained = false
          const draining = writer.onDrain().then(() => { drained = true })
          await tick()
          expect([drained, writer.writableNeedsDrain]).to.deep.equal([false, true])

          writerRaw.drain()
          await draining
          expect(writer.writableNeedsDrain).to.equal(false)
        }

        writerRaw.full = true
        sendAlone(bytes('x'))
        expect(await failureOf(writer.onDrain({ signal: AbortSignal.timeout(1) }))).to.have.property('name', 'TimeoutError')

        const waiting = failureOf(writer.onDrain())
        reader.abort(new Error('gone'))
        expect(await waiting).to.have.property('name', 'StreamResetError')
        await failureOf(writer.onDrain())
      })

      it('holds back the drain until the raw stream\'s backlog is gone', async () => {
        let drains = 0
        writer.addEventListener('drain', () => drains++)
        writerRaw.full = true
        writer.send(patterned(3 * 65_504))

        writerRaw.drain()
        writerRaw.full = true
        await tick()
        expect([drains, writer.writeBufferLength]).to.deep.equal([0, 65_522])

        writerRaw.drain()
        await tick()
        expect([drains, writer.writeBufferLength]).to.deep.equal([1, 0])
      })

      it('aborts past maxWriteBufferLength, and tells of an empty queue', async () => {
        let idle = 0
        writer.addEventListener('idle', () => idle++)
        writer.maxWriteBufferLength = 100
        writerRaw.full = true
        writer.send(patterned(200))
        expect([writer.status, idle]).to.deep.equal(['open', 1])

        writer.send(patterned(200))
        expect((await readAll(writer)).error).to.have.property('name', 'StreamBufferError')
      })

      it('pauses the transport with its reader, from inside a listener too, and loses nothing at the close', async () => {
        const words: string[] = []
        reader.addEventListener('message', event => { words.push(text(event.data.subarray())); reader.pause() })

        const frames = framesOf('a', 'b', 'c', 'd')
        readerRaw.onData(concat(frames.slice(0, 2)))
        readerRaw.onData(frames[2])
        expect([words.join(), readerRaw.transportPaused]).to.deep.equal(['a', true])

        reader.resume()
        expect([words.join(), readerRaw.transportPaused]).to.deep.equal(['a,b', true])

        reader.resume()
        expect([words.join(), readerRaw.transportPaused]).to.deep.equal(['a,b,c', true])

        readerRaw.onData(frames[3])
        readerRaw.onTransportClosed()
        reader.resume()
        expect([words.join(), reader.status, reader.readableEnded]).to.deep.equal(['a,b,c,d', 'closed', true])
      })

      for (const [size, count, held] of [[65_504, 100, 33 * 65_504], [1, 6000, 4096]]) {
        it(`pauses the transport when ${count} frames of ${size} bytes have no reader`, async () => {
          for (let i = 0; i < count; i++) {
            sendAlone(patterned(size, i * size))
          }

          await tick()
          expect([reader.readBufferLength, readerRaw.transportPaused]).to.deep.equal([held, true])
          expect((await readAll(reader, size * count)).data).to.equalBytes(patterned(size * count))
        })
      }

      it('pauses the transport while a loop over it is slow, and leaves the rest to the next reader', async () => {
        const iterator = reader[Symbol.asyncIterator]()
        const first = iterator.next()

        for (let i = 0; i < 100; i++) {
          writer.send(patterned(65_504, i * 65_504))
        }

        const { value } = await first
        await tick()
        expect([reader.readBufferLength, readerRaw.transportPaused]).to.deep.equal([33 * 65_504, true])

        await iterator.return?.()
        expect(concat([value, (await readAll(reader, 99 * 65_504)).data])).to.equalBytes(patterned(100 * 65_504))
      })

      it('hands out what is pushed back first, even after the close', async () => {
        writer.send(bytes('b'))
        await writer.close()
        await tick()
        reader.unshift(bytes('a'))
        reader.push(bytes('c'))

        expect(await readAll(reader)).to.deep.equal({ data: bytes('abc') })
      })

      it('waits for more when a listener puts back half a message', async () => {
        const [first, second] = framesOf('ab', 'cd')
        const seen: string[] = []

        reader.addEventListener('message', ({ data }) => {
          if (seen.push(text(data.subarray())) < 1000 && data.byteLength < 4) {
            reader.unshift(data)
          }
        })

        readerRaw.onData(first)
        await tick()
        readerRaw.onData(second)

        expect(seen.at(-1)).to.equal('abcd')
        expect(seen.length).to.be.below(1000)
      })

      it('hands out a great many frames from before the close as one chunk', async () => {
        reader.pause()
        readerRaw.onData(concat(framesOf(...'x'.repeat(5000))))
        readerRaw.onTransportClosed()
        reader.resume()

        expect((await reader[Symbol.asyncIterator]().next()).value).to.be.instanceOf(Uint8Array).with.lengthOf(5000)
      })

      it('refuses to send what isn\'t bytes, and carries on', async () => {
        for (const data of ['hi', new Uint16Array(2), new ArrayBuffer(2), undefined]) {
          expect(() => writer.send(data as any)).to.throw().with.property('name', 'InvalidUsageError')
        }

        writer.send(bytes('ok'))
        expect(text((await readAll(reader, 2)).data)).to.equal('ok')
      })

      it('delivers nothing after an abort from inside a listener, and resets the peer', async () => {
        for (const target of [() => reader, () => readerRaw]) {
          await open(...peers)
          let messages = 0

          reader.addEventListener('message', () => { messages++; target().abort(new Error('enough')) })
          readerRaw.onData(concat(framesOf('a', 'b')))

          expect([messages, reader.status, readerRaw.status]).to.deep.equal([1, 'aborted', 'aborted'])
          expect((await readAll(writer)).error).to.have.property('name', 'StreamResetError')
        }
      })
    })
  }

  describe(`${name}: the stream`, () => {
    for (const how of ['iterator', 'listener', 'byteStream', 'late byteStream']) {
      it(`gives "hello" that came with message 3 and the close to a ${how}`, async () => {
        const raw = pipe()
        raw[0].tamper = (chunk, index) => { raw[0].held = index > 0; return chunk }

        const { outbound, inbound } = attempt(await createPeer(factory()), await createPeer(factory()), { raw })
        ;(await outbound).connection.send(bytes('hello'))
        raw[1].onData(raw[0].take())
        raw[1].onTransportClosed()

        const { connection } = await inbound
        const events: string[] = []

        if (how === 'iterator') {
          expect(await readAll(connection)).to.deep.equal({ data: bytes('hello') })
        } else if (how === 'listener') {
          connection.addEventListener('message', event => events.push(text(event.data.subarray())))
          connection.addEventListener('close', event => events.push(`close ${event.error}`))
          await until(() => events.length === 2)
          expect(events).to.deep.equal(['hello', 'close undefined'])
        } else {
          await (how === 'byteStream' ? undefined : until(() => connection.status === 'closed'))
          expect(text((await byteStream(connection).read({ bytes: 5 })).subarray())).to.equal('hello')
        }
      })
    }

    it('passes a half-close on a muxed stream, and can still answer', async () => {
      const { outbound, inbound } = await connect(await createPeer(factory()), await createPeer(factory()), { raw: await streamPair() as any })

      outbound.connection.send(bytes('question'))
      await outbound.connection.close()
      expect(await readAll(inbound.connection)).to.deep.equal({ data: bytes('question') })

      inbound.connection.send(bytes('answer'))
      await inbound.connection.close()
      expect(await readAll(outbound.connection)).to.deep.equal({ data: bytes('answer') })
      await until(() => outbound.connection.status === 'closed' && inbound.connection.status === 'closed')
    })
  })
}
