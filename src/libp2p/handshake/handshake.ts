import { DecryptionError, MalformedMessageError, reasonOf } from '../../errors.ts'
import { EMPTY, utf8 } from '../../noise/bytes.ts'
import { TAG_LENGTH } from '../../noise/cipher-state.ts'
import { HandshakeState } from '../../noise/handshake-state.ts'
import { senderOf } from '../../noise/patterns/pattern.ts'
import { UnexpectedPeerError } from '../errors.ts'
import { toFrame } from './handshake-wire.ts'
import { RemoteIdentity } from './identity.ts'
import { decodePayload, decodeStrings, encodePayload } from './payload.ts'
import { findDowngrade, signPayload, verifyPayload } from './transcript-binding.ts'
import type { Credentials } from './credentials.ts'
import type { HandshakeWire } from './handshake-wire.ts'
import type { MuxerChoice } from './muxer-choice.ts'
import type { Binding, Signatures } from './transcript-binding.ts'
import type { Payload } from '../../noise/handshake-state.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { TransportState } from '../../noise/transport-state.ts'
import type { Config, NoiseExtensions } from '../options/config.ts'
import type { PeerId } from '@libp2p/interface'

export interface Libp2pHandshakeInit {
  role: Role
  wire: HandshakeWire
  config: Config
  binding: Binding
  muxers: MuxerChoice
  expectedPeer: PeerId | undefined
  onDowngrade(err: Error, peer: PeerId): void
  admit: AdmitPeer | undefined
}

export interface VerifiedPeer {
  remotePeer: PeerId
  remoteExtensions: NoiseExtensions

  /** The list of the peer's transcript binding, if it sent one. The probe reads it. */
  signedProtocols: string[] | undefined
}

/** An initiator's handshake that has written message 1, which goes with the multistream-select proposal. */
export interface Opening {
  state: HandshakeState
  frame: Uint8Array
}

/** Among the options of `secureOutbound`, the key of a function that gives the `Opening` if one was sent. */
export const OPENING = Symbol('opening')

/** Among those options too, the key of a function that rejects to refuse the peer before it learns who we are. */
export const ADMIT = Symbol('admit')

export type AdmitPeer = (peer: PeerId) => Promise<void>

export async function openHandshake (credentials: Credentials, config: Config): Promise<Opening> {
  const state = createState(credentials, config, 'initiator')

  return { state, frame: toFrame(await state.writeMessage()) }
}

function createState ({ suite, staticKeyPair }: Credentials, { prologue }: Config, role: Role): HandshakeState {
  return new HandshakeState(suite, { role, staticKeyPair, prologue })
}

/** One side of the libp2p handshake: Noise, with each side's identity beside its static key. */
export class Libp2pHandshake {
  /** The message in hand, counted from 1. */
  message = 1
  readonly #init: Libp2pHandshakeInit
  #state: HandshakeState | undefined
  #transport: TransportState | undefined

  constructor (init: Libp2pHandshakeInit) {
    this.#init = init
  }

  async run (credentials: Credentials, opening?: Opening): Promise<VerifiedPeer & { transport: TransportState }> {
    const { role, wire, config } = this.#init
    const { suite } = credentials
    const { messages } = suite.pattern
    let peer: VerifiedPeer | undefined

    wire.throwIfFailed()
    const state = this.#state = opening?.state ?? createState(credentials, config, role)

    for (const [index, tokens] of messages.entries()) {
      const hasIdentity = tokens.includes('s')
      this.message = index + 1

      if (index === 0 && opening != null) {
        continue
      }

      if (senderOf(index) === role) {
        wire.write(await state.writeMessage(hasIdentity ? this.#ownPayload(credentials) : EMPTY))
      } else {
        const payload = await this.#readMessage(state, await wire.read(hasIdentity ? undefined : suite.messageLengths[index]))
        peer = hasIdentity ? await this.#verifyPeer(credentials, state, payload) : peer
      }
    }

    const transport = this.#transport = state.split()

    // In pqXX and hybridXX the responder writes last, and has seen no proof that the initiator owns its static KEM key.
    if (senderOf(messages.length - 1) === 'responder') {
      if (role === 'initiator') {
        wire.write(transport.encrypt(EMPTY))
      } else {
        transport.decrypt(await wire.read(TAG_LENGTH))
      }
    }

    return { ...peer as VerifiedPeer, transport }
  }

  destroy (): void {
    this.#state?.destroy()
    this.#transport?.destroy()
  }

  async #readMessage (state: HandshakeState, message: Uint8Array): Promise<Uint8Array> {
    try {
      return await state.readMessage(message)
    } catch (err) {
      if (this.message === 2 && message.length === state.suite.messageLengths[0]) {
        throw new MalformedMessageError('the peer sent a first message in place of an answer: both ends are dialing')
      }

      if (this.message === 2 && err instanceof DecryptionError) {
        throw new DecryptionError(`${reasonOf(err)}. Check that both have the same prologue and run ${state.suite.name}`)
      }

      throw err
    }
  }

  #ownPayload ({ identity, payloads }: Credentials): Payload {
    const { config, binding, muxers: { offer } } = this.#init
    const encode = (signatures: Signatures): Uint8Array => encodePayload({
      identityKey: identity.identityKey,
      webtransportCerthashes: config.webtransportCerthashes,
      streamMuxers: offer.map(utf8),
      ...signatures
    })

    if (binding.sends) {
      return async hash => encode(await signPayload(identity, binding, hash))
    }

    const payload = payloads.get(offer.join('\n')) ?? encode({ identitySig: identity.identitySig, securityProtocols: [] })
    payloads.set(offer.join('\n'), payload)

    return payload
  }

  /** For the initiator, all of this comes before message 3 reveals who it is. */
  async #verifyPeer ({ verifier }: Credentials, state: HandshakeState, bytes: Uint8Array): Promise<VerifiedPeer> {
    const { role, wire, config, binding, muxers, expectedPeer, onDowngrade, admit } = this.#init
    const payload = decodePayload(bytes)
    const remote = new RemoteIdentity(payload.identityKey, verifier, expectedPeer)
    const protocols = await verifyPayload(remote, binding, payload, state.remoteStaticKey as Uint8Array, state.payloadHash as Uint8Array)

    // By id, since a `Qm...` id holds no key.
    if (expectedPeer != null && !remote.peerId.equals(expectedPeer)) {
      throw new UnexpectedPeerError(`expected peer ${expectedPeer}, but ${remote.peerId} answered`)
    }

    const downgrade = protocols == null || binding.protocols == null
      ? undefined
      : findDowngrade(config.protocol, role, binding.protocols, protocols)

    if (downgrade != null) {
      onDowngrade(downgrade, remote.peerId)

      if (binding.mode !== 'warn') {
        throw downgrade
      }
    }

    // The policy would report a dial that was aborted meanwhile as a refusal.
    wire.throwIfFailed()
    await admit?.(remote.peerId)

    const streamMuxers = decodeStrings(payload.streamMuxers)
    muxers.receive(streamMuxers)

    return {
      remotePeer: remote.peerId,
      signedProtocols: protocols,
      remoteExtensions: { webtransportCerthashes: payload.webtransportCerthashes.map(hash => new Uint8Array(hash)), streamMuxers }
    }
  }
}
