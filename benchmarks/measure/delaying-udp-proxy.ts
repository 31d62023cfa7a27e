import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import type { Socket } from 'node:dgram'

const HOST = '127.0.0.1'

/**
 * Listens on loopback, and relays to the UDP address `target` with each datagram held for half of `roundTripMs`.
 * Returns the address to dial instead.
 */
export async function delayingUdpProxy (target: string, roundTripMs: number): Promise<string> {
  const port = Number(/\/udp\/(\d+)/.exec(target)?.[1])
  const open = (): Socket => createSocket('udp4').bind(0, HOST).unref()
  const front = open()

  // The listener tells its dialers apart by their ports.
  const backs = new Map<number, Socket>()

  function relay (datagram: Uint8Array, socket: Socket, to: number): void {
    setTimeout(() => { socket.send(datagram, to, HOST) }, roundTripMs / 2)
  }

  front.on('message', (datagram, dialer) => {
    const back = backs.get(dialer.port) ?? open().on('message', answer => { relay(answer, front, dialer.port) })

    backs.set(dialer.port, back)
    relay(datagram, back, port)
  })

  await once(front, 'listening')

  return target.replace(`/udp/${port}`, `/udp/${front.address().port}`)
}
