import { InvalidConfigError } from './errors.ts'
import { DH_TOKENS, ROLES, TOKENS, hasKemKeys, hasToken, isOneWay, peerOf, senderOf } from './pattern.ts'
import type { Pattern, Role, Token } from './pattern.ts'

/** Checks a pattern against sections 7.3 and 9.3 and their PQNoise forms, and returns a frozen copy. */
export function validatePattern (pattern: Pattern): Pattern {
  const copy = frozenCopy(pattern)
  const rules = new Rules(copy)

  copy.messages.forEach((message, index) => {
    for (const token of message) {
      rules.token(senderOf(index), token, `message ${index + 1}`)
    }

    rules.encrypts(senderOf(index), `the payload of message ${index + 1}`)
  })

  rules.transport()

  return copy
}

function frozenCopy (pattern: Pattern): Pattern {
  const { name, preMessages, messages } = pattern ?? {}

  if (typeof name !== 'string' || !Array.isArray(messages) || ![preMessages?.initiator, preMessages?.responder, ...messages].every(Array.isArray)) {
    throw new InvalidConfigError('a pattern needs a name, preMessages for both roles, and messages')
  }

  return Object.freeze({
    name,
    preMessages: Object.freeze({
      initiator: Object.freeze([...preMessages.initiator]),
      responder: Object.freeze([...preMessages.responder])
    }),
    messages: Object.freeze(messages.map(message => Object.freeze([...message])))
  })
}

/** Follows a handshake token by token, with no keys. */
class Rules {
  readonly #pattern: Pattern
  readonly #sent: Record<Role, Set<Token>>
  /** The tokens that have put a secret into the chaining key. */
  readonly #mixed = new Set<Token>()

  constructor (pattern: Pattern) {
    this.#pattern = pattern
    this.#sent = { initiator: new Set(pattern.preMessages.initiator), responder: new Set(pattern.preMessages.responder) }

    this.#require(/^[A-Za-z0-9+/]+$/.test(pattern.name), 'its name may have only letters, digits, "+" and "/" (8)')
    this.#require(pattern.messages.length > 0, 'it has no message')
    this.#require(!hasKemKeys(pattern) || !hasToken(pattern, ...DH_TOKENS, 'e1', 'ekem1'), '"ekem" and "skem" need e and s to be KEM keys, so they can\'t stand with DH or hfs tokens')

    for (const role of ROLES) {
      this.#require(['', 'e', 's', 'e,s'].includes(pattern.preMessages[role].join()), `the ${role}'s pre-message must be "e", "s" or "e, s" (7.1)`)
    }
  }

  token (sender: Role, token: Token, where: string): void {
    const at = `"${token}" in ${where}`
    this.#require(TOKENS.includes(token), `${at} is not a token: they are ${TOKENS.join(', ')}`)

    if (token === 'psk') {
      this.#mixed.add(token)
    } else if (DH_TOKENS.includes(token)) {
      this.#require(!this.#mixed.has(token), `${at} repeats a DH (7.3, rule 3)`)
      this.#needsKey('initiator', token[0] as Token, at)
      this.#needsKey('responder', token[1] as Token, at)
      this.#mixed.add(token)
    } else {
      this.#require(!this.#sent[sender].has(token), `${at} is sent twice by the ${sender} (7.3, rule 2)`)

      if (token !== 'e' && token !== 'ekem') {
        this.encrypts(sender, at, token === 'ekem1')
      }

      if (token.includes('kem')) {
        this.#needsKey(peerOf(sender), token.replace('kem', '') as Token, at)
        this.#mixed.add(token)
      }

      this.#sent[sender].add(token)
    }
  }

  /** A key that lacks the sender's own randomness would repeat, nonce and all, if the peer's messages were replayed. */
  encrypts (sender: Role, what: string, isEkem1 = false): void {
    const sent = this.#sent[sender]
    const mixed = this.#mixed
    const encapsulated = sent.has('ekem') || sent.has('skem') || sent.has('ekem1')

    // With a psk anywhere in the pattern, the peer's "e" alone makes a key (9.2).
    if (mixed.has('psk') || (mixed.size === 0 && hasToken(this.#pattern, 'psk') && this.#sent[peerOf(sender)].has('e'))) {
      this.#require(sent.has('e') || encapsulated, `the ${sender} encrypts ${what} under a psk pattern's key, before its own "e", "ekem" or "skem" (9.3)`)
    } else if (hasKemKeys(this.#pattern) && mixed.size > 0) {
      this.#require(encapsulated || this.#sent[peerOf(sender)].has('ekem'), `the ${sender} encrypts ${what} under a key that has none of its own randomness (7.3, rule 4)`)
    }

    // IKhfs and KKhfs put "ekem1" between "ee" and "se". It is no secret, and "ee" has made the key fresh.
    if (isEkem1 && mixed.has('ee')) {
      return
    }

    const needs: Array<[Token, Token]> = sender === 'initiator' ? [['se', 'ee'], ['ss', 'es']] : [['es', 'ee'], ['ss', 'se']]

    for (const [after, needed] of needs) {
      this.#require(!mixed.has(after) || mixed.has(needed), `the ${sender} encrypts ${what} after "${after}" without "${needed}" (7.3, rule 4)`)
    }
  }

  transport (): void {
    this.#require(this.#mixed.size > 0, 'it mixes no secret, so anyone could compute its keys')

    for (const role of ROLES) {
      // Otherwise a pattern would look hybrid and not be.
      this.#require(!this.#sent[role].has('e1') || this.#sent[peerOf(role)].has('ekem1'), `the ${role}'s "e1" gets no "ekem1"`)

      if (role === 'initiator' || !isOneWay(this.#pattern)) {
        this.encrypts(role, 'transport messages')
      }
    }
  }

  #needsKey (owner: Role, key: Token, at: string): void {
    this.#require(this.#sent[owner].has(key), `${at} needs the ${owner}'s "${key}", which has not been sent (7.3, rule 1)`)
  }

  #require (condition: boolean, fault: string): void {
    if (!condition) {
      throw new InvalidConfigError(`pattern ${this.#pattern.name} is invalid: ${fault}`)
    }
  }
}
