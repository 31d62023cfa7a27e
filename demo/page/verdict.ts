import { DowngradeDetectedError, UnexpectedPeerError } from 'libp2p-noise-hfs'
import { ECHO_PROTOCOL } from '../echo-protocol.ts'
import { TIMEOUT_SECONDS } from './dial.ts'
import type { Attempt } from './dial.ts'

/** What an attempt came to, in words. */
export interface Verdict {
  tone: 'idle' | 'busy' | 'post-quantum' | 'classical' | 'refused' | 'failed'
  title: string
  explanation: string
}

// What multistream-select says of a refusal, or of bytes that it can't read. libp2p passes on only the message.
const ANSWERED = /could not negotiate|Missing newline|too long/

export function verdictOn (attempt: Attempt): Verdict {
  const { offers, protocol, remotePeer, error } = attempt

  if (remotePeer != null && protocol === offers[0]) {
    return {
      tone: 'post-quantum',
      title: 'Connected, post-quantum',
      explanation: 'The keys depend on both X25519 and ML-KEM-768. A recording of this connection stays closed to a future quantum computer.'
    }
  }

  if (remotePeer != null) {
    return {
      tone: 'classical',
      title: 'Connected, but classical',
      explanation: 'The hybrid offer was declined, so the page fell back to /noise. That is safe today, but a future quantum computer could open a recording.'
    }
  }

  if (error instanceof DowngradeDetectedError) {
    return {
      tone: 'refused',
      title: 'Downgrade refused',
      explanation: 'The hybrid offer came back declined, yet the peer signed a list that includes it. Someone on the path altered the offer, so the page hung up before it sent its identity or your message.'
    }
  }

  if (error instanceof UnexpectedPeerError) {
    return {
      tone: 'refused',
      title: 'Another peer answered',
      explanation: 'The peer at this address is not the one that /p2p/ names, so the page hung up. Check the id: a peer that restarts may have a new one.'
    }
  }

  return { tone: 'failed', ...failure(attempt) }
}

export function whyNoEcho ({ error, timedOut }: Attempt): string {
  if (error?.name === 'UnsupportedProtocolError') {
    return `None: this peer doesn’t offer ${ECHO_PROTOCOL}.`
  }

  return timedOut ? `None within ${TIMEOUT_SECONDS} seconds.` : `None: ${error?.message}.`
}

function failure ({ reached, timedOut, protocol, error }: Attempt): Omit<Verdict, 'tone'> {
  if (timedOut) {
    return {
      title: 'The peer did not answer',
      explanation: `The page gave up after ${TIMEOUT_SECONDS} seconds. ${reached ? 'The WebSocket opened, but what listens there may not be a libp2p node.' : 'The host may be down or behind a firewall.'}`
    }
  }

  if (!reached) {
    return {
      title: 'The peer could not be reached',
      explanation: 'No WebSocket opened at this address, and browsers don’t say why. Check the host and the port, and that the peer, or this demo, is still running.'
    }
  }

  if (protocol == null && !ANSWERED.test(error?.message ?? '')) {
    return {
      title: 'The peer hung up',
      explanation: 'The WebSocket opened, and was closed or reset before a security protocol was agreed. The peer may be at its connection limit, or stopping. Try again.'
    }
  }

  if (protocol == null) {
    return {
      title: 'No security protocol was agreed',
      explanation: 'The WebSocket opened, but the peer accepted neither the hybrid nor /noise. It may speak only TLS, or not be a libp2p node.'
    }
  }

  return {
    title: 'The connection failed',
    explanation: `The peer accepted ${protocol}, but the connection could not be set up. The error below names the cause.`
  }
}
