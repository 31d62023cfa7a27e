import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { printable } from '../options/warn.ts'
import { HYBRID_PROTOCOLS, PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Findings } from './survey.ts'
import type { PeerId } from '@libp2p/interface'

/** The verdict on one address. docs/cli.md describes each field. */
export interface ProbeResult {
  address: string
  postQuantum: boolean
  peerId: string | null
  protocols: string[]
  error: string | null
  refused: string[]
  handshake: string | null
  keyType: string | null
  muxers: string[]
  binding: boolean | null
  milliseconds: number | null
  warnings: string[]
}

const MAX_MUXERS = 16
const MAX_MUXER_LENGTH = 64

export function judge (address: string, expected: PeerId | undefined, findings: Findings): ProbeResult {
  const { accepted, handshakes, failures } = findings
  const best = handshakes.at(0)
  const error = findFault(expected, findings) ?? null
  const postQuantum = error == null && best != null && best.protocol !== CLASSICAL_PROTOCOL

  return {
    address,
    postQuantum,
    peerId: best?.peerId.toString() ?? null,
    protocols: bestFirst(accepted, best?.protocol),
    error,
    refused: failures.map(({ protocol }) => protocol),
    handshake: best?.protocol ?? null,
    keyType: best?.peerId.type ?? null,
    muxers: best?.muxers.slice(0, MAX_MUXERS).map(id => printable(id, MAX_MUXER_LENGTH)) ?? [],
    binding: best == null ? null : handshakes.some(({ signedProtocols }) => signedProtocols != null),
    milliseconds: best == null ? null : Math.round(best.milliseconds * 10) / 10,
    warnings: findWarnings(findings, postQuantum, error)
  }
}

function findWarnings ({ hungUpOn, handshakes, failures, interruption }: Findings, postQuantum: boolean, error: string | null): string[] {
  const best = handshakes.at(0)
  const warnings = []

  if (best != null) {
    warnings.push(...failures.map(({ protocol, reason }) => protocol === CLASSICAL_PROTOCOL ? undefined : reason))
    warnings.push(best.confirmed ? undefined : 'it sent nothing after the handshake, as a node without muxers does')
  }

  // A dialer with the default options proposes HYBRID_PROTOCOL first, whichever id passed here.
  if (postQuantum ? hungUpOn.includes(HYBRID_PROTOCOL) : hungUpOn.length > 0) {
    warnings.push(`it hung up when offered ${hungUpOn.join(', ')}, so a dialer that proposes one can't fall back`)
  }

  if (interruption != null && interruption !== error) {
    warnings.push(`it may accept more protocols, since a later connection failed (${interruption})`)
  }

  return warnings.filter(warning => warning != null)
}

function findFault (
  expected: PeerId | undefined, { accepted, declined, handshakes, failures, interruption }: Findings
): string | undefined {
  const best = handshakes.at(0)

  if (best == null) {
    return failures.at(0)?.reason ?? interruption ??
      (accepted.length > 0 ? undefined : 'it accepts none of the security protocols that were proposed')
  }

  if (expected != null && !best.peerId.equals(expected)) {
    return `another peer answered: expected ${expected}, but this is ${best.peerId}`
  }

  // Behind a load balancer, another connection may have reached another node.
  const isOnePeer = handshakes.every(({ peerId }) => peerId.equals(best.peerId))
  const signed = isOnePeer ? handshakes.flatMap(({ signedProtocols }) => signedProtocols ?? []) : []
  const stripped = declined.find(protocol => signed.includes(protocol))

  return stripped == null
    ? undefined
    : `downgrade: ${stripped} came back declined, yet the peer signed a list that has it, so something on the path alters proposals`
}

/** Another id ranks as a hybrid once its handshake has shown that it is one, and otherwise just above plaintext. */
function bestFirst (accepted: string[], verified: string | undefined): string[] {
  const others = accepted.filter(id => id !== PLAINTEXT_PROTOCOL)
  const order = [...HYBRID_PROTOCOLS, verified, CLASSICAL_PROTOCOL, TLS_PROTOCOL, ...others, PLAINTEXT_PROTOCOL]

  return accepted.toSorted((one, other) => order.indexOf(one) - order.indexOf(other))
}
