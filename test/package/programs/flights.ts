// Counts a dialer's round trips without a clock. A proxy holds back what the listener sends, and passes it on only
// as the flights that are expected. A dial that needs one more never resolves.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import type { AddressInfo, Socket } from 'node:net'

/** The answer to a WebSocket's opening request, which comes before libp2p's own flights. */
export const WEBSOCKET_OPENED = /\r\n\r\n/

/** The echo and Noise message 2. The listener can send both only if it got message 1 along with the proposal. */
export const HYBRID_AT_ONCE = [/\/noise-mlkem768-hfs\/0\.2\.0\n.{1202}/s]

/** The refusal of the hybrid, and then the echo of `/noise` with its message 2. */
export const FALLBACK_AT_ONCE = [/na\n/, /\/noise\n.{98}/s]

export interface FlightProxy {
  port: number
  /** How many of the flights have been passed on. */
  passed(): number
  stop(): void
}

/**
 * @param port - the listener's, on loopback
 * @param flights - for each, what the listener's bytes look like when it is complete
 */
export async function allowFlights (port: number, flights: RegExp[]): Promise<FlightProxy> {
  const sockets: Socket[] = []
  let passed = 0

  const server = createServer({ noDelay: true }, dialer => {
    const listener = connect({ port, host: '127.0.0.1', noDelay: true })
    let held = ''

    for (const [socket, other] of [[dialer, listener], [listener, dialer]]) {
      sockets.push(socket.on('error', () => {}).on('close', () => other.destroy()))
    }

    dialer.pipe(listener)
    listener.setEncoding('latin1').on('data', chunk => {
      held += chunk

      if (flights[passed]?.test(held)) {
        dialer.write(held, 'latin1')
        held = ''
        passed++
      }
    })
  })

  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    port: (server.address() as AddressInfo).port,
    passed: () => passed,
    stop () {
      server.close()
      sockets.forEach(socket => socket.destroy())
    }
  }
}
