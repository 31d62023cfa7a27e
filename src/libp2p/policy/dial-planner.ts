import { inContext } from '../../errors.ts'
import { X25519 } from '../key-exchange.ts'
import { foresee, wouldRefuse } from '../node-security.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import type { Attempt } from '../attempt.ts'
import type { Dial, DialPlanner, NoEcho, NodeEncrypter, NodePolicy, NodeSecurity } from '../node-security.ts'

export const dialPlanner: DialPlanner = { needsTunnel, lastAcceptable, explainNoEcho }

async function needsTunnel ({ policies }: NodeSecurity, attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean> {
  return (await Promise.all(policies.map(async policy => policy.refuses(attempt, signal)))).includes(true)
}

/** Only the last proposal can carry message 1, because a listener that declines reads the message as a further proposal and hangs up. */
async function lastAcceptable (dial: Dial): Promise<number> {
  const last = dial.encrypters.length - 1
  const lastHybrid = dial.encrypters.findLastIndex(isHybrid)

  if (lastHybrid < 0) {
    return last
  }

  for (const fallback of dial.encrypters.slice(lastHybrid + 1)) {
    if (!await isRuledOut(dial, fallback)) {
      return last
    }
  }

  return lastHybrid
}

/** If the dial would have gone on to a fallback, that is tried on a new connection, or else refused now so that the refusal is reported. */
async function explainNoEcho ({ node, encrypters, attempt, signal }: Dial, { last, declined, err, context }: NoEcho): Promise<Error> {
  const fallbacks = encrypters.slice(last + 1)
  const tls = fallbacks.find(({ atBest }) => atBest?.postQuantum)
  const skippedTls = tls != null && !await wouldRefuse(node, foresee(attempt, tls), signal)
  const inTime = signal?.aborted !== true

  // A relay drops the "na" of a listener that then hangs up, so there a hang-up has to stand for it.
  const hungUpBehindRelay = String(attempt.remoteAddr).includes('/p2p-circuit') && inTime

  if (!skippedTls && fallbacks.length > 0 && (declined || hungUpBehindRelay)) {
    await node.admit(foresee(attempt, fallbacks[0]), signal).catch(refusal => { err.message = refusal.message })
  }

  const failure = inContext(err, context)

  if (skippedTls && inTime) {
    node.redials?.ask(failure, attempt, 'no-hybrid')
  }

  return failure
}

async function isRuledOut (dial: Dial, fallback: NodeEncrypter): Promise<boolean> {
  if (fallback.protocol !== TLS_PROTOCOL) {
    return await findObjector(dial, fallback) != null
  }

  const policy = await findObjector(dial, { ...fallback, atBest: X25519 })

  if (policy == null) {
    return false
  }

  // TLS carries no proof, so for a pinned peer it is refused even at its best.
  if (fallback.atBest?.postQuantum !== true || await findObjector(dial, fallback) != null) {
    return true
  }

  // Post-quantum TLS would be admitted. It is left out for a peer that won't need it, and the dial is made again if it does.
  return expectsHybrid(dial, policy)
}

/** A policy that is sure to refuse `fallback`. */
async function findObjector ({ node, attempt, signal }: Dial, fallback: NodeEncrypter): Promise<NodePolicy | undefined> {
  for (const policy of node.policies) {
    // An unknown peer may speak only another package's protocol. That is still proposed, so that it is tried or named in the refusal.
    if ((fallback.own != null || policy.knows(attempt)) && await policy.wouldRefuse(foresee(attempt, fallback), signal)) {
      return policy
    }
  }
}

async function expectsHybrid ({ node: { redials }, encrypters, attempt }: Dial, policy: NodePolicy): Promise<boolean> {
  if (attempt.peerId == null || redials == null || redials.setbackOf(attempt) != null) {
    return false
  }

  const protocol = await policy.markedOn(attempt.peerId)

  return encrypters.some(encrypter => encrypter.protocol === protocol && isHybrid(encrypter))
}

function isHybrid ({ own }: NodeEncrypter): boolean {
  return own?.keyExchange.postQuantum === true
}
