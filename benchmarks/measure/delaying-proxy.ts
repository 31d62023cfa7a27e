import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { multiaddr } from '@multiformats/multiaddr'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { AddressInfo, Socket } from 'node:net'

/**
 * Listens on loopback, and relays to the TCP address `target` with each chunk held for half of `roundTripMs()`.
 * Returns the address to dial instead. Opening and closing a connection are not delayed.
 */
export async function delayingProxy (target: Multiaddr, roundTripMs: () => number): Promise<Multiaddr> {
  const port = Number(target.getComponents().find(({ name }) => name === 'tcp')?.value)

  function relay (from: Socket, to: Socket): void {
    from.on('data', chunk => setTimeout(() => to.write(chunk), roundTripMs() / 2))
    from.on('error', () => to.destroy())
    from.on('close', () => to.destroy())
  }

  const server = createServer({ noDelay: true }, inbound => {
    const outbound = connect({ host: '127.0.0.1', port, noDelay: true })

    relay(inbound, outbound)
    relay(outbound, inbound)
  })

  await once(server.listen(0, '127.0.0.1').unref(), 'listening')

  return multiaddr(target.toString().replace(`/tcp/${port}`, `/tcp/${(server.address() as AddressInfo).port}`))
}
