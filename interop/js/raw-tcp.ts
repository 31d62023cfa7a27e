import { defaultLogger } from '@libp2p/logger'
import { tcp } from '@libp2p/tcp'
import { multiaddr } from '@multiformats/multiaddr'
import type { MultiaddrConnection, Upgrader } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

/**
 * What to do with one connection. It is closed by the time this settles.
 */
export type Conversation = (connection: MultiaddrConnection) => Promise<void>

export function loopback (port: number): Multiaddr {
  return multiaddr(`/ip4/127.0.0.1/tcp/${port}`)
}

export function portOf (address: Multiaddr): number {
  return Number(address.getComponents().find(({ name }) => name === 'tcp')?.value)
}

export async function dial (port: number, converse: Conversation): Promise<void> {
  await tcp()({ logger: defaultLogger() }).dial(loopback(port), {
    upgrader: asUpgrader(converse),
    signal: new AbortController().signal
  })
}

/**
 * Serves the first connection that arrives
 */
export async function accept (port: number, onReady: (port: number) => void, converse: Conversation): Promise<void> {
  let settle: (conversation: Promise<void>) => void
  const finished = new Promise<void>(resolve => { settle = resolve })
  const listener = tcp()({ logger: defaultLogger() }).createListener({
    upgrader: asUpgrader(async connection => {
      settle(converse(connection))
      await finished
    })
  })

  await listener.listen(loopback(port))
  onReady(portOf(listener.getAddrs()[0]))
  await finished
  await listener.close()
}

/**
 * The TCP transport hands its raw connections to an upgrader and to nothing else. Standing in for
 * one gives the encrypter the same stream that it gets in a node, without multistream-select.
 */
function asUpgrader (converse: Conversation): Upgrader {
  return { upgradeInbound: converse, upgradeOutbound: converse } as unknown as Upgrader
}
