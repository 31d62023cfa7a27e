import { DecryptionError } from '../errors.ts'
import { ROLES, isOneWay, peerOf, requiredKeys, senderOf } from '../noise/patterns/pattern.ts'
import { HandshakeState } from '../noise/public-handshake-state.ts'
import { finalRole } from './protocol.ts'
import type { Protocol } from './protocol.ts'
import type { HandshakeInit } from '../noise/handshake-init.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { Suite } from '../noise/suite.ts'
import type { TransportState } from '../noise/transport-state.ts'

/** What one party brings. Its keys serve both the attempt and the handshake. */
export type Party = Protocol & Omit<HandshakeInit, 'role' | 'allowFallback'>

/** Two parties in one process, who go through any fallback, the handshake and transport messages. */
export class Conversation {
  readonly #parties: Record<Role, Party>
  readonly #handshakes: Record<Role, HandshakeState>
  readonly #transports: Partial<Record<Role, TransportState>> = {}
  #index = 0

  constructor (initiator: Party, responder: Party) {
    this.#parties = { initiator, responder }
    this.#handshakes = { initiator: start(initiator, 'initiator'), responder: start(responder, 'responder') }
  }

  /** Who sends the current message. */
  get sender (): Role {
    return isOneWay(this.#parties.initiator.suite.pattern) ? 'initiator' : senderOf(this.#index)
  }

  handshakeHash (party: Role): Uint8Array | undefined {
    return this.#handshakes[party].handshakeHash
  }

  /** Has the sender write the current message. */
  async write (payload: Uint8Array): Promise<Uint8Array> {
    return this.#transport(this.sender)?.encrypt(payload) ?? this.#handshakes[this.sender].writeMessage(payload)
  }

  /** Has the other party read it. There is no payload if it is an attempt that does not decrypt. */
  async read (message: Uint8Array): Promise<Uint8Array | undefined> {
    const reader = peerOf(this.sender)
    const isAttempt = this.#index++ === 0 && this.#parties[reader].attempt != null

    if (isAttempt) {
      return this.#readAttempt(message)
    }

    return this.#transport(reader)?.decrypt(message) ?? this.#handshakes[reader].readMessage(message)
  }

  async #readAttempt (message: Uint8Array): Promise<Uint8Array | undefined> {
    let payload

    try {
      payload = await this.#handshakes.responder.readMessage(message)
    } catch (err) {
      if (!(err instanceof DecryptionError)) {
        throw err
      }
    }

    for (const role of ROLES) {
      const party = this.#parties[role]
      this.#handshakes[role] = this.#handshakes[role].fallback(party.suite, initFor(party, party.suite, finalRole(party, role)))
    }

    return payload
  }

  #transport (party: Role): TransportState | undefined {
    if (this.#handshakes[party].next === 'done') {
      this.#transports[party] ??= this.#handshakes[party].split()
    }

    return this.#transports[party]
  }
}

function start (party: Party, role: Role): HandshakeState {
  const suite = party.attempt ?? party.suite

  return new HandshakeState(suite, { ...initFor(party, suite, role), allowFallback: party.attempt != null })
}

/** The engine refuses a key that the pattern has no use for. */
function initFor (party: Party, suite: Suite, role: Role): HandshakeInit {
  const required = requiredKeys(suite.pattern, role)

  return {
    role,
    prologue: party.prologue,
    trace: party.trace,
    staticKeyPair: required.staticKeyPair ? party.staticKeyPair : undefined,
    remoteStaticKey: required.remoteStaticKey ? party.remoteStaticKey : undefined,
    psks: party.psks?.slice(0, required.psks)
  }
}
