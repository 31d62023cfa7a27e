// Browsers and other runtimes run this too, so nothing that it imports may need Node.
import { bytesToHex } from '@noble/hashes/utils.js'
import { PeerError, reasonOf } from '../errors.ts'
import { ROLES, peerOf } from '../noise/patterns/pattern.ts'
import { VectorFormatError, decodeVector } from './format.ts'
import { fixedConversation } from './inputs.ts'
import { handshakeLength, loadProtocol } from './protocol.ts'
import type { Conversation } from './conversation.ts'
import type { VectorMessage } from './format.ts'
import type { SuiteOptions } from '../crypto/suite-from-name.ts'

/** A vector ran, and says something other than what the engine did. */
export class VectorMismatchError extends Error {
  override readonly name = 'VectorMismatchError'
}

/** What was compared, and found equal. */
export interface Replay {
  protocolName: string
  handshakeMessages: number
  transportMessages: number
  handshakeHash: boolean
}

/**
 * Replays one entry of a file's `vectors`, as `JSON.parse` gives it. Each message
 * is written by its sender and read by the other party. It resolves only if all
 * matches. It rejects with `VectorMismatchError` at the first difference, and
 * with another error if the vector can't be run.
 */
export async function replayVector (json: unknown, options: SuiteOptions = {}): Promise<Replay> {
  const { protocolName, attempt, inputs, messages, handshakeHash } = decodeVector(json)
  const protocol = await loadProtocol(protocolName, { ...options, attempt })
  const handshakeMessages = handshakeLength(protocol)

  if (messages.length < handshakeMessages) {
    throw new VectorFormatError(`messages must list at least the ${handshakeMessages} of the handshake, and lists ${messages.length}`)
  }

  const conversation = await fixedConversation(protocol, inputs)

  for (const [index, message] of messages.entries()) {
    const phase = index < handshakeMessages ? 'handshake' : 'transport'

    await replayMessage(conversation, message, `message ${index + 1} (${phase}, from the ${conversation.sender})`)
  }

  if (handshakeHash != null) {
    ROLES.forEach(party => { compare(`the ${party}'s handshake hash`, handshakeHash, conversation.handshakeHash(party)) })
  }

  return { protocolName, handshakeMessages, transportMessages: messages.length - handshakeMessages, handshakeHash: handshakeHash != null }
}

async function replayMessage (conversation: Conversation, { payload, ciphertext }: VectorMessage, what: string): Promise<void> {
  const reader = peerOf(conversation.sender)

  compare(what, ciphertext, await conversation.write(payload))

  const received = await conversation.read(ciphertext).catch((err: unknown) => {
    throw err instanceof PeerError ? new VectorMismatchError(`${what} is refused by the ${reader}: ${reasonOf(err)}`) : err
  })

  if (received != null) {
    compare(`the payload read from ${what}`, payload, received)
  }
}

function compare (what: string, expected: Uint8Array, computed: Uint8Array = new Uint8Array(0)): void {
  const differing = expected.findIndex((byte, index) => byte !== computed[index])

  if (differing < 0 && expected.length === computed.length) {
    return
  }

  const offset = differing < 0 ? expected.length : differing
  const excerpt = (bytes: Uint8Array): string => offset < bytes.length ? bytesToHex(bytes.subarray(offset, offset + 8)) : 'nothing'
  const lengths = expected.length === computed.length ? '' : ` (${expected.length} and ${computed.length} bytes in all)`

  throw new VectorMismatchError(`${what} differs at offset ${offset}: expected ${excerpt(expected)}, computed ${excerpt(computed)}${lengths}`)
}
