import { InvalidConfigError } from './errors.ts'
import { mirror } from './notation.ts'
import { DH_TOKENS, hasKemKeys, hasToken } from './pattern.ts'
import type { Pattern, Token } from './pattern.ts'

export const MODIFIER = /^(fallback|hfs|psk(0|[1-9]\d{0,2}))$/

/** Applies one modifier that matches `MODIFIER`. The result keeps the name and is not yet validated. */
export function applyModifier (pattern: Pattern, modifier: string): Pattern {
  const refuse = (fault: string): never => {
    throw new InvalidConfigError(`pattern ${pattern.name} is invalid: ${fault}`)
  }

  if (modifier === 'fallback') {
    return fallback(pattern, refuse)
  }

  const messages = pattern.messages.map(message => [...message])

  if (modifier === 'hfs') {
    addHfs(pattern, messages, refuse)
  } else {
    addPsk(Number(modifier.slice('psk'.length)), messages, refuse)
  }

  return { ...pattern, messages }
}

/** 10.2: Alice's first message becomes a pre-message, and Bob the initiator. */
function fallback (pattern: Pattern, refuse: (fault: string) => never): Pattern {
  const [first, ...rest] = pattern.messages

  if (hasKemKeys(pattern) || hasToken(pattern, 'e1')) {
    refuse('"fallback" is defined for classical patterns only')
  }

  if (rest.length === 0 || !['e', 'e,s'].includes(first.join())) {
    refuse('"fallback" needs an interactive pattern whose first message is "e" or "e, s" (10.2). Noise Pipes falls back from IK to XXfallback')
  }

  return {
    name: pattern.name,
    preMessages: { initiator: pattern.preMessages.responder, responder: [...first, ...pattern.preMessages.initiator] },
    messages: rest.map(message => message.map(mirror))
  }
}

/** `e1` follows the first `e`, or that message's first DH so that it is encrypted. `ekem1` follows `ee`. */
function addHfs (pattern: Pattern, messages: Token[][], refuse: (fault: string) => never): void {
  const withE = messages.find(message => message.includes('e'))
  const withEe = messages.find(message => message.includes('ee'))

  if (pattern.preMessages.responder.includes('e')) {
    refuse('"fallback" is defined for classical patterns only')
  }

  if (withE == null || withEe == null) {
    refuse('"hfs" needs a classical interactive pattern, not a one-way or PQNoise one')
  }

  const firstDh = withE.findIndex(token => DH_TOKENS.includes(token))

  withE.splice((firstDh >= 0 ? firstDh : withE.indexOf('e')) + 1, 0, 'e1')
  withEe.splice(withEe.indexOf('ee') + 1, 0, 'ekem1')
}

/** 9.4: `psk0` opens the first message, and `pskN` closes message N. */
function addPsk (position: number, messages: Token[][], refuse: (fault: string) => never): void {
  if (position > messages.length) {
    refuse(`it has ${messages.length} message${messages.length === 1 ? '' : 's'}, so its psk modifiers go from psk0 to psk${messages.length}`)
  }

  if (position === 0) {
    messages[0].unshift('psk')
  } else {
    messages[position - 1].push('psk')
  }
}
