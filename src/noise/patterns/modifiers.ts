import { TOKENS } from '../tokens.ts'
import { mirror } from './notation.ts'
import { hasKemKeys, usesKem } from './pattern.ts'
import { checkerFor } from './validate-pattern.ts'
import type { Pattern } from './pattern.ts'

export const MODIFIER = /^(fallback|hfs|psk(0|[1-9]\d{0,2}))$/
const CLASSICAL_ONLY = '"fallback" is defined for classical patterns only'

/** Applies one modifier that matches `MODIFIER`. The result keeps the name and is not yet validated. */
export function applyModifier (pattern: Pattern, modifier: string): Pattern {
  if (modifier === 'fallback') {
    return fallback(pattern)
  }

  return modifier === 'hfs' ? hfs(pattern) : psk(pattern, Number(modifier.slice('psk'.length)))
}

/** 10.2: Alice's first message becomes a pre-message, and Bob the initiator. */
function fallback (pattern: Pattern): Pattern {
  const [first, ...rest] = pattern.messages
  const check = checkerFor(pattern.name)

  check(!usesKem(pattern), CLASSICAL_ONLY)
  check(
    rest.length > 0 && ['e', 'e,s'].includes(first.join()),
    '"fallback" needs an interactive pattern whose first message is "e" or "e, s" (10.2). Noise Pipes falls back from IK to XXfallback'
  )

  return {
    name: pattern.name,
    preMessages: { initiator: pattern.preMessages.responder, responder: [...first, ...pattern.preMessages.initiator] },
    messages: rest.map(message => message.map(mirror))
  }
}

/** `e1` follows the first `e`, or that message's first DH so that it is encrypted. `ekem1` follows `ee`. */
function hfs (pattern: Pattern): Pattern {
  const messages = pattern.messages.map(message => [...message])
  const withE = messages.find(message => message.includes('e')) ?? []
  const withEe = messages.find(message => message.includes('ee')) ?? []
  const check = checkerFor(pattern.name)

  check(!pattern.preMessages.responder.includes('e'), CLASSICAL_ONLY)
  check(
    withE.length > 0 && withEe.length > 0 && !hasKemKeys(pattern),
    '"hfs" needs a classical interactive pattern, not a one-way, PQNoise or hybrid one'
  )

  const firstDh = withE.findIndex(token => TOKENS[token].type === 'dh')

  withE.splice((firstDh >= 0 ? firstDh : withE.indexOf('e')) + 1, 0, 'e1')
  withEe.splice(withEe.indexOf('ee') + 1, 0, 'ekem1')

  return { ...pattern, messages }
}

/** 9.4: `psk0` opens the first message, and `pskN` closes message N. */
function psk (pattern: Pattern, position: number): Pattern {
  const messages = pattern.messages.map(message => [...message])
  const count = `${messages.length} message${messages.length === 1 ? '' : 's'}`

  checkerFor(pattern.name)(position <= messages.length, `it has ${count}, so its psk modifiers go from psk0 to psk${messages.length}`)

  if (position === 0) {
    messages[0].unshift('psk')
  } else {
    messages[position - 1].push('psk')
  }

  return { ...pattern, messages }
}
