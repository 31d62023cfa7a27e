// Each function lists what is wrong with a run. An empty list is a pass.
import { HYBRID, TLS } from './peers.ts'
import { valueOf } from './program.ts'
import type { Run } from './pair.ts'
import type { Transcript } from './program.ts'

const YAMUX = '/yamux/1.0.0'

export type Judge = (run: Run) => string[]

export type Role = 'dialer' | 'listener'

/**
 * A TLS group
 */
export interface KeyExchange {
  /** As `securityOf` gives it */
  name: string

  /** As the foreign nodes print it, since each stack has names of its own */
  codePoint: string
  postQuantum: boolean
}

interface Side {
  role: Role
  other: Role
  said(word: string): string | undefined
  otherSaid(word: string): string | undefined
}

/**
 * The harness contract: both succeed, know each other, and read each other's greeting
 */
export function judgeHandshake (run: Run): string[] {
  return judge(run, ({ role, other, said, otherSaid }) => {
    const sent = otherSaid('SENT')

    if (sent?.startsWith('hello from ') !== true) {
      return [`the ${other} sent no greeting`]
    }

    return said('RECV') === sent ? [] : [`the ${role} read ${quote(said('RECV'))}, but the ${other} sent ${quote(sent)}`]
  })
}

/**
 * The whole-node contract: both succeed and know each other, and a ping crosses yamux on `security`
 */
export function judgeNodes (run: Run, security: string): string[] {
  return judge(run, ({ role, said, otherSaid }) => {
    const problems = role === 'dialer' && said('PING') == null ? ['the dialer reported no ping'] : []

    for (const [word, expected] of [['SECURITY', security], ['MUXER', YAMUX]]) {
      // Not every libp2p can tell, but one of the two must.
      const actual = said(word) ?? otherSaid(word)

      if (actual !== expected) {
        problems.push(`the ${role}'s ${word} is ${quote(actual)}, not ${expected}`)
      }
    }

    return problems
  })
}

/**
 * Whole nodes on TLS: the other stack negotiated `exchange`, and our verdict says so too
 */
export function judgeTls (run: Run, ours: Role, exchange: KeyExchange, retried: boolean): string[] {
  const problems = judgeNodes(run, TLS)

  return problems.length > 0
    ? problems
    : [
        ...expectLines(run, opposite(ours), { TLS_GROUP: exchange.codePoint, TLS_RETRY: String(retried) }),
        ...expectLines(run, ours, { KEY_EXCHANGE: exchange.name, POST_QUANTUM: String(exchange.postQuantum) })
      ]
}

/**
 * Our policy refused TLS at the ServerHello, so the other stack never finished its handshake and neither end had a connection
 */
export function judgeTlsRefusal (run: Run, ours: Role): string[] {
  const reason = ours === 'dialer' ? /^the dialer exited with 1: refused \/tls\/1\.0\.0/ : /^the dialer exited with 1/

  return [
    ...judgeControl(run, reason, run => judgeNodes(run, TLS)),
    ...expectLines(run, opposite(ours), { TLS_GROUP: undefined, PEER: undefined }),
    ...expectLines(run, ours, { REFUSED: TLS, PEER: undefined })
  ]
}

/**
 * Whole nodes on the hybrid, each of which has checked the other's ML-DSA proof
 */
export function judgeProofs (run: Run): string[] {
  const problems = judgeNodes(run, HYBRID)

  return problems.length > 0 ? problems : [...expectProved(run, 'dialer'), ...expectProved(run, 'listener')]
}

/**
 * Our pin kept the other node out. As the dialer we refused before message 3, so the other node never learned who we are.
 */
export function judgePinRefusal (run: Run, ours: Role): string[] {
  return [
    ...judgeControl(run, /^the dialer exited with 1/, run => judgeNodes(run, HYBRID)),
    ...expectLines(run, ours, { REFUSED: HYBRID, REFUSAL_REASON: 'pin-mismatch', PEER: undefined }),
    ...ours === 'dialer' ? expectLines(run, 'listener', { PEER: undefined, PEER_FINGERPRINT: undefined }) : []
  ]
}

/**
 * A negative control passes only if the ordinary judge fails it, and for the stated reason
 */
export function judgeControl (run: Run, reason: RegExp, ordinary: Judge = judgeHandshake): string[] {
  const problems = ordinary(run)

  if (problems.length === 0) {
    return ['the run passed, and it must fail']
  }

  return problems.some(problem => reason.test(problem)) ? [] : [`it failed, but not with ${reason}: ${problems.join('; ')}`]
}

function judge ({ dialer, listener }: Run, judgeSide: (side: Side) => string[]): string[] {
  if (dialer == null) {
    return [describeExit('listener', listener) ?? 'the listener never printed READY']
  }

  const exits = [describeExit('dialer', dialer), describeExit('listener', listener)].filter(exit => exit != null)

  // After a failure the missing lines would only bury its cause.
  if (exits.length > 0) {
    return exits
  }

  const ofDialer = (word: string): string | undefined => valueOf(dialer.stdout, word)
  const ofListener = (word: string): string | undefined => valueOf(listener.stdout, word)
  const sides: Side[] = [
    { role: 'dialer', other: 'listener', said: ofDialer, otherSaid: ofListener },
    { role: 'listener', other: 'dialer', said: ofListener, otherSaid: ofDialer }
  ]

  return sides.flatMap(side => [...crossCheck(side), ...judgeSide(side)])
}

function crossCheck ({ role, other, said, otherSaid }: Side): string[] {
  const problems = said('INTEROP_OK') == null ? [`the ${role} never printed INTEROP_OK`] : []
  const [seen, claimed] = [said('PEER'), otherSaid('LOCAL')]

  if (seen == null || seen === '' || seen !== claimed) {
    problems.push(`the ${role} saw peer ${quote(seen)}, but the ${other} says it is ${quote(claimed)}`)
  } else if (seen === said('LOCAL')) {
    problems.push(`the ${role} has the same id as the ${other}`)
  }

  return problems
}

/**
 * `undefined` stands for a line that must be absent
 */
export function expectLines (run: Run, role: Role, lines: Record<string, string | undefined>): string[] {
  return Object.entries(lines).flatMap(([word, expected]) => {
    const actual = valueOf(run[role]?.stdout ?? '', word)

    return actual === expected ? [] : [`the ${role}'s ${word} is ${quote(actual)}, and should be ${quote(expected)}`]
  })
}

/**
 * `receiver` saw the fingerprint that the other side says it has
 */
export function expectProved (run: Run, receiver: Role): string[] {
  const sender = opposite(receiver)
  const claimed = valueOf(run[sender]?.stdout ?? '', 'LOCAL_FINGERPRINT')

  return claimed == null ? [`the ${sender} printed no fingerprint of its own`] : expectLines(run, receiver, { PEER_FINGERPRINT: claimed })
}

function opposite (role: Role): Role {
  return role === 'dialer' ? 'listener' : 'dialer'
}

function describeExit (role: string, { failure, stderr }: Transcript): string | undefined {
  if (failure == null) {
    return undefined
  }

  const cause = valueOf(stderr, 'ERROR')

  return `the ${role} ${failure}${cause == null ? '' : `: ${cause}`}`
}

function quote (value?: string): string {
  return value == null ? 'nothing' : `"${value}"`
}
