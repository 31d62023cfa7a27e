import { sum } from './bytes.ts'
import type { Layout, Step } from './layout.ts'
import type { Role } from './patterns/pattern.ts'
import type { Token } from './tokens.ts'

/** Where in a handshake an event happened. */
export interface TracePosition {
  /** The side that reports it. */
  role: Role

  /** The handshake message, counted from 1. */
  message: number

  /** Whether this side writes or reads that message. */
  action: 'write' | 'read'
}

/** A token has been processed. Its `mix` events come just before. A hybrid `e` has one for each half in a psk pattern. */
export interface TokenTrace {
  /** Tells the events apart. */
  type: 'token'

  /** The token. */
  token: Token

  /** The bytes that it takes up in the message, with its tag. */
  length: number

  /** Whether those bytes are encrypted. */
  encrypted: boolean
}

/** A token changed the chaining key. */
export interface MixTrace {
  /** Tells the events apart. */
  type: 'mix'

  /** The token that gave the input. */
  token: Token

  /** The operation of section 5.2. */
  operation: 'MixKey' | 'MixKeyAndHash'

  /** Whether the chaining key now depends on a KEM's secret. */
  postQuantum: boolean
}

/** A whole message has been written or read. */
export interface MessageTrace {
  /** Tells the events apart. */
  type: 'message'

  /** The bytes of the whole message. */
  length: number

  /** The bytes of its payload, without the tag. */
  payloadLength: number

  /** Whether the payload is encrypted. */
  encrypted: boolean

  /** Whether the payload's key depends on a KEM's secret. */
  postQuantum: boolean
}

/** A step of a handshake. It has sizes and names only, and never a key or a payload. */
export type TraceEvent = TracePosition & (TokenTrace | MixTrace | MessageTrace)

/** A key of the hybrid family has two parts, and in psk mode each of them is mixed. */
export function tokenTraces (position: TracePosition, { token, parts, fields, mix, protection, after }: Step): TraceEvent[] {
  const events: TraceEvent[] = []

  if (mix != null) {
    for (let i = 0; i < Math.max(1, parts.length); i++) {
      events.push({ ...position, type: 'mix', token, operation: mix, postQuantum: after === 'post-quantum' })
    }
  }

  events.push({ ...position, type: 'token', token, length: sum(fields), encrypted: protection !== 'clear' })

  return events
}

export function messageTrace (position: TracePosition, message: Layout['messages'][0], payloadLength: number): TraceEvent {
  const encrypted = message.protection !== 'clear'
  const postQuantum = message.protection === 'post-quantum'

  return { ...position, type: 'message', length: message.length + payloadLength, payloadLength, encrypted, postQuantum }
}
