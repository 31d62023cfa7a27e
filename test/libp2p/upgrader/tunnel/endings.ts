// How a tunnel ends, on any transport.
import { expect } from 'aegir/chai'
import { attemptOfConnection } from '../../../../src/libp2p/attempt.ts'
import { readAll, until } from '../../../fixtures/async.ts'
import { patterned } from '../../../fixtures/bytes.ts'
import { HYBRID } from '../../../fixtures/nodes.ts'
import { acceptedBy, dialNative } from '../../../fixtures/transports.ts'
import type { TestNode } from '../../../fixtures/nodes.ts'
import type { Pair } from '../../../fixtures/transports.ts'
import type { Connection, Stream } from '@libp2p/interface'

export interface End {
  node: TestNode
  connection: Connection
  outer: any
  /** This end of one stream, and all that it reads from it. */
  stream: Stream
  received: ReturnType<typeof readAll>
  /** The errors of the connection's close events. */
  closes: Array<Error | undefined>
}

export async function openEnds (pair: Pair): Promise<Record<'dialer' | 'listener', End>> {
  const { promise: handled, resolve } = Promise.withResolvers<Stream>()

  await pair.listener.handle('/test/both-ways', stream => { resolve(stream) })

  const connections = [await dialNative(pair), await acceptedBy(pair.listener)]
  const streams = [await connections[0].newStream('/test/both-ways'), await handled]
  const [dialer, listener] = [pair.dialer, pair.listener].map((node, i): End => {
    const closes: End['closes'] = []

    expect(connections[i].encryption).to.equal(HYBRID)
    connections[i].addEventListener('close', ({ error }) => closes.push(error))

    return { node, connection: connections[i], outer: (connections[i] as any).maConn, stream: streams[i], received: readAll(streams[i]), closes }
  })

  return { dialer, listener }
}

/** Writes `length` bytes, and waits as a careful program does. */
export async function write ({ stream }: End, length: number): Promise<void> {
  stream.send(patterned(length))
  await stream.close()
}

export async function expectReceived ({ received }: End, length: number): Promise<void> {
  const { data, error } = await received

  expect([data.length, error]).to.deep.equal([length, undefined])
  expect(Buffer.compare(data, patterned(length))).to.equal(0)
}

/** Both layers have ended at each of these ends, and the application has been told once. */
export async function expectEnded (...ends: End[]): Promise<void> {
  for (const { node, connection, outer, closes } of ends) {
    await until(() => closes.length > 0 && (outer.peerConnection?.connectionState ?? 'closed') === 'closed')
    expect(closes).to.have.length(1)
    expect(node.getConnections()).to.not.include(connection)
  }
}

export function testEndings (over: () => Promise<Pair>): void {
  for (const [first, second] of [['dialer', 'listener'], ['listener', 'dialer']] as const) {
    for (const length of [1, 3_000_000]) {
      it(`delivers ${length} bytes that the ${first} wrote just before it closed`, async () => {
        const ends = await openEnds(await over())

        await write(ends[first], length)
        await ends[first].connection.close()
        await expectReceived(ends[second], length)
        await expectEnded(ends.dialer, ends.listener)
        expect([...ends.dialer.closes, ...ends.listener.closes]).to.deep.equal([undefined, undefined])
      })
    }

    it(`delivers what the ${first} wrote while the ${second} was still writing to it`, async () => {
      const ends = await openEnds(await over())

      ends[second].stream.addEventListener('message', () => ends[second].stream.send(Uint8Array.of(1)))
      await write(ends[first], 3_000_000)
      await ends[first].connection.close()
      await expectReceived(ends[second], 3_000_000)
    })

    it(`delivers what was accepted, and ends both layers at both ends, when the ${first} aborts`, async () => {
      const ends = await openEnds(await over())
      const reason = new Error('enough')

      await write(ends[first], 200_000)
      ends[first].connection.abort(reason)
      await expectEnded(ends.dialer, ends.listener)
      expect(ends[first].closes).to.deep.equal([reason])
      expect((await ends[second].received).data).to.have.length(200_000)
    })

    it(`ends both layers at both ends when the ${first} gets a damaged frame`, async () => {
      const ends = await openEnds(await over())
      const { transport } = attemptOfConnection(ends[second].connection)

      transport?.send(Uint8Array.of(0, 20, ...new Uint8Array(20)))
      await expectEnded(ends.dialer, ends.listener)
      expect(ends[first].closes[0]).to.have.property('name', 'DecryptionError')
    })

    it(`ends both layers at both ends when the ${first} loses its transport's connection`, async () => {
      const ends = await openEnds(await over())

      Object.getPrototypeOf(ends[first].outer).sendReset.call(ends[first].outer, new Error('lost'))
      await expectEnded(ends.dialer, ends.listener)
      await Promise.all([ends.dialer.received, ends.listener.received])
    })
  }

  it('fails the close of a stream whose last bytes a hang-up has cut off', async () => {
    const { dialer, listener } = await openEnds(await over())

    dialer.stream.send(patterned(300_000))

    const isClosed = dialer.stream.close().then(() => true, () => false)

    await dialer.node.hangUp(listener.node.peerId)
    expect(await isClosed).to.equal((await listener.received).data.length === 300_000)
  })

  it('delivers what both ends wrote, if both close at once', async () => {
    const { dialer, listener } = await openEnds(await over())

    await Promise.all([[dialer, 200_000], [listener, 100]].map(async ([end, length]: any) => {
      await write(end, length)
      await end.connection.close()
    }))
    await expectReceived(listener, 200_000)
    await expectReceived(dialer, 100)
    await expectEnded(dialer, listener)
  })
}
