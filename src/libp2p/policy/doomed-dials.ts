// Refuses a WebRTC dial early if this node's policy is sure to refuse it later. Otherwise the listener's policy may close the
// connection first, and `@libp2p/webrtc` then reports only a timeout or a bare `RTCErrorEvent`.
import { peerIdFromString } from '@libp2p/peer-id'
import { UnexpectedEndError } from '../../errors.ts'
import { createAttempt } from '../attempt.ts'
import { wouldRefuse } from '../node-security.ts'
import type { NodeSecurity } from '../node-security.ts'
import type { Connection, Libp2pEvents, TypedEventTarget } from '@libp2p/interface'

type Address = Connection['remoteAddr']

/** The part of libp2p's transport manager that makes one connection to one address. */
interface Dialer {
  dial(address: Address, options?: { signal?: AbortSignal }): Promise<Connection>
}

const WEBRTC_PEER = /\/webrtc(?:-direct\/certhash\/[^/]+)?\/p2p\/(\w+)$/

export function refuseDoomedDials (node: NodeSecurity, components: { events: TypedEventTarget<Libp2pEvents>, transportManager?: Dialer }): void {
  const { events, transportManager: dialer } = components

  // A program that builds the policy's components by hand may leave this one out.
  if (dialer == null) {
    return
  }

  const dial = dialer.dial.bind(dialer)

  dialer.dial = async (remoteAddr, options) => {
    const peer = WEBRTC_PEER.exec(String(remoteAddr))?.[1]

    if (peer == null) {
      return dial(remoteAddr, options)
    }

    const attempt = { ...createAttempt('outbound', { remoteAddr } as Connection), peerId: peerIdFromString(peer) }
    const doomed = new AbortController()
    const signal = AbortSignal.any(options?.signal == null ? [doomed.signal] : [doomed.signal, options.signal])

    async function check (): Promise<void> {
      if (node.tunnels?.isRuledOut(attempt) !== false && await wouldRefuse(node, attempt)) {
        doomed.abort()
      }
    }

    // WebRTC is set up over a relayed connection. Once identify has run there, we know the peer's mark and whether it has the tunnel.
    events.addEventListener('peer:identify', check)

    try {
      await check()
      doomed.signal.throwIfAborted()

      return await dial(remoteAddr, { ...options, signal })
    } catch (err) {
      if (doomed.signal.aborted && (err as Error).name !== 'PostQuantumRequiredError') {
        await node.admit(attempt, options?.signal)
      }

      throw err instanceof Event ? new UnexpectedEndError('the peer hung up while WebRTC was set up, perhaps by its policy', { cause: err }) : err
    } finally {
      events.removeEventListener('peer:identify', check)
    }
  }
}
