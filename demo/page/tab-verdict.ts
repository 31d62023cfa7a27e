import { securityOf } from 'libp2p-noise-hfs'
import { element, fact } from './dom.ts'
import { blankFacts } from './outcome.ts'
import { formatBytes } from './units.ts'
import type { Verdict } from './verdict.ts'
import type { Connection } from '@libp2p/interface'
import type { PostQuantumReport } from 'libp2p-noise-hfs'

export const STARTING: Verdict = { tone: 'busy', title: 'Joining the relay…', explanation: 'This tab is asking the demo’s relay for an address at which another tab can find it.' }
export const WAITING: Verdict = { tone: 'idle', title: 'Waiting for a second tab', explanation: 'Open one with the link. It dials this tab by itself.' }
export const DIALING: Verdict = { tone: 'busy', title: 'Connecting…', explanation: 'The tabs are meeting at the relay, opening a WebRTC link and running the handshake inside it.' }
export const REDIALING: Verdict = { tone: 'busy', title: 'Trying again…', explanation: 'The WebRTC link did not open in time, so the handshake has not begun.' }
export const CONNECTED: Verdict = { tone: 'post-quantum', title: 'Connected, direct and post-quantum', explanation: 'The relay only introduced the tabs. Stop the demo with Ctrl-C in its terminal, and messages still arrive.' }
export const CLOSED: Verdict = { tone: 'idle', title: 'The other tab closed', explanation: 'Its end of the link is gone. A tab also hangs up when it reloads, or when a newer tab dials it.' }
export const NO_RELAY: Verdict = { tone: 'failed', title: 'The relay can’t be reached', explanation: 'Two tabs need it to meet. Start the demo again, and open the address that it prints.' }
export const BAD_LINK: Verdict = { tone: 'failed', title: 'This link names no tab', explanation: 'What follows ?tab= is not a peer id. Check that all of the link was copied.' }

export function dialFailure (err: unknown): Verdict {
  // WebRTC may fail with an event, which has no name or message of its own.
  const cause = err instanceof Error ? `${err.name}: ${err.message}` : 'WebRTC gave no reason'

  if (/NO_RESERVATION|CONNECTION_FAILED/.test(cause)) {
    return { tone: 'failed', title: 'The other tab was not found', explanation: 'The relay has no tab with the id in this link. That tab was closed, or reloaded and has a new id.' }
  }

  const hint = /Timeout|RTCPeerConnection/.test(cause) ? ' A VPN, a firewall or a privacy setting may keep WebRTC from reaching this machine’s own address.' : ''

  return { tone: 'failed', title: 'The tabs could not connect', explanation: `${cause.replace(/\.$/, '')}.${hint}` }
}

export function linkFailure ({ name, message }: Error): Verdict {
  if (name === 'TimeoutError') {
    return { tone: 'failed', title: 'The other tab stopped answering', explanation: 'It may have crashed, been put to sleep, or closed before it could say so.' }
  }

  return { tone: 'failed', title: 'The link failed', explanation: `${name}: ${message}` }
}

/** What the connection says of itself. Nothing here is assumed. */
export function connectionFacts (connection?: Connection): HTMLElement[] {
  if (connection == null) {
    return blankFacts(['Address', 'Path', 'Protocol', 'Post-quantum'])
  }

  const { postQuantum, keyExchange = 'unverified' } = securityOf(connection)
  const address = connection.remoteAddr.toString()

  return [
    fact('Address', element('code', '', address), address.includes('/p2p-circuit/webrtc/') ? element('span', 'muted', ' (the part before /webrtc is where they met)') : undefined),
    fact('Path', `${connection.direct ? 'Direct' : 'Relayed'}, with ${connection.limits == null ? 'no limits' : 'limits'}`),
    fact('Protocol', element('code', '', String(connection.encryption))),
    fact('Post-quantum', element('b', 'answer', postQuantum ? 'Yes' : 'No'), ' ', element('code', 'muted', keyExchange))
  ]
}

export function nodeFacts ({ bytes }: PostQuantumReport, hasRelay: boolean): HTMLElement[] {
  const count = (length: number, kind: string): HTMLElement => element('span', 'count', `${formatBytes(length)} ${kind}`)

  return [
    fact('Traffic', count(bytes.postQuantum, 'post-quantum,'), ' ', count(bytes.classical, 'classical,'), ' ', count(bytes.unverified, 'unverified')),
    fact('Relay', hasRelay ? 'Running' : 'Stopped')
  ]
}
