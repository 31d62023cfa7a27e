import { equalBytes } from '@noble/ciphers/utils.js'
import { bytesToHex, randomBytes } from '@noble/hashes/utils.js'
import { EMPTY } from '../../noise/bytes.ts'
import { formatPattern } from '../../noise/patterns/notation.ts'
import { peerOf } from '../../noise/patterns/pattern.ts'
import { Conversation } from '../../vectors/conversation.ts'
import { handshakeLength, hasStaleKey, keysNeeded } from '../../vectors/protocol.ts'
import { stepsOf } from './steps.ts'
import type { Steps } from './steps.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { TraceEvent } from '../../noise/trace.ts'
import type { Party } from '../../vectors/conversation.ts'
import type { Protocol } from '../../vectors/protocol.ts'

/** One handshake as it ran. `explain --json` prints it, so its fields are public. */
export interface Walkthrough {
  protocol: string

  /** The lines of the arrow notation. */
  pattern: string[]

  /** With a fallback pattern, the protocol of the first message. */
  fallbackFrom?: string

  /** By algorithm. */
  providers: Record<string, string | undefined>
  messages: WalkedMessage[]
  totals: Cost & Record<Role, Cost>
  handshakeHash: string
}

export interface WalkedMessage extends Steps {
  sender: Role
  bytes: number
  milliseconds: Record<Role, number>
}

/** The bytes sent and the time spent. */
export interface Cost {
  bytes: number
  milliseconds: number
}

/** Runs a handshake with fresh keys and empty payloads, and records what each party traced. */
export async function walkThrough (protocol: Protocol): Promise<Walkthrough> {
  const { suite, attempt } = protocol
  const events: TraceEvent[] = []
  const conversation = await freshConversation(protocol, events)
  const messages: WalkedMessage[] = []

  while (messages.length < handshakeLength(protocol)) {
    const { sender } = conversation
    const index = attempt == null ? messages.length : Math.max(messages.length - 1, 0)
    const start = performance.now()
    const message = await conversation.write(EMPTY)
    const written = performance.now()
    await conversation.read(message)
    const times = { [sender]: rounded(written - start), [peerOf(sender)]: rounded(performance.now() - written) }
    const reads = events.splice(0).filter(({ action }) => action === 'read')

    messages.push({
      sender,
      bytes: message.length,
      milliseconds: { initiator: times.initiator, responder: times.responder },
      ...stepsOf(messages.length === 0 ? attempt ?? suite : suite, index, sender, reads)
    })
  }

  const hash = conversation.handshakeHash('initiator')

  if (hash == null || !equalBytes(hash, conversation.handshakeHash('responder') ?? EMPTY)) {
    throw new Error(`the two sides of ${suite.name} ended with different handshake hashes`)
  }

  const primitives = [suite.dh, suite.kem, suite.cipher, suite.hash].filter(part => part != null)

  return {
    protocol: suite.name,
    pattern: formatPattern(suite.pattern).split('\n'),
    fallbackFrom: attempt?.name,
    providers: Object.fromEntries(primitives.map(part => [part.name, part.provider])),
    messages,
    totals: totalsOf(messages),
    handshakeHash: bytesToHex(hash)
  }
}

async function freshConversation (protocol: Protocol, events: TraceEvent[]): Promise<Conversation> {
  const { keyAlgorithm } = protocol.suite
  const pairs = { initiator: await keyAlgorithm.generateKeyPair(), responder: await keyAlgorithm.generateKeyPair() }
  const stale = await keyAlgorithm.generateKeyPair()
  const psks = Array.from({ length: keysNeeded(protocol, 'initiator').psks }, () => randomBytes(32))

  const party = (role: Role): Party => ({
    ...protocol,
    psks,
    staticKeyPair: pairs[role],
    remoteStaticKey: (hasStaleKey(protocol, role) ? stale : pairs[peerOf(role)]).publicKey,
    trace: event => { events.push(event) }
  })

  return new Conversation(party('initiator'), party('responder'))
}

function totalsOf (messages: WalkedMessage[]): Walkthrough['totals'] {
  const costOf = (role: Role): Cost => ({
    bytes: messages.reduce((sum, { sender, bytes }) => sum + (sender === role ? bytes : 0), 0),
    milliseconds: rounded(messages.reduce((sum, { milliseconds }) => sum + milliseconds[role], 0))
  })

  const initiator = costOf('initiator')
  const responder = costOf('responder')

  return { bytes: initiator.bytes + responder.bytes, milliseconds: rounded(initiator.milliseconds + responder.milliseconds), initiator, responder }
}

function rounded (milliseconds: number): number {
  return Math.round(milliseconds * 1000) / 1000
}
