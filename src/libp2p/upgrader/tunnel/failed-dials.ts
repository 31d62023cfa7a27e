// A listener whose policy refuses WebRTC can close it before the dial has reached the upgrader.
// `@libp2p/webrtc` then times out, or rejects with a bare `RTCErrorEvent`.
import { peerIdFromString } from '@libp2p/peer-id'
import { UnexpectedEndError } from '../../../errors.ts'
import { createAttempt } from '../../attempt.ts'
import type { Attempt } from '../../attempt.ts'
import type { NodeSecurity } from '../../node-security.ts'
import type { Dialer } from '../redials.ts'
import type { Connection } from '@libp2p/interface'

/** Gives such a dial the reason of this node's own policy, if that was sure to refuse it too. */
export function explainFailedDials (node: NodeSecurity, dialer: Dialer, hasNoTunnel: (attempt: Attempt) => boolean): void {
  const dial = dialer.dial.bind(dialer)

  async function explain (remoteAddr: Connection['remoteAddr'], err: Error | Event): Promise<never> {
    const peer = /\/webrtc(?:-direct\/certhash\/[^/]+)?\/p2p\/(\w+)$/.exec(String(remoteAddr))?.[1]

    if (peer != null && (err as Error).name !== 'PostQuantumRequiredError') {
      const attempt = { ...createAttempt('outbound', { remoteAddr } as Connection), peerId: peerIdFromString(peer) }

      if (hasNoTunnel(attempt) && await node.wouldRefuse(attempt)) {
        await node.admit(attempt, undefined)
      }
    }

    throw err instanceof Event
      ? new UnexpectedEndError('the peer closed the WebRTC connection while it was set up, as it does when its policy refuses', { cause: err })
      : err
  }

  dialer.dial = async (address, ...args) => dial(address, ...args).catch(async err => explain(address as Connection['remoteAddr'], err))
}
