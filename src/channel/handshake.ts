import { AuthenticationError, reasonOf } from '../errors.ts'
import { runHandshake } from '../framing/run-handshake.ts'
import { isBytes } from '../noise/bytes.ts'
import { checkInit } from '../noise/handshake-init.ts'
import { HandshakeState } from '../noise/handshake-state.ts'
import { Keys } from '../noise/keys.ts'
import { Psks } from '../noise/psks.ts'
import type { ChannelProtocol } from './config.ts'
import type { Wire } from '../framing/wire.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

const HUNG_UP = "during the handshake: the peer may have refused this end's key, or have other keys or another prologue"

/** The outcome of a handshake in which the peer has proved its keys. */
export interface Session {
  protocol: string
  role: Role
  transport: SplitKeys
  handshakeHash: Uint8Array
  remoteStaticKey: Uint8Array | undefined
}

export interface HandshakeOptions {
  role: Role
  prologue: Uint8Array

  /** Hears the name of each step as it starts, for error messages. */
  onStep(step: string): void
}

/** Runs the handshake, the check of the peer's key and the key confirmation. A failure wipes every secret. */
export async function shakeHands (wire: Wire, protocol: ChannelProtocol, { role, prologue, onStep }: HandshakeOptions): Promise<Session> {
  const { suite, staticKeyPair, remoteStaticKey, psks } = protocol
  const init = { role, prologue, staticKeyPair, remoteStaticKey, psks, choosePsk: protocol.choosePsk && choosePsk }

  checkInit(suite, init, false)

  const handshake = new HandshakeState(suite, role, prologue, new Keys(suite, init, new Psks(init)))
  const chosenPsks: Uint8Array[] = []
  // A key that was known in advance needs no verifying.
  let verified = remoteStaticKey != null

  async function verifyOnce (key: Uint8Array): Promise<void> {
    if (!verified) {
      await verify(protocol, new Uint8Array(key))
      verified = true
    }
  }

  // In IKpsk1, the psk is needed in the middle of the message that brings the key.
  async function choosePsk (key: Uint8Array, index: number): Promise<Uint8Array | undefined> {
    await verifyOnce(key)

    const psk = protocol.choosePsk?.(key, index)

    // The engine gets it only after an await, by when the same array may hold another peer's psk.
    if (isBytes(psk)) {
      chosenPsks[index] = new Uint8Array(psk)
    }

    return chosenPsks[index] ?? psk
  }

  try {
    const transport = await runHandshake(wire, handshake, {
      verifyPeer: async () => verifyOnce(handshake.remoteStaticKey as Uint8Array),
      confirmsKeys: true,
      ifMissing: HUNG_UP,
      onMessage: number => { onStep(`message ${number}`) },
      onConfirmation: () => { onStep('key confirmation') }
    })

    return {
      protocol: suite.name,
      role,
      transport,
      handshakeHash: handshake.handshakeHash as Uint8Array,
      remoteStaticKey: handshake.remoteStaticKey
    }
  } finally {
    chosenPsks.forEach(psk => psk.fill(0))
  }
}

async function verify (protocol: ChannelProtocol, key: Uint8Array): Promise<void> {
  let verdict: unknown

  try {
    verdict = await protocol.verifyRemoteKey?.(key)
  } catch (cause) {
    throw new AuthenticationError(`the peer's static key was refused: verifyRemoteKey threw (${reasonOf(cause)})`, { cause })
  }

  if (verdict !== true) {
    const returned = verdict === false ? 'false' : `${typeof verdict} and not true`

    throw new AuthenticationError(`the peer's static key was refused: verifyRemoteKey returned ${returned}`)
  }
}
