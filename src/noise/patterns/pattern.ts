import { sum } from '../bytes.ts'
import { TOKENS } from '../tokens.ts'
import type { Token, TokenRule } from '../tokens.ts'

/** The side that sends the first handshake message, or the other. */
export type Role = 'initiator' | 'responder'

/** A handshake pattern in canonical form (7.2): the initiator sends first, and senders alternate. */
export interface Pattern {
  /** As in a protocol name, with modifiers: `XXhfs+psk3`. */
  readonly name: string

  /** Each side's keys that the other knows in advance. */
  readonly preMessages: Readonly<Record<Role, readonly Token[]>>

  /** The tokens of each handshake message. */
  readonly messages: ReadonlyArray<readonly Token[]>
}

export const ROLES: readonly Role[] = ['initiator', 'responder']

// The encrypter's patterns stand apart from the full table, to keep that out of its bundle.
export const XX = withoutPreMessages('XX', ['e'], ['e', 'ee', 's', 'es'], ['s', 'se'])
export const XX_HFS = withoutPreMessages('XXhfs', ['e', 'e1'], ['e', 'ee', 'ekem1', 's', 'es'], ['s', 'se'])
export const PQ_XX = withoutPreMessages('pqXX', ['e'], ['ekem', 's'], ['skem', 's'], ['skem'])
export const HYBRID_XX = withoutPreMessages('hybridXX', ['e'], ['ekem', 'e', 'ee', 's', 'es'], ['skem', 's', 'se'], ['skem'])

function withoutPreMessages (name: string, ...messages: Token[][]): Pattern {
  return { name, preMessages: { initiator: [], responder: [] }, messages }
}

export function peerOf (role: Role): Role {
  return role === 'initiator' ? 'responder' : 'initiator'
}

/** The sender of the message at `index`, counted from 0. */
export function senderOf (index: number): Role {
  return ROLES[index % 2]
}

export function hasToken (pattern: Pattern, ...tokens: Token[]): boolean {
  return pattern.messages.some(message => message.some(token => tokens.includes(token)))
}

export function sends (pattern: Pattern, role: Role, token: Token): boolean {
  return pattern.messages.some((message, index) => senderOf(index) === role && message.includes(token))
}

/** Whether `e` and `s` are KEM keys, as in PQNoise. In the hybrid family they are DH keys as well. */
export function hasKemKeys (pattern: Pattern): boolean {
  return hasRule(pattern, rule => rule.type === 'kem' && rule.key !== 'e1')
}

/** Whether `e` and `s` are DH keys. */
export function hasDhKeys (pattern: Pattern): boolean {
  return hasRule(pattern, rule => rule.type === 'dh') || !hasKemKeys(pattern)
}

export function usesKem (pattern: Pattern): boolean {
  return hasRule(pattern, rule => rule.type === 'kem')
}

function hasRule (pattern: Pattern, test: (rule: TokenRule) => boolean): boolean {
  return pattern.messages.some(message => message.some(token => test(TOKENS[token])))
}

/** `NNfallback` has one message too, but both sides have an ephemeral key. */
export function isOneWay (pattern: Pattern): boolean {
  return pattern.messages.length === 1 && !pattern.preMessages.responder.includes('e')
}

/** The keys that one side must bring to a pattern. */
export interface RequiredKeys {
  /** Whether it has a static key pair. */
  staticKeyPair: boolean

  /** Whether it must know the peer's static key in advance. */
  remoteStaticKey: boolean

  /** The number of pre-shared keys. */
  psks: number
}

/** Says which keys `role` must give to a handshake that runs `pattern`. */
export function requiredKeys (pattern: Pattern, role: Role): RequiredKeys {
  const { preMessages, messages } = pattern

  return {
    staticKeyPair: preMessages[role].includes('s') || sends(pattern, role, 's'),
    remoteStaticKey: preMessages[peerOf(role)].includes('s'),
    psks: sum(messages.map(message => message.filter(token => token === 'psk').length))
  }
}
