/* eslint-disable no-loop-func -- the tests read what a hook has set up */
import { expect } from 'aegir/chai'
import { failureOf, tick } from '../fixtures/async.ts'
import { bytes, concat, flipBit, framed, patterned, text } from '../fixtures/bytes.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import { Link, failuresOf, open, receive, same, send, suiteOf, writeApart } from './link.ts'
import type { Channel } from '../../src/channel/index.ts'
import type { Spy } from '../fixtures/spy-suite.ts'

const FULL = 65_504

describe('open channel', () => {
  let link: Link, spy: Spy, a: Channel, b: Channel

  beforeEach(async () => {
    link = new Link()
    spy = spyOn(await suiteOf('NN'))
    ;[a, b] = await open(link.ends, spy.suite)
    link.up.frames.length = 0
  })

  it("gathers and cuts writes into frames, skips empty ones and leaves the caller's memory alone", async () => {
    const chunks = [0, 1, FULL, 0, FULL + 1].map(length => patterned(length))
    await send(a, ...chunks)
    const sent = concat(link.up.frames)
    const { data, error } = await receive(b)

    expect(error).to.be.undefined()
    expect(link.up.frames.map(frame => frame.length - 18)).to.deep.equal([FULL, FULL, 2, 0])
    expect(same(data, concat(chunks))).to.be.true()
    expect(same(chunks[4], patterned(FULL + 1))).to.be.true()
    expect(same(concat(link.up.frames), sent)).to.be.true()
  })

  // A byte stream detaches a chunk's whole buffer, and postMessage copies it.
  it('delivers chunks that share their memory with nothing', async () => {
    await writeApart(a, patterned(5), patterned(FULL))
    const reader = b.readable.getReader()

    for (const length of [5, FULL]) {
      expect((await reader.read()).value?.buffer.byteLength).to.equal(length)
    }
  })

  it('half-closes, and wipes the keys only when both directions have ended', async () => {
    await send(a, bytes('request'))
    expect(await receive(b)).to.deep.equal({ data: bytes('request') })
    expect(spy.unwiped()).to.not.be.empty()

    await send(b, bytes('reply'))
    expect(await receive(a)).to.deep.equal({ data: bytes('reply') })
    await Promise.all([a.closed, b.closed])

    expect(spy.unwiped()).to.be.empty()
    expect(link.ends.flatMap(end => [end.readable.locked, end.writable.locked])).to.not.contain(true)

    a.abort()
    await a.closed
  })

  it('delivers two writes and a close that were made while the stream was full', async () => {
    link.up.capacity = 0
    const sending = send(a, patterned(1000), patterned(1000, 1))
    await tick()

    expect(await receive(b)).to.deep.equal({ data: concat([patterned(1000), patterned(1000, 1)]) })
    await sending
  })

  // The frames hold "one", "two" and the end.
  for (const [fault, replace, delivered, name, reason] of [
    ['a cut between frames', ([one]) => [one, null], 'one', 'UnexpectedEndError', "before the peer's end frame"],
    ['a cut before the end frame', ([one, two]) => [one, two, null], 'onetwo', 'UnexpectedEndError', "before the peer's end frame"],
    ['a cut one byte short', ([one, two]) => [one, two.subarray(0, -1), null], 'one', 'UnexpectedEndError', 'inside a frame'],
    ['a cut inside a prefix', ([one, two]) => [one, two.subarray(0, 1), null], 'one', 'UnexpectedEndError', 'inside a frame'],
    ['a reset', ([one]) => [one, new Error('reset')], 'one', 'UnexpectedEndError', 'failed (reset)'],
    ['an empty frame', ([one, two]) => [one, Uint8Array.of(0, 0), two], 'one', 'MalformedMessageError', 'frame of 0 bytes'],
    ['a frame too short for a tag', ([one]) => [one, Uint8Array.of(0, 15)], 'one', 'MalformedMessageError', 'frame of 15 bytes'],
    ['a replay', ([one, two]) => [concat([one, one, two])], 'one', 'DecryptionError', 'decryption failed'],
    ['a swap', ([one, two]) => [two, one], '', 'DecryptionError', 'decryption failed'],
    ['an early end frame', ([one, , end]) => [one, end], 'one', 'DecryptionError', 'decryption failed'],
    ['a forged end frame', ([one]) => [one, framed(new Uint8Array(16))], 'one', 'DecryptionError', 'decryption failed'],
    ['a flipped bit', ([one, two, end]) => [one, flipBit(two, 3), end], 'one', 'DecryptionError', 'decryption failed']
  ] as Array<[string, (frames: Uint8Array[]) => any[], string, string, string]>) {
    it(`fails at ${fault}, after the data before it`, async () => {
      link.up.tamper = () => []
      await writeApart(a, bytes('one'), bytes('two'))
      await send(a)
      link.up.deliver(...replace(link.up.frames))
      await tick()

      const { data, error } = await receive(b)

      expect(text(data)).to.equal(delivered)
      expect(error.name).to.equal(name)
      expect(error.message).to.contain(`${b.protocol} responder: `).and.contain(reason)
      expect(await failureOf(b.closed)).to.equal(error)
      expect(await failureOf(b.writable.getWriter().write(bytes('more')))).to.equal(error)
      expect((await failureOf(a.closed)).name).to.equal('UnexpectedEndError')
      expect(spy.unwiped()).to.be.empty()
    })
  }

  for (const [fault, item, reason] of [['more bytes', Uint8Array.of(0), 'sent more after its end frame'], ['a hang-up', null, 'before this end had finished writing']] as const) {
    it(`keeps the data but fails the writer at ${fault} after the end frame`, async () => {
      await send(a, bytes('all'))
      link.up.deliver(item)

      expect(await receive(b)).to.deep.equal({ data: bytes('all') })
      expect((await failureOf(b.writable.getWriter().closed)).message).to.contain(reason)
    })
  }

  for (const direction of ['up', 'down'] as const) {
    it(`holds a writer back each time that its reader stops, going ${direction}`, async () => {
      const [from, to] = direction === 'up' ? [a, b] : [b, a]
      const lane = link[direction]
      const reader = to.readable.getReader()
      lane.capacity = lane.frames.length = 0

      const writing = failureOf(from.writable.getWriter().write(new Uint8Array(20 * FULL)))

      // One frame is read ahead, and one waits in the lane.
      for (let read = 0; read < 3; read++) {
        await tick()
        expect(lane.frames).to.have.length(read + 2)
        await reader.read()
      }

      from.abort()
      expect((await writing).name).to.equal('AbortError')
    })
  }

  for (const [way, stop] of Object.entries<(reason: Error, writer: WritableStreamDefaultWriter) => unknown>({
    'abort()': reason => a.abort(reason),
    'writable.abort()': async (reason, writer) => writer.abort(reason),
    'readable.cancel()': async reason => a.readable.cancel(reason)
  })) {
    it(`stops at ${way} even with a write stalled`, async () => {
      const reason = new Error('enough')
      const writer = a.writable.getWriter()
      link.up.capacity = 0
      const failures = failuresOf([writer.write(new Uint8Array(5 * FULL)), a.closed])
      await tick()

      await stop(reason, writer)

      for (const err of await failures) {
        expect(err).to.include({ name: 'AbortError', cause: reason })
      }

      expect((await receive(b)).error.name).to.equal('UnexpectedEndError')
      expect(spy.unwiped()).to.be.empty()
    })
  }

  it('sends writes that were each awaited in one frame, with no close to push them', async () => {
    const writer = a.writable.getWriter()

    for (let i = 0; i < 8; i++) {
      await writer.write(patterned(200, 200 * i))
    }

    expect((await b.readable.getReader().read()).value).to.equalBytes(patterned(1600))
    expect(link.up.frames).to.have.lengthOf(1)
  })

  it('holds back short writes while a frame is unsent', async () => {
    const writer = a.writable.getWriter()
    let written = 0
    link.up.capacity = 0

    const writing = failureOf(async () => {
      for (; ; written += 1000) {
        await writer.write(patterned(1000))
      }
    })

    await tick()
    await tick()

    // As above, one frame is read ahead and one waits in the lane. A third may be gathered.
    expect(link.up.frames).to.have.lengthOf(2)
    expect(written).to.be.within(concat(link.up.frames).length - 2000, 3 * FULL)
    a.abort()
    expect((await writing).name).to.equal('AbortError')
  })

  it('sends what it has gathered before an abort', async () => {
    await a.writable.getWriter().write(bytes('last words'))
    a.abort()

    const { data, error } = await receive(b)

    expect([text(data), error.name]).to.deep.equal(['last words', 'UnexpectedEndError'])
  })

  it('fails at a chunk that is not bytes', async () => {
    expect((await failureOf(send(a, 'text' as any))).name).to.equal('InvalidUsageError')
    expect((await receive(b)).error.name).to.equal('UnexpectedEndError')
  })

  it('fails both directions when a write fails', async () => {
    link.up.tamper = () => { throw new Error('broken pipe') }

    const err = await failureOf(send(a, bytes('lost')))

    expect(err.message).to.contain('failed (broken pipe) with data unsent')
    expect((await receive(a)).error).to.equal(err)
  })

  it('shows nothing but its public fields', () => {
    expect(Reflect.ownKeys(a)).to.have.members(['protocol', 'localStaticKey', 'remoteStaticKey', 'handshakeHash', 'readable', 'writable', 'closed'])
  })
})
