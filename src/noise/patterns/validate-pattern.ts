import { refuseIf } from '../../errors.ts'
import { TOKENS } from '../tokens.ts'
import { ROLES, hasKemKeys, hasToken, isOneWay, peerOf, senderOf } from './pattern.ts'
import type { Pattern, Role } from './pattern.ts'
import type { Token } from '../tokens.ts'

/** 7.3, rule 4: after the first DH of a pair, a side may encrypt only once the second is done too. */
const DH_PAIRS: Record<Role, Token[][]> = { initiator: [['se', 'ee'], ['ss', 'es']], responder: [['es', 'ee'], ['ss', 'se']] }

/** Checks a pattern against sections 7.3 and 9.3 and their forms for KEMs, and returns a frozen copy. */
export function validatePattern (given: Pattern): Pattern {
  const pattern = frozenCopy(given)
  const sent = { initiator: new Set(pattern.preMessages.initiator), responder: new Set(pattern.preMessages.responder) }
  /** The tokens that have put a secret into the chaining key. */
  const mixed = new Set<Token>()
  const check = checkerFor(pattern.name)

  function checkToken (sender: Role, token: Token, at: string): void {
    const rule = TOKENS[token]
    const checkSent = (owner: Role, key: Token): void => {
      check(sent[owner].has(key), `${at} needs the ${owner}'s "${key}", which has not been sent (7.3, rule 1)`)
    }

    if (rule.type === 'dh') {
      check(!mixed.has(token), `${at} repeats a DH (7.3, rule 3)`)
      ROLES.forEach(role => { checkSent(role, rule[role]) })
    } else if (rule.type !== 'psk') {
      check(!sent[sender].has(token), `${at} is sent twice by the ${sender} (7.3, rule 2)`)
    }

    if (rule.sealed === true) {
      checkEncryption(sender, at, rule.type === 'kem')
    }

    if (rule.type === 'kem') {
      checkSent(peerOf(sender), rule.key)
    }

    if (rule.mix != null) {
      mixed.add(token)
    }

    sent[sender].add(token)
  }

  /** A key that lacks the sender's own randomness would repeat, nonce and all, if the peer's messages were replayed. */
  function checkEncryption (sender: Role, what: string, isCiphertext = false): void {
    const encrypts = `the ${sender} encrypts ${what}`
    const encapsulated = [...sent[sender]].some(token => TOKENS[token].type === 'kem')

    // With a psk anywhere in the pattern, the peer's "e" alone makes a key (9.2).
    if (mixed.has('psk') || (mixed.size === 0 && hasToken(pattern, 'psk') && sent[peerOf(sender)].has('e'))) {
      check(sent[sender].has('e') || encapsulated, `${encrypts} under a psk pattern's key, before its own "e", "ekem" or "skem" (9.3)`)
    } else if (hasKemKeys(pattern) && mixed.size > 0) {
      const usedOwnE = sent[peerOf(sender)].has('ekem') || mixed.has('ee') || mixed.has(sender === 'initiator' ? 'es' : 'se')
      check(encapsulated || usedOwnE, `${encrypts} under a key that has none of its own randomness (7.3, rule 4)`)
    }

    // A KEM's ciphertext is no secret, so a fresh key is enough for it. IKhfs and hybridIK send one before "se".
    if (!(isCiphertext && (encapsulated || mixed.has('ee')))) {
      for (const [first, second] of DH_PAIRS[sender]) {
        check(!mixed.has(first) || mixed.has(second), `${encrypts} after "${first}" without "${second}" (7.3, rule 4)`)
      }
    }
  }

  check(/^[A-Za-z0-9+/]+$/.test(pattern.name), 'its name may have only letters, digits, "+" and "/" (8)')
  check(pattern.messages.length > 0, 'it has no message')

  for (const role of ROLES) {
    const isLegal = ['[]', '["e"]', '["s"]', '["e","s"]'].includes(JSON.stringify(pattern.preMessages[role]))
    check(isLegal, `the ${role}'s pre-message must be "e", "s" or "e, s" (7.1)`)
  }

  pattern.messages.forEach((message, index) => message.forEach(token => {
    const known = Object.keys(TOKENS)
    check(known.includes(token), `"${token}" in message ${index + 1} is not a token: they are ${known.join(', ')}`)
  }))

  check(!hasKemKeys(pattern) || !hasToken(pattern, 'e1', 'ekem1'), '"ekem" and "skem" can\'t stand with hfs tokens')

  pattern.messages.forEach((message, index) => {
    message.forEach(token => { checkToken(senderOf(index), token, `"${token}" in message ${index + 1}`) })
    checkEncryption(senderOf(index), `the payload of message ${index + 1}`)
  })

  check(mixed.size > 0, 'it mixes no secret, so anyone could compute its keys')

  for (const role of ROLES) {
    // Otherwise a pattern would look hybrid and not be.
    check(!sent[role].has('e1') || sent[peerOf(role)].has('ekem1'), `the ${role}'s "e1" gets no "ekem1"`)

    if (role === 'initiator' || !isOneWay(pattern)) {
      checkEncryption(role, 'transport messages')
    }
  }

  return pattern
}

/** Makes a function that refuses the named pattern unless a condition holds. */
export function checkerFor (name: string): (condition: boolean, fault: string) => void {
  return (condition, fault) => { refuseIf(!condition, `pattern ${name} is invalid: ${fault}`) }
}

function frozenCopy (pattern: Pattern): Pattern {
  const { name, preMessages, messages } = pattern ?? {}
  const frozen = (tokens: readonly Token[]): readonly Token[] => Object.freeze([...tokens])

  refuseIf(
    typeof name !== 'string' || !Array.isArray(messages) ||
      ![preMessages?.initiator, preMessages?.responder, ...messages].every(Array.isArray),
    'a pattern needs a name, preMessages for both roles, and messages'
  )

  return Object.freeze({
    name,
    preMessages: Object.freeze({ initiator: frozen(preMessages.initiator), responder: frozen(preMessages.responder) }),
    messages: Object.freeze(messages.map(frozen))
  })
}
