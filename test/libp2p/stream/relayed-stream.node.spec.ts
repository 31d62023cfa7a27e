import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { expect } from 'aegir/chai'
import { failureOf, readAll, tick, until } from '../../fixtures/async.ts'
import { patterned } from '../../fixtures/bytes.ts'
import { ECHO, expectEcho, startNode, stopAll } from '../../fixtures/nodes.ts'
import { ENCRYPTERS, createPeer } from '../../fixtures/peers.ts'
import { pipe } from '../../fixtures/pipe.ts'

// The relay's own wrapper, which its package doesn't export.
const { streamToMaConnection } = await import(new URL('transport/stream-to-conn.js', import.meta.resolve('@libp2p/circuit-relay-v2')).href)

for (const [name, factory] of ENCRYPTERS) {
  describe(`${name}: on a relayed stream`, () => {
    afterEach(stopAll)

    async function relayed (wraps = true): Promise<{ muxers: any[], raw: any, writer: any, connection: any }> {
      const [dialer, listener] = [await createPeer(factory()), await createPeer(factory())]
      const muxers = pipe().map(end => yamux()().createStreamMuxer(end))
      const wrap = (stream: any): any => wraps ? streamToMaConnection({ stream, remoteAddr: multiaddr('/ip4/127.0.0.1/tcp/1'), log: stream.log }) : stream
      const incoming = new Promise(resolve => muxers[1].addEventListener('stream', event => resolve(event.detail)))
      const raw = wrap(await muxers[0].createStream())
      const outbound = dialer.encrypter.secureOutbound(raw)
      const { connection } = await listener.encrypter.secureInbound(wrap(await incoming))

      return { muxers, raw, writer: (await outbound).connection, connection }
    }

    for (const [what, wraps, first, isCut] of [
      ['our own close', true, 'reader', false],
      ['the peer\'s close', true, 'writer', true],
      ['the peer\'s close after we closed only our half', false, 'reader', true]
    ] as const) {
      it(`${what} inside a frame is ${isCut ? 'a' : 'no'} cut`, async () => {
        const { muxers, raw, connection } = await relayed(wraps)
        const read = readAll(connection)

        raw.send(Uint8Array.of(9))
        await tick()
        await (first === 'reader' ? connection.close() : undefined)
        await raw.close()

        const { error } = await read
        muxers.forEach(muxer => muxer.abort(new Error('done')))

        expect(error?.name).to.equal(isCut ? 'UnexpectedEndError' : undefined)
      })
    }

    // yamux opens a stream in a microtask, where a write that throws ends the process.
    it('opens no stream once the connection to the relay is closing', async () => {
      const relay = await startNode([factory()], { services: { identify: identify(), relay: circuitRelayServer() } })
      const options = { transports: [tcp(), circuitRelayTransport()], services: { identify: identify() } }
      const listener = await startNode([factory()], { ...options, addresses: { listen: [`${relay.getMultiaddrs()[0]}/p2p-circuit`] } })
      const dialer = await startNode([factory()], options)
      const connection = await dialer.dial(listener.getMultiaddrs())

      await expectEcho(connection)

      const hangUp = dialer.hangUp(relay.peerId)

      expect(await failureOf(connection.newStream(ECHO, { runOnLimitedConnection: true }))).to.have.property('name', 'ConnectionClosedError')
      await hangUp
      await until(() => dialer.getConnections().length + listener.getConnections(dialer.peerId).length === 0)
    })

    for (const [reader, count, bothClose] of [['paused', 2, false], ['paused', 2, true], ['late', 5000, false]] as const) {
      it(`a ${reader} reader gets all that came before ${bothClose ? 'both ends' : 'the peer'} closed`, async () => {
        const { muxers, writer, connection } = await relayed()

        if (reader === 'paused') {
          connection.pause()
        }

        for (let i = 0; i < count; i++) {
          writer.send(patterned(10, 10 * i))
          await (i % 500 === 0 ? tick() : undefined)
        }

        await writer.close()
        await tick()
        await (bothClose ? connection.close() : undefined)
        connection.resume()

        const { data, error } = await readAll(connection)
        muxers.forEach(muxer => muxer.abort(new Error('done')))

        expect(error).to.equal(undefined)
        expect(data).to.equalBytes(patterned(10 * count))
      })
    }
  })
}
