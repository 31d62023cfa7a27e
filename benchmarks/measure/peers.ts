import { generateKeyPair } from '@libp2p/crypto/keys'
import { defaultLogger } from '@libp2p/logger'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { Uint8ArrayList } from 'uint8arraylist'
import { equals } from 'uint8arrays/equals'
import { pipe } from './pipe.ts'
import { randomBytes } from './random-bytes.ts'
import type { Ends } from './pipe.ts'
import type { ConnectionEncrypter, PeerId, PrivateKey } from '@libp2p/interface'

/** What goes in a node's `connectionEncrypters`. Each package asks for other components. */
export type EncrypterFactory = (components: any) => ConnectionEncrypter<any>

interface Identity {
  privateKey: PrivateKey
  peerId: PeerId
}

const MUXERS = new Map([['/yamux/1.0.0', { protocol: '/yamux/1.0.0' }]])

/** Every contender in a process has these two identities. */
const DIALER = await createIdentity()
const LISTENER = await createIdentity()

/** Gives it libp2p's own logger, one muxer and no metrics. */
function createEncrypter (factory: EncrypterFactory, identity: Identity): ConnectionEncrypter {
  return factory({ ...identity, logger: defaultLogger(), upgrader: { getStreamMuxers: () => MUXERS } })
}

/** A dialer and a listener with the same kind of encrypter. */
export class Peers {
  readonly #dialer: ConnectionEncrypter
  readonly #listener: ConnectionEncrypter

  constructor (factory: EncrypterFactory) {
    this.#dialer = createEncrypter(factory, DIALER)
    this.#listener = createEncrypter(factory, LISTENER)
  }

  /** Runs both ends of a handshake. Each is told whom to expect, and fails if another answers. */
  async connect (raw: Ends = pipe()): Promise<Ends> {
    const [outbound, inbound] = await Promise.all([
      this.#dialer.secureOutbound(raw[0], { remotePeer: LISTENER.peerId }),
      this.#listener.secureInbound(raw[1], { remotePeer: DIALER.peerId })
    ])

    return [outbound.connection, inbound.connection]
  }
}

/** Sends a message each way, and compares what arrives. It leaves no listener behind to count as the connection's memory. */
export async function expectWorking ([outbound, inbound]: Ends, size = 32): Promise<void> {
  for (const [from, to] of [[outbound, inbound], [inbound, outbound]]) {
    const message = randomBytes(size)
    const received = new Uint8ArrayList()

    // A copy, in case the encrypter changes what it is given.
    from.send(message.slice())

    for await (const data of to) {
      received.append(data)

      if (received.byteLength >= size) {
        break
      }
    }

    if (!equals(received.subarray(), message)) {
      throw new Error('the bytes that arrived are not the bytes that were sent')
    }
  }
}

async function createIdentity (): Promise<Identity> {
  const privateKey = await generateKeyPair('Ed25519')

  return { privateKey, peerId: peerIdFromPrivateKey(privateKey) }
}
