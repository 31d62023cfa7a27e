// How many round trips a browser's dial takes, once its WebSocket is open.
import assert from 'node:assert/strict'
import { noise as stock } from '@libp2p/noise'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { FALLBACK_AT_ONCE, HYBRID_AT_ONCE, WEBSOCKET_OPENED, allowFlights } from '../package/programs/flights.ts'
import type { DialJob } from './page/dial-only.ts'

/**
 * @param hybridOnly - whether a hybrid-only dialer meets our listener, or one with a fallback meets stock's
 * @param dial - has the browser dial, and gives the connection's encryption
 */
export async function checkFlights (hybridOnly: boolean, dial: (job: DialJob) => Promise<string>): Promise<string> {
  const flights = hybridOnly ? HYBRID_AT_ONCE : FALLBACK_AT_ONCE
  const listener = await createLibp2p({
    addresses: { listen: ['/ip4/127.0.0.1/tcp/0/ws'] },
    transports: [webSockets()],
    connectionEncrypters: hybridOnly ? [noiseHFS(), noise()] : [stock()],
    streamMuxers: [yamux()]
  })
  const proxy = await allowFlights(Number(String(listener.getMultiaddrs()[0]).split('/')[4]), [WEBSOCKET_OPENED, ...flights])

  try {
    const encryption = await dial({ address: `/dns4/localhost/tcp/${proxy.port}/ws/p2p/${listener.peerId}`, hybridOnly })

    assert.equal(encryption, hybridOnly ? '/noise-mlkem768-hfs/0.2.0' : '/noise')
    assert.equal(proxy.passed(), 1 + flights.length)

    return `${encryption}, flights: ${proxy.passed() - 1}`
  } finally {
    proxy.stop()
    await listener.stop()
  }
}
