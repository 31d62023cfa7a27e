import { sum } from '../../noise/bytes.ts'
import { peerOf, senderOf } from '../../noise/patterns/pattern.ts'
import { layoutOf } from '../../noise/suite.ts'
import type { Protection, Step as LaidOutStep } from '../../noise/layout.ts'
import type { Role } from '../../noise/patterns/pattern.ts'
import type { Suite } from '../../noise/suite.ts'
import type { Mix, Token } from '../../noise/tokens.ts'
import type { TraceEvent } from '../../noise/trace.ts'

/** One part of a message, and under each role what that party does for it. */
export interface Step extends Record<Role, string> {
  /** What it adds to the message, with any tag. */
  bytes: number
  protection: Protection
  encrypted: boolean

  /** Whether it is encrypted under a key that depends on a secret. With a psk modifier, a public `e` alone sets a key (9.2). */
  secret: boolean

  /** Whether it is encrypted under a key that depends on a KEM's secret. */
  postQuantum: boolean
}

export interface TokenStep extends Step {
  token: Token
  mix: Mix | null
}

export interface Steps {
  tokens: TokenStep[]
  payload: Step
}

/**
 * The steps of the message at `index` in `suite`. `sender` is the party's first role, which a fallback swaps.
 * `read` is what the other party traced as it read the message, and shows where a doomed attempt failed.
 */
export function stepsOf (suite: Suite, index: number, sender: Role, read: TraceEvent[]): Steps {
  const { steps, fields, length, protection } = layoutOf(suite).messages[index]
  const role = senderOf(index)
  const done = read.filter(event => event.type !== 'mix').length

  function actions (position: number, writes: string, reads: string): Record<Role, string> {
    const unread = position === done ? 'fails' : 'skips'
    const other = position < done ? reads : unread

    return sender === 'initiator' ? { initiator: writes, responder: other } : { initiator: other, responder: writes }
  }

  return {
    tokens: steps.map((step, position) => ({
      token: step.token,
      mix: step.mix ?? null,
      ...sent(sum(step.fields), step.protection),
      ...actions(position, describe(step, role, true), describe(step, peerOf(role), false))
    })),
    payload: { ...sent(length - sum(fields), protection), ...actions(steps.length, 'sends', 'reads') }
  }
}

function sent (bytes: number, protection: Protection): Omit<Step, Role> {
  const postQuantum = protection === 'post-quantum'

  return { bytes, protection, encrypted: protection !== 'clear', secret: postQuantum || protection === 'classical', postQuantum }
}

/** In the words of section 5.3, where `re` and `rs` are the peer's keys. */
function describe (step: LaidOutStep, role: Role, writes: boolean): string {
  switch (step.type) {
    case 'key':
      return writes ? `sends ${step.key}` : `reads r${step.key}`
    case 'dh':
      return `DH(${step[role]}, r${step[peerOf(role)]})`
    case 'kem':
      return writes ? `Encaps(r${step.key})` : `Decaps(${step.key})`
    default:
      return 'adds psk'
  }
}
