import { generateKeyPair } from '@libp2p/crypto/keys'
import { defaultLogger } from '@libp2p/logger'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { pipe } from './pipe.ts'
import { timed } from './rounds.ts'
import { expectDelivery } from './transfer.ts'
import type { Ends } from './pipe.ts'
import type { Batch } from './rounds.ts'
import type { ConnectionEncrypter, PeerId, PrivateKey } from '@libp2p/interface'

/** What goes in a node's `connectionEncrypters`. Each package asks for other components. */
export type EncrypterFactory = (components: any) => ConnectionEncrypter<any>

export interface Identity {
  privateKey: PrivateKey
  peerId: PeerId
}

const MUXERS = new Map([['/yamux/1.0.0', { protocol: '/yamux/1.0.0' }]])

/** Every contender in a process has these two identities. */
export const DIALER = await createIdentity()
export const LISTENER = await createIdentity()

/** Gives it libp2p's own logger, one muxer and no metrics. */
export function createEncrypter (factory: EncrypterFactory, identity: Identity): ConnectionEncrypter {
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

  async connectAtOnce (pipes: Ends[]): Promise<Ends[]> {
    return Promise.all(pipes.map(async raw => this.connect(raw)))
  }

  /** Handshakes one after another. Making the pipes is not timed, nor is proving that the last connection works. */
  readonly handshakes: Batch = async (count) => {
    const pipes = Array.from({ length: count }, () => pipe())
    let last!: Ends

    const timing = await timed(async () => {
      while (pipes.length > 0) {
        last = await this.connect(pipes.pop())
      }
    })

    await expectWorking(last)

    return timing
  }
}

export async function expectWorking ([outbound, inbound]: Ends, size = 32): Promise<void> {
  await expectDelivery([outbound, inbound], size)
  await expectDelivery([inbound, outbound], size)
}

async function createIdentity (): Promise<Identity> {
  const privateKey = await generateKeyPair('Ed25519')

  return { privateKey, peerId: peerIdFromPrivateKey(privateKey) }
}
