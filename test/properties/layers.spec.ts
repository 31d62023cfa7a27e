import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { equals } from 'uint8arrays/equals'
import { noiseHFS } from '../../src/index.ts'
import { endOfTurn, readAll } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { Layer } from '../fixtures/layer.ts'
import { connect, createPeer } from '../fixtures/peers.ts'
import { pipe } from '../fixtures/pipe.ts'
import { check } from './check.ts'
import { orHang } from './or-hang.ts'

const fields = fc.array(fc.constantFrom('maConn', 'stream'), { maxLength: 2 })
const step = fc.oneof(fc.nat(300), fc.constantFrom(30_000, 65_519, 140_000), fc.constantFrom('microtask', 'turn', 'turn', 'full', 'drain'))

describe('a close of any layer beneath the encrypter', () => {
  it('comes after all that was accepted, though the caller has overwritten its buffers', async () => {
    const peers = [await createPeer(noiseHFS()), await createPeer(noiseHFS())]

    await check(200, fc.tuple(fields, fc.array(step, { maxLength: 15, size: 'max' }), fc.nat()), async ([fields, steps, closed]) => {
      const [transport, far] = pipe()
      const layers = fields.reduce<any[]>((stack, field) => [new Layer(stack[0], field), ...stack], [transport])
      const { outbound: { connection }, inbound } = await connect(peers[0], peers[1], { raw: [layers[0], far] })
      const reading = readAll(inbound.connection)
      let accepted = 0

      for (const step of steps) {
        if (typeof step === 'number') {
          const data = patterned(step, accepted)

          connection.send(data)
          data.fill(0)
          accepted += step
        } else if (step === 'full') {
          transport.full = true
        } else if (step === 'drain') {
          transport.drain()
        } else {
          await (step === 'turn' ? endOfTurn() : undefined)
        }
      }

      const closing = [connection, ...layers][closed % (layers.length + 1)].close()

      expect(() => connection.send(patterned(1))).to.throw().with.property('name', 'StreamStateError')
      await endOfTurn()
      transport.drain()
      await orHang('the close', closing)

      const { data, error } = await orHang('the reader', reading)

      expect([error, data.length, equals(data, patterned(accepted))]).to.deep.equal([undefined, accepted, true])
      expect((await orHang('the writer', readAll(connection))).error).to.equal(undefined)
    })
  })
})
