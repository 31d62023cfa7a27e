import { DH_TOKENS, peerOf } from '../../noise/pattern.ts'
import type { Role, Token } from '../../noise/pattern.ts'
import type { MessageTrace, MixTrace, TokenTrace, TraceEvent, TracePosition } from '../../noise/trace.ts'

/** One part of a message, and under each role what that party does for it. */
export interface Step extends Record<Role, string> {
  /** What it adds to the message, with any tag. */
  bytes: number
  encrypted: boolean

  /** Whether it is encrypted under a key that depends on a secret. With a psk modifier, a public `e` alone sets a key (9.2). */
  secret: boolean

  /** Whether it is encrypted under a key that depends on a KEM's secret. */
  postQuantum: boolean
}

export interface TokenStep extends Step {
  token: Token
  mix: MixTrace['operation'] | null
}

export interface Steps {
  tokens: TokenStep[]
  payload: Step
}

/** Pairs the two parties' traces of the message that has just been read. `events` has all so far. */
export function stepsOf (sender: Role, events: Record<Role, TraceEvent[]>): Steps {
  const last = events[sender].at(-1) as MessageTrace & TracePosition

  // A fallback starts a new handshake, in which the party has the other role.
  const handshake = events[sender].filter(({ role }) => role === last.role)
  const isField = (event: TraceEvent): event is TracePosition & (TokenTrace | MessageTrace) => event.type !== 'mix' && event.message === last.message
  const written = handshake.filter(isField)
  const read = events[peerOf(sender)].filter(({ role }) => role !== last.role).filter(isField)

  const steps = written.map((event, index) => {
    const position = handshake.indexOf(event)
    const previous = handshake[position - 1]
    const mix = event.type === 'token' && previous?.type === 'mix' ? previous : undefined
    const earlier = handshake.slice(0, position).filter(other => other.type === 'mix').filter(other => other !== mix)
    const unread = index === read.length ? 'fails' : 'skips'
    const actions = { [sender]: describe(event), [peerOf(sender)]: index < read.length ? describe(read[index]) : unread }

    return {
      ...(event.type === 'token' ? { token: event.token, mix: mix?.operation ?? null } : {}),
      bytes: event.type === 'token' ? event.length : written.slice(0, -1).reduce((rest, { length }) => rest - length, event.length),
      encrypted: event.encrypted,
      secret: event.encrypted && earlier.some(({ token }) => token !== 'e'),
      postQuantum: event.encrypted && earlier.some(({ postQuantum }) => postQuantum),
      initiator: actions.initiator,
      responder: actions.responder
    }
  })

  return { tokens: steps.slice(0, -1) as TokenStep[], payload: steps[steps.length - 1] }
}

/** In the words of section 5.3, where `re` and `rs` are the peer's keys. */
function describe (event: TracePosition & (TokenTrace | MessageTrace)): string {
  const writes = event.action === 'write'

  if (event.type === 'message') {
    return writes ? 'sends' : 'reads'
  }

  const { token } = event

  if (DH_TOKENS.includes(token)) {
    return event.role === 'initiator' ? `DH(${token[0]}, r${token[1]})` : `DH(${token[1]}, r${token[0]})`
  }

  if (token.includes('kem')) {
    return `${writes ? 'Encaps(r' : 'Decaps('}${token.replace('kem', '')})`
  }

  if (token === 'psk') {
    return 'adds psk'
  }

  return writes ? `sends ${token}` : `reads r${token}`
}
