import { EMPTY } from '../noise/bytes.ts'
import { MAX_MESSAGE_LENGTH } from '../noise/cipher-state.ts'
import { senderOf } from '../noise/patterns/pattern.ts'
import { TAG_LENGTH } from '../noise/primitives.ts'
import { toFrame } from './frame.ts'
import type { Wire } from './wire.ts'
import type { HandshakeState, Payload } from '../noise/handshake-state.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

/** What a protocol on top of Noise adds to the handshake. */
export interface Party {
  /** Goes with this side's static key. Without it, no message in either direction may have a payload. */
  payload?: Payload

  /** Is called once the peer's static key has arrived, with the payload beside it. It rejects to refuse the peer. */
  verifyPeer(payload: Uint8Array): Promise<void>

  /** Whether the reader of the last message answers it with an empty transport message. */
  confirmsKeys: boolean

  /** What it means if the connection ends where a message should start. */
  ifMissing: string

  /** Hears the number of each message as it starts, counted from 1, for error messages. */
  onMessage(number: number): void

  /** Hears that the key confirmation starts. */
  onConfirmation?(): void

  /** May give a better error for a message that the engine refused. */
  explain?(err: unknown, message: Uint8Array, number: number): unknown
}

/**
 * Runs a handshake to its end, or until the wire fails, whatever it is waiting for then. A failure wipes
 * every secret. An initiator may have written message 1 already.
 */
export async function runHandshake (wire: Wire, state: HandshakeState, party: Party): Promise<SplitKeys> {
  let transport: SplitKeys | undefined

  try {
    return await wire.whileOpen(async () => {
      await exchangeMessages(wire, state, party)
      transport = state.split()

      if (party.confirmsKeys) {
        await confirmKeys(wire, state, transport, party)
      }

      return transport
    })
  } catch (err) {
    transport?.destroy()
    throw err
  } finally {
    state.destroy()
  }
}

async function exchangeMessages (wire: Wire, state: HandshakeState, party: Party): Promise<void> {
  const { role, suite: { pattern, messageLengths } } = state
  const hasWrittenFirst = role === 'initiator' && state.next === 'read'

  for (let index = hasWrittenFirst ? 1 : 0; index < messageLengths.length; index++) {
    const hasStaticKey = pattern.messages[index].includes('s')
    const payload = hasStaticKey ? party.payload : undefined

    party.onMessage(index + 1)

    if (senderOf(index) === role) {
      await wire.write(toFrame(await state.writeMessage(payload)))
      continue
    }

    // The engine refuses a message that has a payload and is too short.
    const [least, most] = payload == null ? [messageLengths[index], messageLengths[index]] : [0, MAX_MESSAGE_LENGTH]
    const message = await wire.read({ least, most, ifMissing: party.ifMissing })
    const received = await state.readMessage(message).catch(err => { throw party.explain?.(err, message, index + 1) ?? err })

    if (hasStaticKey) {
      wire.throwIfFailed()
      await party.verifyPeer(received)
    }
  }
}

/**
 * The last message proves its writer's keys to its reader. Its writer has no such
 * proof: so far the peer may be a replay, or have named a key that it doesn't hold.
 */
async function confirmKeys (wire: Wire, { role, suite }: HandshakeState, transport: SplitKeys, party: Party): Promise<void> {
  party.onConfirmation?.()

  if (senderOf(suite.messageLengths.length - 1) === role) {
    transport.decrypt(await wire.read({ least: TAG_LENGTH, most: TAG_LENGTH, ifMissing: party.ifMissing }))
  } else {
    await wire.write(toFrame(transport.encryptInto(EMPTY, new Uint8Array(TAG_LENGTH))))
  }
}
