import { refuseIf } from '../../errors.ts'
import { ROLES } from './pattern.ts'
import { checkerFor, validatePattern } from './validate-pattern.ts'
import type { Pattern, Role } from './pattern.ts'
import type { Token } from '../tokens.ts'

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
  refuseIf(typeof name !== 'string' || typeof notation !== 'string', 'parsePattern takes a name and the arrow notation, both strings')

  const check = checkerFor(name)
  const texts = notation.split(/[\r\n]+/).map(line => line.trim()).filter(line => line !== '')

  if (texts[0] === `${name}:`) {
    texts.shift()
  }

  const parseLine = (text: string): Line => {
    const arrow = text.slice(0, 2)
    const rest = text.slice(2).trim()
    check(arrow === '->' || arrow === '<-', `the line "${text}" must start with "->" or "<-"`)

    return { arrow, tokens: rest === '' ? [] : rest.split(',').map(token => token.trim() as Token) }
  }

  const dots = texts.indexOf('...')
  const before = texts.slice(0, Math.max(dots, 0)).map(parseLine)
  const lines = texts.slice(dots + 1).map(parseLine)
  const first = lines[0]?.arrow

  check(lines.every((line, index) => (line.arrow === first) === (index % 2 === 0)), 'its messages must alternate in direction (7.1)')
  check(new Set(before.map(line => line.arrow)).size === before.length, 'a side has at most one pre-message (7.1)')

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
  return new Map<Token, Token>([['es', 'se'], ['se', 'es']]).get(token) ?? token
}
