import { attemptOf } from './gate.ts'
import type { Attempt, Gate } from './gate.ts'
import type { NodeEncrypter } from './node-encrypters.ts'
import type { MessageStream, SecureConnectionOptions } from '@libp2p/interface'

/** What the policy means for one pipelined dial. */
export interface DialPlan {
  /** The index of the last encrypter that the dialer would accept. */
  last: number

  /** Rejects if the policy refuses that one too. */
  admit?(): Promise<void>

  /**
   * Is told that the last proposal had no echo, and whether the listener answered it. If the dial would
   * have gone on to a fallback, it rejects with that refusal, which the policy reports and counts.
   */
  refuseFallback?(answered: boolean): Promise<void>
}

export type DialPlanner = (encrypters: NodeEncrypter[], stream: MessageStream, options: SecureConnectionOptions) => Promise<DialPlan>

export function plannerOf (gate: Gate): DialPlanner {
  return async (encrypters, stream, options) => {
    const attempts = encrypters.map(({ protocol }) => attemptOf(stream, protocol, 'outbound', options))
    const last = await lastAcceptable(gate, encrypters, attempts)
    const fallback = attempts.at(last + 1)

    return {
      last,
      admit: async () => gate.admit(attempts[last]),
      async refuseFallback (answered) {
        // A relay drops the "na" of a listener that then hangs up, so there a hang-up has to stand for it.
        const hungUpBehindRelay = String(fallback?.remoteAddr).includes('/p2p-circuit') && options.signal?.aborted !== true

        if (fallback != null && (answered || hungUpBehindRelay)) {
          await gate.admit(fallback)
        }
      }
    }
  }
}

/** A listener that declines reads message 1 as a further proposal and hangs up, so no fallback may lie behind it. */
async function lastAcceptable (gate: Gate, encrypters: NodeEncrypter[], attempts: Attempt[]): Promise<number> {
  const postQuantum = encrypters.findLastIndex(({ own }) => own?.postQuantum)

  for (let index = postQuantum + 1; index < encrypters.length; index++) {
    // A refusal should name what the peer speaks, so another's encrypter is left out only if the peer should have the hybrid.
    const mayLeaveOut = postQuantum >= 0 && (encrypters[index].own != null || gate.knows(attempts[index].peerId))

    if (!mayLeaveOut || !await gate.wouldRefuse(attempts[index])) {
      return encrypters.length - 1
    }
  }

  return postQuantum
}
