import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { NoiseError } from '../../src/channel/index.ts'
import { concat, patterned } from '../fixtures/bytes.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import { Link, open, protocolsFor, receive, same, send, start, suiteOf, writeApart } from './link.ts'
import type { WebDuplex } from '../../src/channel/index.ts'

const pick = <T>(...kinds: T[]): fc.Arbitrary<T> => fc.constantFrom(...kinds)

const events = fc.array(fc.record({
  side: pick(0, 1),
  size: fc.nat(300),
  kind: fc.oneof(
    { weight: 24, arbitrary: pick('write', 'write', 'read', 'wait', 'fill', 'drain') },
    { weight: 2, arbitrary: pick('close') },
    { weight: 1, arbitrary: pick('abort', 'abort writer', 'cut', 'reset') }
  )
}), { maxLength: 30, size: 'max' })

/** The properties of a channel, over whatever `wrap` makes of a connection. */
export function describeProperties (title: string, wrap: (end: WebDuplex) => unknown): void {
  describe(`channel properties over ${title}`, () => {
    it('delivers the same data however the bytes are chunked', async () => {
      const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 })

      await fc.assert(fc.asyncProperty(pick('NN', 'XX', 'IK', 'pqNN'), sizes, fc.array(fc.uint8Array({ maxLength: 200 })), async (pattern, sizes, writes) => {
        const link = new Link()

        for (const lane of [link.up, link.down]) {
          let held: Uint8Array = new Uint8Array(0)
          let turn = 0

          // Frames of one tick are joined, so a chunk can span several.
          const flush = (): void => {
            while (held.length > 0) {
              const size = sizes[turn++ % sizes.length]
              lane.deliver(held.slice(0, size), new Uint8Array(0))
              held = held.subarray(size)
            }
          }

          lane.tamper = frame => {
            held = concat([held, frame])
            frame.length === 18 ? flush() : setTimeout(flush)

            return []
          }
        }

        const channels = await open(link.ends.map(wrap), pattern)

        await Promise.all(channels.map(async channel => {
          const [received] = await Promise.all([receive(channel), send(channel, ...writes), channel.closed])

          expect(received.error).to.be.undefined()
          expect(same(received.data, concat(writes))).to.be.true()
        }))
      }), { seed: 2, numRuns: 40 })
    })

    it('gives a prefix of the data and an error, wherever the connection is cut', async () => {
      const protocols = await protocolsFor('XX')
      const data = [patterned(20), patterned(20, 20)]

      // The initiator sends 252 bytes in all.
      for (let cut = 0; cut <= 252; cut++) {
        const link = new Link()
        let left = cut

        link.up.tamper = frame => {
          const piece = frame.subarray(0, Math.max(left, 0))
          left -= frame.length

          return left > 0 ? [piece] : [piece, null]
        }

        const [connecting, accepting] = start(link.ends.map(wrap), protocols)
        const [received] = await Promise.all([
          accepting.then(receive, error => ({ data: new Uint8Array(0), error })),
          connecting.then(async channel => writeApart(channel, ...data).then(async () => send(channel))).catch(() => {})
        ])

        expect(same(received.data, patterned(20 * [196, 234].filter(frameEnd => cut >= frameEnd).length)), `data at ${cut}`).to.be.true()
        expect(received.error?.name, `error at ${cut}`).to.equal(cut < 252 ? 'UnexpectedEndError' : undefined)
      }
    })

    it('delivers everything once and in order, or reports failure, in any order of events', async () => {
      const suite = await suiteOf('NN')

      await fc.assert(fc.asyncProperty(events, async events => {
        const link = new Link()
        const lanes = [link.up, link.down]
        const spy = spyOn(suite)
        const channels = await open(link.ends.map(wrap), spy.suite)
        const sides = channels.map(channel => ({
          channel,
          reader: channel.readable.getReader(),
          writer: channel.writable.getWriter(),
          written: 0,
          closing: false,
          reads: [] as Array<Promise<any>>
        }))
        const calls: Array<Promise<unknown>> = []
        const settle = async (call: Promise<unknown>): Promise<any> => call.catch(error => ({ error }))
        const faulty = events.some(({ kind }) => ['abort', 'abort writer', 'cut', 'reset'].includes(kind))

        for (const { side, kind, size } of [...events, ...[0, 1].flatMap(side => ['drain', 'close'].map(kind => ({ side, kind, size: 0 })))]) {
          const own = sides[side]

          await {
            write () {
              if (!own.closing) {
                calls.push(settle(own.writer.write(patterned(size, own.written))))
                own.written += size
              }
            },
            close () {
              if (!own.closing) {
                calls.push(settle(own.writer.close()))
                own.closing = true
              }
            },
            read () { own.reads.push(settle(own.reader.read())) },
            async wait () {
              await (size < 60 ? new Promise(resolve => setTimeout(resolve)) : Array.from({ length: size % 40 }).reduce((chain: Promise<void>) => chain.then(), Promise.resolve()))
            },
            fill () { lanes[side].capacity = 0 },
            drain () {
              lanes[side].capacity = Infinity
              lanes[side].deliver()
            },
            abort () { own.channel.abort() },
            'abort writer' () { calls.push(settle(own.writer.abort())) },
            cut () { lanes[side].deliver(null) },
            reset () { lanes[side].deliver(new Error('reset')) }
          }[kind]?.()
        }

        await Promise.all(sides.map(async ({ channel, reader, reads }, side) => {
          const results = await Promise.all(reads)

          do {
            results.push(await settle(reader.read()))
          } while (results.at(-1).value != null)

          const data = concat(results.flatMap(({ value }) => value == null ? [] : [value]))
          const { error } = results.at(-1)

          expect(same(data, patterned(error == null ? sides[1 - side].written : data.length))).to.be.true()

          for (const failure of [error, (await settle(channel.closed))?.error]) {
            expect(failure == null || (faulty && failure instanceof NoiseError), String(failure)).to.be.true()
          }
        }))

        expect((await Promise.all(calls)).some(result => result != null) && !faulty).to.be.false()
        expect(spy.unwiped()).to.be.empty()
      }), { seed: 3, numRuns: 200 })
    })
  })
}
