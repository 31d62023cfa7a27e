import { noise as stockNoise } from '@libp2p/noise'
import { generateKey, preSharedKey } from '@libp2p/pnet'
import { tls } from '@libp2p/tls'
import { webSockets } from '@libp2p/websockets'
import { expect } from 'aegir/chai'
import { noise, noiseHFS } from '../../../../src/index.ts'
import { failureOf, readAll, until } from '../../../fixtures/async.ts'
import { patterned } from '../../../fixtures/bytes.ts'
import { startNode, stopAll } from '../../../fixtures/nodes.ts'
import { TLS } from '../../../fixtures/tls.ts'

const psk = new Uint8Array(95)
generateKey(psk)

describe('closing a TLS connection', () => {
  afterEach(stopAll)

  for (const [where, options] of Object.entries({
    TCP: {},
    WebSocket: { addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] }, transports: [webSockets()] },
    pnet: { connectionProtector: preSharedKey({ psk }) }
  })) {
    for (const ending of ['close', 'stop']) {
      it(`loses no byte that was sent just before its ${ending}, over ${where}`, async () => {
        for (const length of [1, 100, 60_000, 250_000, 3_000_000]) {
          const [node, peer] = [await startNode([noiseHFS(), noise(), tls()], options), await startNode([stockNoise(), tls()], options)]
          const received = Promise.withResolvers<any>()
          let handled = false

          await peer.handle('/sink', stream => {
            handled = true
            received.resolve(readAll(stream))
          })

          const connection = await node.dial(peer.getMultiaddrs())
          const stream = await connection.newStream('/sink')

          await until(() => handled)
          stream.send(patterned(length))
          await stream.close()
          await (ending === 'close' ? connection.close() : node.stop())

          const { data } = await received.promise

          expect([connection.encryption, data.length, Buffer.compare(data, patterned(length))]).to.deep.equal([TLS, length, 0])
        }
      })
    }
  }

  for (const end of ['the signal fires', 'the connection is aborted']) {
    it(`stops waiting for a transport that takes nothing when ${end}`, async () => {
      const connection: any = await (await startNode([noiseHFS(), tls()])).dial((await startNode([tls()])).getMultiaddrs())

      connection.maConn.writableNeedsDrain = true
      connection.muxer.send(patterned(0x10000))

      if (end === 'the signal fires') {
        await failureOf(connection.maConn.close({ signal: AbortSignal.timeout(50) }))
        expect(connection.status).to.equal('open')
      }

      const closed = connection.maConn.close()

      connection.abort(new Error('gone'))
      await closed
      expect(connection.status).to.equal('aborted')
    })
  }
})
