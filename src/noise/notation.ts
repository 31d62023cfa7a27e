import { InvalidConfigError } from './errors.ts'
import { ROLES } from './pattern.ts'
import { validatePattern } from './validate-pattern.ts'
import type { Pattern, Role, Token } from './pattern.ts'

interface Line {
  arrow: string
  tokens: Token[]
}

/**
 * Reads a pattern in the specification's arrow notation (7.1), and checks it.
 * One whose first message points left is taken as Bob-initiated (7.2).
 *
 * @example
 *
 * ```ts
 * import { parsePattern } from 'libp2p-noise-hfs/noise'
 *
 * const pattern = parsePattern('NK', `
 *   <- s
 *   ...
 *   -> e, es
 *   <- e, ee
 * `)
 * ```
 */
export function parsePattern (name: string, notation: string): Pattern {
  if (typeof name !== 'string' || typeof notation !== 'string') {
    throw new InvalidConfigError('parsePattern takes a name and the arrow notation, both strings')
  }

  const refuse = (fault: string): never => {
    throw new InvalidConfigError(`pattern ${name} is invalid: ${fault}`)
  }

  const texts = notation.split(/[\r\n]+/).map(line => line.trim()).filter(line => line !== '')

  if (texts[0] === `${name}:`) {
    texts.shift()
  }

  const parseLine = (text: string): Line => {
    const arrow = text.slice(0, 2)
    const rest = text.slice(2).trim()

    if (arrow !== '->' && arrow !== '<-') {
      refuse(`the line "${text}" must start with "->" or "<-"`)
    }

    return { arrow, tokens: rest === '' ? [] : rest.split(',').map(token => token.trim() as Token) }
  }

  const dots = texts.indexOf('...')
  const before = texts.slice(0, Math.max(dots, 0)).map(parseLine)
  const lines = texts.slice(dots + 1).map(parseLine)
  const first = lines[0]?.arrow

  if (lines.some((line, index) => (line.arrow === first) !== (index % 2 === 0))) {
    refuse('its messages must alternate in direction (7.1)')
  }

  if (new Set(before.map(line => line.arrow)).size < before.length) {
    refuse('a side has at most one pre-message (7.1)')
  }

  const preMessage = (role: Role): Token[] => before.find(line => (line.arrow === first) === (role === 'initiator'))?.tokens ?? []

  return validatePattern({
    name,
    preMessages: { initiator: preMessage('initiator'), responder: preMessage('responder') },
    messages: lines.map(line => first === '->' ? line.tokens : line.tokens.map(mirror))
  })
}

/** Writes a pattern in arrow notation, in canonical form. */
export function formatPattern (pattern: Pattern): string {
  const line = (tokens: readonly Token[], index: number): string => `${index % 2 === 0 ? '->' : '<-'} ${tokens.join(', ')}`.trimEnd()
  const before = ROLES.flatMap((role, index) => pattern.preMessages[role].length > 0 ? [line(pattern.preMessages[role], index)] : [])

  return [...before, ...(before.length > 0 ? ['...'] : []), ...pattern.messages.map(line)].join('\n')
}

/** A token as it is written once the roles are swapped (7.2). */
export function mirror (token: Token): Token {
  if (token === 'es') {
    return 'se'
  }

  return token === 'se' ? 'es' : token
}
