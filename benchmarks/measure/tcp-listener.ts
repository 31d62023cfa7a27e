// Listens on loopback with each contender, and answers every handshake with one encrypted byte.
import { multiaddr } from '@multiformats/multiaddr'
import { LISTENER, createEncrypter } from './peers.ts'
import { tcpContenders, tcpTransport, upgradeWith } from './tcp.ts'
import type { Listening } from './tcp.ts'

const listening: Listening = { peerId: LISTENER.peerId.toString(), addresses: [] }

process.once('disconnect', () => process.exit())

for (const [, factory] of await tcpContenders()) {
  const encrypter = createEncrypter(factory, LISTENER)
  const listener = tcpTransport().createListener({
    upgrader: upgradeWith(async (raw) => {
      const { connection } = await encrypter.secureInbound(raw)

      connection.send(Uint8Array.of(1))
    })
  })

  await listener.listen(multiaddr('/ip4/127.0.0.1/tcp/0'))
  listening.addresses.push(listener.getAddrs()[0].toString())
}

process.send?.(listening)
