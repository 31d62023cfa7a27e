import { expect } from 'aegir/chai'
import { Backlog } from '../../src/channel/backlog.ts'
import { accept, connect } from '../../src/channel/index.ts'
import { failureOf, tick, until } from '../fixtures/async.ts'
import { bytes, concat, framed, patterned } from '../fixtures/bytes.ts'
import { NN, dialByHand, hello } from './by-hand.ts'
import { Link, open, receive, send, suiteOf } from './link.ts'
import type { PeerByHand } from './by-hand.ts'
import type { Lane } from './link.ts'
import type { Channel } from '../../src/channel/index.ts'

const MIB = 2 ** 20
const PIECE = new Uint8Array(MIB / 32)

async function dial (link: Link, ...options: string[]): Promise<PeerByHand> {
  return dialByHand(link.ends[1], link.down.frames, frame => { link.up.deliver(frame) }, ...options)
}

function plaintextOn ({ frames }: Lane): number {
  return frames.reduce((total, frame) => total + frame.length - 18, 0)
}

/** Waits until that much has been sent, and sees that no more follows. */
async function expectSent (lane: Lane, length: number): Promise<void> {
  await until(() => plaintextOn(lane) >= length)
  await tick()
  expect(plaintextOn(lane)).to.equal(length)
}

async function lengthOf (channel: Channel): Promise<unknown> {
  const { data, error } = await receive(channel)

  return error ?? data.length
}

describe('channel flow control', () => {
  it('sends no more than the window, and a MiB more for each credit frame', async () => {
    const link = new Link()
    const peer = await dial(link, 'window=2')
    const sending = send(peer.channel, new Uint8Array(3 * MIB), bytes('x'))

    expect(peer.answer).to.deep.equal(hello(1, 2, NN, 'window=4'))
    await expectSent(link.down, 2 * MIB)
    peer.sendCredit()
    await expectSent(link.down, 3 * MIB)

    // Credit also counts after the peer's end frame.
    peer.send(bytes(''))
    peer.sendCredit()
    await sending
    await expectSent(link.down, 3 * MIB + 1)
  })

  it('gives credit for what is read, and not for what has arrived', async () => {
    const link = new Link()
    const peer = await dial(link, 'window=1')
    const reader = peer.channel.readable.getReader()

    // An end that has finished writing takes in all that comes.
    await send(peer.channel)
    Array.from({ length: 4 * 32 }, () => peer.send(PIECE))
    await until(() => link.up.taken === 3 + 4 * 32)
    expect(link.down.frames).to.have.lengthOf(1)

    for (let i = 0; i < 2 * 32; i++) {
      await reader.read()
    }

    await tick()
    expect(link.down.frames).to.have.lengthOf(3)
    link.down.frames.forEach((frame, i) => expect(peer.transport.decrypt(frame.subarray(2), { ad: bytes(i === 0 ? '' : 'credit') })).to.be.empty())
  })

  it('is off for a peer that does not offer it', async () => {
    const link = new Link()
    const peer = await dial(link)

    expect(peer.answer).to.deep.equal(hello(1, 2, NN))
    Array.from({ length: 5 * 32 }, () => peer.send(PIECE))
    peer.send(bytes(''))
    await send(peer.channel, new Uint8Array(5 * MIB))

    expect(await lengthOf(peer.channel)).to.equal(5 * MIB)
    expect(link.down.frames.filter(frame => frame.length === 18)).to.have.lengthOf(1)
  })

  it('refuses a peer that overruns its window by a byte, with nobody reading', async () => {
    const link = new Link()
    const peer = await dial(link, 'window=1')

    await send(peer.channel)
    Array.from({ length: 4 * 32 }, () => peer.send(PIECE))
    peer.send(bytes('x'))

    expect(String(await failureOf(peer.channel.closed))).to.match(/^MalformedMessageError: .*more than its window of 4 MiB/)
  })

  for (const hasEnded of [false, true]) {
    const when = hasEnded ? 'after' : 'before'

    it(`takes no forged credit ${when} the peer's end frame`, async () => {
      const link = new Link()
      const peer = await dial(link, 'window=1')
      const failure = failureOf(send(peer.channel, new Uint8Array(2 * MIB)))

      await expectSent(link.down, MIB)

      if (hasEnded) {
        peer.send(bytes(''))
      }

      link.up.deliver(framed(new Uint8Array(16)))

      expect((await failure).name).to.equal('DecryptionError')
      await expectSent(link.down, MIB)
    })

    it(`fails a writer that waits for credit when the connection ends ${when} the peer's end frame`, async () => {
      const link = new Link()
      const peer = await dial(link, 'window=1')
      const failure = failureOf(send(peer.channel, new Uint8Array(2 * MIB)))

      if (hasEnded) {
        peer.send(bytes(''))
      }

      link.up.deliver(null)

      expect((await failure).name).to.equal('UnexpectedEndError')
    })
  }

  it('refuses credit for data that was never sent', async () => {
    const peer = await dial(new Link(), 'window=1')

    peer.sendCredit()

    expect(String(await lengthOf(peer.channel))).to.match(/^MalformedMessageError: .*never sent/)
  })

  it('closes cleanly when credit crosses its end frame', async () => {
    const link = new Link()
    const peer = await dial(link, 'window=2')

    peer.send(bytes(''))
    await Promise.all([receive(peer.channel), send(peer.channel, new Uint8Array(MIB))])
    await tick()
    peer.sendCredit()
    link.up.deliver(null)

    await peer.channel.closed
  })

  it("gives all the credit that it owes at the peer's end frame, and none later", async () => {
    const link = new Link()
    const peer = await dial(link, 'window=1')

    await send(peer.channel)
    Array.from({ length: 3 * 32 + 31 }, () => peer.send(PIECE))
    peer.send(bytes(''))
    await until(() => link.up.taken === 3 + 4 * 32)
    await tick()
    expect(link.down.frames).to.have.lengthOf(1 + 3)

    expect(await lengthOf(peer.channel)).to.equal(4 * MIB - PIECE.length)
    expect(link.down.frames).to.have.lengthOf(1 + 3)
    link.down.frames.forEach((frame, i) => expect(peer.transport.decrypt(frame.subarray(2), { ad: bytes(i === 0 ? '' : 'credit') })).to.be.empty())
  })

  it('loses nothing on a path that is reset by bytes which come after its end', async () => {
    const link = new Link()
    const writer = link.down.writable.getWriter()
    const inFlight: Array<Uint8Array | null> = []
    let isClosed = false
    const writable = new WritableStream({
      write: async frame => writer.write(frame),
      close: () => {
        isClosed = true
        inFlight.push(null)
      }
    })
    const [a, b] = await open([link.ends[0], { readable: link.up.readable, writable }])

    link.down.tamper = frame => {
      inFlight.push(frame)

      return []
    }
    link.up.tamper = frame => {
      if (isClosed) {
        inFlight.splice(0, Infinity, null)
      }

      return [frame]
    }

    await Promise.all([send(a), lengthOf(b), send(b, new Uint8Array(3 * MIB))])

    const length = lengthOf(a)

    while (inFlight.length > 0) {
      link.down.deliver(...inFlight.splice(0, 4))
      await tick()
    }

    expect(await length).to.equal(3 * MIB)
    await until(() => isClosed)
    link.down.deliver(null)
    await Promise.all([a.closed, b.closed])
  })

  it('stops a writer that waits for credit at an abort', async () => {
    const link = new Link()
    const { channel } = await dial(link, 'window=1')
    const failure = failureOf(send(channel, new Uint8Array(2 * MIB)))

    await expectSent(link.down, MIB)
    channel.abort()

    expect((await failure).name).to.equal('AbortError')
  })

  for (const option of ['window=0', 'window=', 'window=1e3', 'window=-1', 'window=10000']) {
    it(`refuses ${option} in an offer and in an answer`, async () => {
      for (const [kind, end] of [[1, accept], [2, connect]] as const) {
        const link = new Link()
        link.up.deliver(hello(1, kind, NN, option))

        expect(String(await failureOf(end(link.ends[1], { protocols: [{ suite: await suiteOf('NN') }] })))).to.match(/^MalformedMessageError: .*"window"/)
      }
    })
  }

  for (const [streams, ends] of Object.entries({
    'that hold everything': () => new Link().ends,
    'with no buffer': () => [new TransformStream(), new TransformStream()].map(({ readable }, side, both) => ({ readable, writable: both[1 - side].writable }))
  })) {
    it(`lets both ends write several windows at once, over streams ${streams}`, async () => {
      const channels = await open(ends())
      const sending = channels.map(async channel => send(channel, new Uint8Array(10 * MIB)))

      expect(await Promise.all(channels.map(lengthOf))).to.deep.equal([10 * MIB, 10 * MIB])
      await Promise.all([...sending, ...channels.map(async ({ closed }) => closed)])
    })

    it(`carries several windows to an end that has half-closed, over streams ${streams}`, async () => {
      const [a, b] = await open(ends())
      const [length] = await Promise.all([lengthOf(a), send(a), lengthOf(b), send(b, new Uint8Array(10 * MIB)), a.closed, b.closed])

      expect(length).to.equal(10 * MIB)
    })
  }

  it('finds credit behind data that nobody reads', async () => {
    const [a, b] = await open(new Link().ends)

    await send(b, new Uint8Array(3 * MIB))
    const [length] = await Promise.all([lengthOf(b), send(a, new Uint8Array(10 * MIB))])

    expect([length, await lengthOf(a)]).to.deep.equal([10 * MIB, 3 * MIB])
  })

  it('keeps a backlog of tiny frames in few chunks, and in order', () => {
    const data = patterned(200_000)
    const backlog = new Backlog()
    const chunks = []

    for (let offset = 0, length = 1; offset < data.length; offset += length) {
      length = offset === 100_000 ? 5000 : 1
      backlog.push(data.slice(offset, offset + length))
    }

    while (!backlog.isEmpty) {
      chunks.push(backlog.take() as Uint8Array)
    }

    expect(chunks.length).to.be.below(200)
    expect(concat(chunks)).to.equalBytes(data)
  })
})
