import { connect, createServer } from 'node:net'
import { multiaddr } from '@multiformats/multiaddr'
import { portOf } from '../../fixtures/nodes.ts'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { AddressInfo, Socket } from 'node:net'

export interface Wire {
  address: Multiaddr
  close(): void
}

/** A loopback path to a TCP or WebSocket address that breaks after `bytes`, wherever in a handshake or a frame that is. */
export async function breakingWire (target: Multiaddr, bytes: number, how: 'end' | 'resetAndDestroy', onCut: () => void): Promise<Wire> {
  const sockets: Socket[] = []
  let left = bytes

  function forward (from: Socket, to: Socket): void {
    sockets.push(from)
    from.setNoDelay().on('error', () => {}).on('close', () => to.end()).on('data', (chunk: Buffer) => {
      if (left <= 0) {
        return
      }

      to.write(chunk.subarray(0, left))
      left -= chunk.length

      if (left <= 0) {
        onCut()
        from[how]()
        to[how]()
      }
    })
  }

  const server = createServer(dialer => {
    const listener = connect(portOf(target), '127.0.0.1')

    forward(dialer, listener)
    forward(listener, dialer)
  })

  await new Promise<void>(resolve => server.listen(0, '127.0.0.1', resolve))

  return {
    address: multiaddr(String(target).replace(/tcp\/\d+/, `tcp/${(server.address() as AddressInfo).port}`)),
    close: () => {
      server.close()
      sockets.forEach(socket => socket.destroy())
    }
  }
}
