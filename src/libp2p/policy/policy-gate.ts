import { withDeadline } from '../deadline.ts'
import { PostQuantumRequiredError } from '../errors.ts'
import { Judge } from './judge.ts'
import type { PostQuantumPolicyInit, Refusal } from './interface.ts'
import type { Objection } from './judge.ts'
import type { PeerMarks } from './peer-marks.ts'
import type { Attempt, Gate } from '../upgrader/gate.ts'
import type { PeerId } from '@libp2p/interface'

/** As long as libp2p gives an upgrade. A dry run outlives the upgrade, and so can't use its signal. */
const DRY_RUN_TIMEOUT_MS = 10_000

export interface PolicyGateInit extends Pick<PostQuantumPolicyInit, 'require' | 'dryRun'> {
  postQuantum: ReadonlySet<string>
  marks: PeerMarks
  onRefusal(refusal: Refusal, message: string): void
}

/** Turns the judge's objections into refusals or, in a dry run, into reports. */
export class PolicyGate implements Gate {
  readonly #init: PolicyGateInit
  readonly #judge: Judge

  constructor (init: PolicyGateInit) {
    this.#init = init
    this.#judge = new Judge(init.require, init.marks)
  }

  async admit (attempt: Attempt): Promise<void> {
    if (this.#init.postQuantum.has(attempt.protocol)) {
      return
    }

    if (this.#init.dryRun === true) {
      // Only after the handshake, which names the peer. Nothing waits for it, so a slow answer fails no connection.
      if (attempt.verified) {
        void this.#rehearse(attempt)
      }

      return
    }

    const objection = await this.#judge.object(attempt, attempt.signal)

    if (objection != null) {
      const { cause } = objection

      throw new PostQuantumRequiredError(this.#report(attempt, objection), cause == null ? undefined : { cause })
    }
  }

  async wouldRefuse (attempt: Attempt): Promise<boolean> {
    if (this.#init.dryRun === true || this.#init.postQuantum.has(attempt.protocol)) {
      return false
    }

    const objection = await withDeadline(0, async () => this.#judge.object(attempt, attempt.signal)).catch(() => undefined)

    // A failure to decide may pass before the fallback is needed.
    return objection != null && !('cause' in objection)
  }

  knows (peerId: PeerId | undefined): boolean {
    return peerId != null && this.#init.marks.has(peerId)
  }

  async #rehearse (attempt: Attempt): Promise<void> {
    const objection = await this.#judge.object(attempt, AbortSignal.timeout(DRY_RUN_TIMEOUT_MS))

    if (objection != null) {
      this.#report(attempt, objection)
    }
  }

  #report ({ peerId, protocol, direction, remoteAddr }: Attempt, { reason, text }: Objection): string {
    const enforced = this.#init.dryRun !== true
    const party = `${peerId == null ? '' : ` with ${peerId}`}${remoteAddr == null ? '' : ` (${direction}, ${remoteAddr})`}`
    const message = `${enforced ? 'refused' : 'would have refused'} ${protocol}${party}: it is not a post-quantum connection, and ${text}`

    this.#init.onRefusal({ ...peerId == null ? {} : { peerId }, protocol, direction, remoteAddr, reason, enforced }, message)

    return message
  }
}
