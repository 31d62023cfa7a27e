import { Duplex } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { expect } from 'aegir/chai'
import { duplexOptions } from '../../src/channel/index.ts'
import { endOfTurn, tick } from '../fixtures/async.ts'
import { bytes, concat, patterned } from '../fixtures/bytes.ts'
import { Link, open, receive, send, writeApart } from './link.ts'

describe('a Node stream that takes over a channel', () => {
  for (const [when, prepare] of Object.entries<(readable: ReadableStream) => Promise<string>>({
    'at once': async () => '',
    'with a chunk queued': async () => tick().then(() => ''),
    'after a read': async readable => {
      const reader = readable.getReader()
      const { value } = await reader.read()
      reader.releaseLock()

      return Buffer.from(value).toString()
    },
    'after a read that was given up': async readable => {
      const reader = readable.getReader()
      reader.read().catch(() => {})
      reader.releaseLock()

      return ''
    }
  })) {
    it(`reads on in order, ${when}`, async () => {
      const [a, b] = await open(new Link().ends)
      const sending = writeApart(a, ...['one', 'two', 'three', 'four'].map(bytes)).then(async () => send(a))
      const before = await prepare(b.readable)
      const duplex = new Duplex(duplexOptions(b)).end()

      expect(before + (await buffer(duplex)).toString()).to.equal('onetwothreefour')
      await sending
    })
  }

  it('sees an end that the Web stream has read already', async () => {
    const [a, b] = await open(new Link().ends)

    await send(a)
    await tick()

    expect(await buffer(new Duplex(duplexOptions(b)).end())).to.have.lengthOf(0)
  })

  it('writes behind what the Web stream still holds', async () => {
    const link = new Link()
    const [a, b] = await open(link.ends)
    const writer = a.writable.getWriter()
    const parts = [patterned(200_000), bytes('queued'), bytes('first'), bytes('second')]

    link.up.capacity = 0
    parts.slice(0, 2).forEach(part => { void writer.write(part) })
    writer.releaseLock()

    const duplex = new Duplex(duplexOptions(a))
    duplex.write(parts[2])
    duplex.end(parts[3])
    await tick()

    expect(await receive(b)).to.deep.equal({ data: concat(parts) })
  })

  it('has done with a short write at once, and sends a turn\'s writes in one frame', async () => {
    const link = new Link()
    const [a, b] = await open(link.ends)
    const duplex = new Duplex(duplexOptions(a))

    duplex.write(bytes('fir'))
    duplex.write(bytes('st'))
    await tick()
    link.up.frames.length = 0

    for (let i = 0; i < 32; i++) {
      duplex.write(patterned(200))
      expect(duplex.writableLength).to.equal(0)
    }

    await endOfTurn()
    await tick()
    expect(link.up.frames.map(frame => frame.length)).to.deep.equal([6418])

    duplex.end()
    expect((await receive(b)).data).to.have.lengthOf(6405)
  })
})
