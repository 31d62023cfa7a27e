// Dialing again without TLS, when it can't use a peer's certificate.
import { foresee, wouldRefuse } from '../../node-security.ts'
import { TLS_PROTOCOL } from '../../protocols.ts'
import { Redials } from './redials.ts'
import type { Dialer } from './redials.ts'
import type { Dial } from '../../node-security.ts'
import type { Upgrader } from '@libp2p/interface'

type Outbound = Pick<Dial, 'node' | 'attempt' | 'signal'>

export function attachRedials (dialer: Dialer): Redials | undefined {
  return new Redials(dialer)
}

/** Calls `negotiate` with the upgrader whose encrypters it should propose, and asks for a second dial if that would help. */
export async function withTlsFallback (upgrader: Upgrader, negotiate: (proposer: Upgrader) => Promise<unknown>, dial: Outbound): Promise<unknown> {
  const { node: { redials }, attempt } = dial
  const proposer = redials?.setbackOf(attempt) === 'unusable-tls' ? withoutTls(upgrader) : upgrader

  try {
    return await negotiate(proposer)
  } catch (err) {
    if (await canDoWithoutTls(proposer, dial)) {
      redials?.ask(err as Error, attempt, 'unusable-tls')
    }

    throw err
  }
}

/**
 * `@libp2p/tls` can't use py-libp2p's certificate, or one from a wrong clock. Such a peer must stay reachable on /noise. An
 * attacker gains nothing by faking this failure: it has the same effect as stripping the offer of TLS, and meets the same
 * defences.
 */
async function canDoWithoutTls (proposer: Upgrader, { node, attempt, signal }: Outbound): Promise<boolean> {
  const encrypters = node.encrypters(proposer)
  const fallback = encrypters.at(encrypters.findIndex(({ protocol }) => protocol === TLS_PROTOCOL) + 1)

  return attempt.unusableCertificate === true && fallback != null && !await wouldRefuse(node, foresee(attempt, fallback), signal)
}

/**
 * The node's own list keeps TLS, and the binding signs that list. So a peer that has both TLS and the binding sees a
 * downgrade.
 */
function withoutTls (upgrader: Upgrader): Upgrader {
  const connectionEncrypters = new Map(upgrader.getConnectionEncrypters())

  connectionEncrypters.delete(TLS_PROTOCOL)

  return Object.create(upgrader, { connectionEncrypters: { value: connectionEncrypters } })
}
