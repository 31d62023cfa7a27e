import { TypedEventEmitter } from '@libp2p/interface'
import { defaultLogger } from '@libp2p/logger'
import { webSockets } from '@libp2p/websockets'
import { multiaddr } from '@multiformats/multiaddr'
import type { AbortOptions, MultiaddrConnection, Upgrader } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

const HYBRID_OFFER = '/noise-mlkem768-hfs/0.2.0\n'

/** Of the same length, so that the proposal's length prefix still holds. */
const UNKNOWN_OFFER = '/stripped-by-the-relay/00\n'

/**
 * Plays someone on the path to `target`. It has no key and changes only the
 * plaintext multistream-select proposal, so that the listener declines the hybrid.
 */
export async function startStrippingRelay (target: Multiaddr): Promise<{ address: Multiaddr, stop(): Promise<void> }> {
  const transport = webSockets()({ logger: defaultLogger(), events: new TypedEventEmitter() })

  // A transport hands its raw connections to an upgrader. These two join them instead of securing them.
  async function upgradeInbound (dialer: MultiaddrConnection, { signal }: Required<AbortOptions>): Promise<void> {
    async function upgradeOutbound (listener: MultiaddrConnection): Promise<void> {
      await Promise.all([forward(dialer, listener, stripHybridOffer), forward(listener, dialer, bytes => bytes)])
    }

    await transport.dial(target, { signal, upgrader: { upgradeOutbound } as unknown as Upgrader })
  }

  const relay = transport.createListener({ upgrader: { upgradeInbound } as unknown as Upgrader })
  await relay.listen(multiaddr('/ip4/127.0.0.1/tcp/0/ws'))

  return {
    address: relay.getAddrs()[0].encapsulate(multiaddr(target.getComponents().filter(({ name }) => name === 'p2p'))),
    stop: async () => relay.close()
  }
}

async function forward (from: MultiaddrConnection, to: MultiaddrConnection, alter: (bytes: Uint8Array) => Uint8Array): Promise<void> {
  try {
    for await (const chunk of from) {
      to.send(alter(chunk.subarray()))
    }
  } finally {
    await to.close()
  }
}

/** js-libp2p never splits a protocol id between two WebSocket messages. */
function stripHybridOffer (bytes: Uint8Array): Uint8Array {
  const message = Buffer.from(bytes)
  const offset = message.indexOf(HYBRID_OFFER)

  if (offset >= 0) {
    message.write(UNKNOWN_OFFER, offset)
  }

  return message
}
