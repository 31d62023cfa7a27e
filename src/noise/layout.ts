import { sum } from './bytes.ts'
import { hasDhKeys, hasKemKeys, hasToken } from './patterns/pattern.ts'
import { TAG_LENGTH } from './primitives.ts'
import { TOKENS } from './tokens.ts'
import type { Pattern, Role } from './patterns/pattern.ts'
import type { Cipher, Dh, Hash, Kem, KeyAlgorithm } from './primitives.ts'
import type { KeyName, Token, TokenRule } from './tokens.ts'

/** What a suite is made from. */
export interface SuiteParts {
  /** The handshake pattern. */
  readonly pattern: Pattern

  /** For all but PQNoise patterns. */
  readonly dh?: Dh

  /** For all but classical patterns. */
  readonly kem?: Kem

  /** The cipher. */
  readonly cipher: Cipher

  /** The hash. */
  readonly hash: Hash
}

/** What hides some bytes. With `no-secret` the key comes from a public `e` alone (9.2), so anyone can compute it. */
export type Protection = 'clear' | 'no-secret' | 'classical' | 'post-quantum'

/** A token's rule, and what follows from its place in a suite. */
export type Step = TokenRule & {
  token: Token

  /** The length of each public key or ciphertext that it sends. */
  parts: number[]

  /** The same on the wire, with any tags. */
  fields: number[]
  protection: Protection

  /** What the key gives once this token is done. */
  after: Protection
}

export interface Layout {
  preMessages: Record<Role, Step[]>

  /** `fields` are those of all the steps. `length` counts an empty payload, and `protection` is the payload's. */
  messages: Array<{ steps: Step[], fields: number[], length: number, protection: Protection }>
}

/** Follows a handshake with no keys, to find the size and the protection of all that it sends. */
export function layOut (suite: SuiteParts): Layout {
  const { pattern } = suite
  let key: Protection = 'clear'

  function stepOf (token: Token): Step {
    const rule = TOKENS[token]
    const mix = rule.mix ?? (hasToken(pattern, 'psk') ? rule.mixInPskMode : undefined)
    const parts = partsOf(suite, rule)
    const protection = rule.sealed === true ? key : 'clear'

    if (rule.type === 'kem') {
      key = 'post-quantum'
    } else if (rule.mix != null && key !== 'post-quantum') {
      key = 'classical'
    } else if (mix != null && key === 'clear') {
      key = 'no-secret'
    }

    return { ...rule, token, mix, parts, fields: parts.map(length => withTag(length, protection)), protection, after: key }
  }

  return {
    preMessages: { initiator: pattern.preMessages.initiator.map(stepOf), responder: pattern.preMessages.responder.map(stepOf) },
    messages: pattern.messages.map(tokens => {
      const steps = tokens.map(stepOf)
      const fields = steps.flatMap(step => step.fields)

      return { steps, fields, length: withTag(sum(fields), key), protection: key }
    })
  }
}

/** The algorithm of each part of a key, in the order in which they are sent. */
export function algorithmsOf ({ pattern, dh, kem }: SuiteParts, key: KeyName): KeyAlgorithm[] {
  return (key === 'e1' ? [kem] : [hasDhKeys(pattern) && dh, hasKemKeys(pattern) && kem].filter(Boolean)) as KeyAlgorithm[]
}

function partsOf (suite: SuiteParts, rule: TokenRule): number[] {
  if (rule.type === 'key') {
    return algorithmsOf(suite, rule.key).map(algorithm => algorithm.publicKeyLength)
  }

  return rule.type === 'kem' ? [(suite.kem as Kem).ciphertextLength] : []
}

function withTag (length: number, protection: Protection): number {
  return protection === 'clear' ? length : length + TAG_LENGTH
}
