import { CLASSICAL, GO_STOCK, GO_TLS, HYBRID, JS_NODE, RUST_TLS, TLS, withFlags } from '../peers.ts'
import { bothWays, pairCheck } from '../section.ts'
import { judgeNodes, judgeTls, judgeTlsRefusal } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'
import type { Judge, KeyExchange, Role } from '../verdict.ts'

const MLKEM: KeyExchange = { name: 'X25519MLKEM768', codePoint: '0x11ec', postQuantum: true }
const X25519: KeyExchange = { name: 'X25519', codePoint: '0x001d', postQuantum: false }
const P256: KeyExchange = { name: 'P-256', codePoint: '0x0017', postQuantum: false }

const RETRIED = true

const OURS = withFlags(JS_NODE, '--offer', [HYBRID, TLS, CLASSICAL].join())
const OURS_WITH_TLS_LAST = withFlags(JS_NODE, '--offer', [HYBRID, CLASSICAL, TLS].join())

/** What a program gets whose go.mod names a version before 1.24 */
const GO_CLASSICAL: Peer = { ...GO_TLS, name: `${GO_TLS.name} with \`tlsmlkem=0\``, env: { GODEBUG: 'tlsmlkem=0' } }

/** With no fallback, its dialer sends the ClientHello without waiting for the echo */
const RUST_TLS_ONLY: Peer = { ...withFlags(RUST_TLS, '--tls-only'), name: `${RUST_TLS.name} with only TLS` }

export function tls (): Section {
  return {
    title: `Our node with \`${TLS}\`: a ping, and \`securityOf\` against the group that the other stack reports`,
    corner: 'case',
    checks: [...verdicts(), ...policy(), ...retries(), ...order()]
  }
}

function verdicts (): Check[] {
  return [
    ...[GO_TLS, RUST_TLS, RUST_TLS_ONLY].flatMap(other => bothWays(`${other.name}: ${MLKEM.name}`, OURS, other, on(MLKEM))),
    ...bothWays(`${GO_CLASSICAL.name}: ${X25519.name}`, OURS, GO_CLASSICAL, on(X25519)),
    pairCheck(`${RUST_TLS.name}, and we have only X25519: ${X25519.name}`, 'we dial', withGroups(OURS, 'X25519'), RUST_TLS, on(X25519)('dialer'))
  ]
}

function policy (): Check[] {
  const guarded = withFlags(OURS, '--require-post-quantum')
  const refused = (ours: Role): Judge => run => judgeTlsRefusal(run, ours)

  return [
    ...[GO_TLS, RUST_TLS].flatMap(other => bothWays(`the policy admits ${other.name}`, guarded, other, on(MLKEM))),
    ...bothWays(`the policy refuses ${GO_CLASSICAL.name}`, guarded, GO_CLASSICAL, refused),
    // Its server takes the hybrid whenever the client has it.
    pairCheck(`the policy refuses ${RUST_TLS.name} on ${X25519.name}`, 'we dial', withGroups(guarded, 'X25519'), RUST_TLS, refused('dialer')),
    pairCheck(`the policy refuses ${RUST_TLS.name} on ${X25519.name}`, 'we listen', RUST_TLS, preferringX25519(guarded), refused('listener'))
  ]
}

/**
 * A server sends a HelloRetryRequest if the client sent no key share for the group that it chooses
 */
function retries (): Check[] {
  const ours = preferringX25519(OURS)

  return [
    // The first key share is classical and the outcome is not, and then the reverse.
    ...[GO_TLS, RUST_TLS].map(other => (
      pairCheck(`${other.name} asks for a retry: ${MLKEM.name}`, 'we dial', ours, other, on(MLKEM, RETRIED)('dialer'))
    )),
    pairCheck(`we ask ${RUST_TLS.name} for a retry: ${X25519.name}`, 'we listen', RUST_TLS, ours, on(X25519, RETRIED)('listener')),
    // Go sends a key share for X25519 too.
    pairCheck(`we ask ${GO_TLS.name} for a retry: ${P256.name}`, 'we listen', GO_TLS, withGroups(OURS, 'P-256'), on(P256, RETRIED)('listener'))
  ]
}

function order (): Check[] {
  const kept = withFlags(OURS_WITH_TLS_LAST, '--keep-order')

  return [
    pairCheck(`TLS last in our list, unmodified ${GO_STOCK.name}: TLS`, 'we dial', OURS_WITH_TLS_LAST, GO_STOCK, run => judgeNodes(run, TLS)),
    ...[GO_TLS, RUST_TLS].flatMap(other => [
      pairCheck(`TLS last in our list, ${other.name}: ${MLKEM.name}`, 'we dial', OURS_WITH_TLS_LAST, other, on(MLKEM)('dialer')),
      pairCheck(`control: with \`keepOrder\`, ${other.name}: \`${CLASSICAL}\``, 'we dial', kept, other, run => judgeNodes(run, CLASSICAL))
    ])
  ]
}

/**
 * `groups` is in OpenSSL's syntax
 */
function withGroups (node: Peer, groups: string): Peer {
  return withFlags(node, '--tls-groups', groups)
}

function preferringX25519 (node: Peer): Peer {
  return withGroups(node, 'X25519/X25519MLKEM768')
}

function on (exchange: KeyExchange, retried = false): (ours: Role) => Judge {
  return ours => run => judgeTls(run, ours, exchange, retried)
}
