import { AuthenticationError, reasonOf } from '../errors.ts'
import { EMPTY, isBytes } from '../noise/bytes.ts'
import { TAG_LENGTH } from '../noise/cipher-state.ts'
import { HandshakeState } from '../noise/handshake-state.ts'
import { senderOf } from '../noise/patterns/pattern.ts'
import { frame } from './wire.ts'
import type { ChannelProtocol } from './config.ts'
import type { Wire } from './wire.ts'
import type { Role } from '../noise/patterns/pattern.ts'
import type { TransportState } from '../noise/transport-state.ts'

const HUNG_UP = "during the handshake: the peer may have refused this end's key, or have other keys or another prologue"

/** The outcome of a handshake in which the peer has proved its keys. */
export interface Session {
  protocol: string
  role: Role
  transport: TransportState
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
  const handshake = new HandshakeState(suite, {
    role, prologue, staticKeyPair, remoteStaticKey, psks, choosePsk: protocol.choosePsk && choosePsk
  })
  const chosenPsks: Uint8Array[] = []
  // A key that was known in advance needs no verifying.
  let verified = remoteStaticKey != null
  let transport: TransportState | undefined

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
    for (const [index, length] of suite.messageLengths.entries()) {
      onStep(`message ${index + 1}`)

      if (senderOf(index) === role) {
        await wire.write(frame(await wire.whileOpen(async () => handshake.writeMessage())))
        continue
      }

      const message = await wire.read({ least: length, most: length, ifMissing: HUNG_UP })
      await wire.whileOpen(async () => handshake.readMessage(message))

      if (suite.pattern.messages[index].includes('s')) {
        await wire.whileOpen(async () => verifyOnce(handshake.remoteStaticKey as Uint8Array))
      }
    }

    onStep('key confirmation')
    transport = handshake.split()

    // The last message proves its writer's keys to its reader. Its writer has no such
    // proof: so far the peer may be a replay, or have named a key that it doesn't hold.
    if (senderOf(suite.messageLengths.length - 1) === role) {
      transport.decrypt(await wire.read({ least: TAG_LENGTH, most: TAG_LENGTH, ifMissing: HUNG_UP }))
    } else {
      await wire.write(frame(transport.encrypt(EMPTY)))
    }

    return {
      protocol: suite.name,
      role,
      transport,
      handshakeHash: handshake.handshakeHash as Uint8Array,
      remoteStaticKey: handshake.remoteStaticKey
    }
  } catch (err) {
    transport?.destroy()
    throw err
  } finally {
    handshake.destroy()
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
