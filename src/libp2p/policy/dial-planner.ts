import { inContext } from '../../errors.ts'
import { X25519 } from '../key-exchange.ts'
import { foresee, wouldRefuse } from '../node-security.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import type { Attempt } from '../attempt.ts'
import type { Dial, DialPlanner, NoEcho, NodeEncrypter, NodePolicy, NodeSecurity } from '../node-security.ts'

export const dialPlanner: DialPlanner = { needsTunnel, lastAcceptable, waitsForEcho, explainNoEcho }

async function needsTunnel ({ policies }: NodeSecurity, attempt: Attempt, signal: AbortSignal | undefined): Promise<boolean> {
  return (await Promise.all(policies.map(async policy => policy.refuses(attempt, signal)))).includes(true)
}

/**
 * Gives the index of the last encrypter to propose. That is the last hybrid, if every fallback after it is ruled out.
 *
 * Dropping the fallbacks saves a round trip, since only the last proposal can carry message 1. A listener that declines a
 * proposal would read the message as the next proposal, and hang up.
 */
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

/**
 * A listener that declines a proposal with message 1 hangs up at once, and a relay then drops its "na". That looks like a cut.
 * So a relayed dial that skips fallbacks sends message 1 ahead only if it can still dial again to get a clear answer.
 */
function waitsForEcho ({ node: { redials }, encrypters, attempt }: Dial, last: number): boolean {
  const canDialAgain = redials != null && redials.setbackOf(attempt) == null

  return last < encrypters.length - 1 && isRelayed(attempt) && !canDialAgain
}

/**
 * Makes the error for a dial whose last proposal was not accepted. If the dial skipped a TLS that the policy would admit, this
 * asks for a new dial. If the peer declined, it puts the first skipped fallback to the policy, so that the refusal is reported.
 */
async function explainNoEcho ({ node, encrypters, attempt, signal }: Dial, { last, declined, err, context }: NoEcho): Promise<Error> {
  const fallbacks = encrypters.slice(last + 1)
  const tls = fallbacks.find(({ atBest }) => atBest?.postQuantum)
  const skippedTls = tls != null && !await wouldRefuse(node, foresee(attempt, tls), signal)

  // A relay may have dropped the peer's answer: see `waitsForEcho`.
  const mayHaveDeclined = fallbacks.length > 0 && !declined && isRelayed(attempt)

  if (!skippedTls && fallbacks.length > 0 && declined) {
    await node.admit(foresee(attempt, fallbacks[0]), signal).catch(refusal => { err.message = refusal.message })
  }

  const failure = inContext(err, context)

  if ((skippedTls || mayHaveDeclined) && signal?.aborted !== true) {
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

  // TLS is ruled out if ours is classical. It is also ruled out for a pinned peer, since it carries no proof.
  if (fallback.atBest?.postQuantum !== true || await findObjector(dial, fallback) != null) {
    return true
  }

  // The policy would admit post-quantum TLS. It is still skipped for a peer that is expected to have the hybrid.
  return expectsHybrid(dial, policy)
}

/** Finds a policy that is sure to refuse `fallback`. */
async function findObjector ({ node, attempt, signal }: Dial, fallback: NodeEncrypter): Promise<NodePolicy | undefined> {
  for (const policy of node.policies) {
    // Another package's encrypter is never ruled out for an unknown peer, which may speak nothing else. The dial then tries that
    // protocol, or the refusal names it.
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

function isRelayed ({ remoteAddr }: Attempt): boolean {
  return String(remoteAddr).includes('/p2p-circuit')
}

function isHybrid ({ own }: NodeEncrypter): boolean {
  return own?.keyExchange.postQuantum === true
}
