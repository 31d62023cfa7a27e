import {
  CLASSICAL, DRAFT, GO_HOST, GO_STOCK, HYBRID, JS_NODE, JS_NODE_WITH_DRAFT, PYTHON_STOCK, RUST_HOST, RUST_STOCK, STOCK_NODES, TLS, withFlags
} from '../peers.ts'
import { pairCheck } from '../section.ts'
import { judgeControl, judgeNodes } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'
import type { Judge } from '../verdict.ts'

export function nodes (): Section {
  const ours = withEachBinding(JS_NODE)
  const withTls = withFlags(JS_NODE, '--offer', [HYBRID, TLS, CLASSICAL].join())

  return {
    title: 'Whole nodes: multistream-select, yamux and a ping, with our binding at its default, off and enforced',
    corner: 'other node',
    checks: [
      ...bothWays(`${GO_HOST.name}, on \`${HYBRID}\``, ours, GO_HOST, HYBRID),
      ...STOCK_NODES.flatMap(node => bothWays(`${node.name}, on \`${CLASSICAL}\``, ours, node, CLASSICAL)),
      ...bothWays(`${PYTHON_STOCK.name}, with TLS in our list, on \`${CLASSICAL}\``, [withTls], PYTHON_STOCK, CLASSICAL)
    ]
  }
}

export function muxers (): Section {
  const node = withFlags(JS_NODE, '--mplex-first')
  const ours = [node, withFlags(node, '--offer-all-muxers')]

  return {
    title: 'Our node with mplex before yamux, with and without `offerAllMuxers`, against nodes that have only yamux',
    corner: 'other node',
    checks: [
      ...bothWays(GO_HOST.name, [node], GO_HOST, HYBRID),
      ...[GO_STOCK, RUST_STOCK].flatMap(other => bothWays(other.name, ours, other, CLASSICAL))
    ]
  }
}

export function draftId (): Section {
  const both = withEachBinding(JS_NODE_WITH_DRAFT)
  const guarded = (node: Peer): Peer => withFlags(node, '--require-post-quantum')
  const refused: Judge = run => judgeControl(run, /^the dialer exited with 1: .*post-quantum/, on(CLASSICAL))

  return {
    title: `Against the hybrid Rust host, which offers \`${DRAFT}\` and \`${CLASSICAL}\``,
    corner: 'our node',
    checks: [
      ...bothWays('with both ids, on `/0.1.0`', both, RUST_HOST, DRAFT),
      ...bothWays('with both ids and the policy, on `/0.1.0`', both.map(guarded), RUST_HOST, DRAFT),
      ...bothWays('with the default id, on `/noise`', [JS_NODE], RUST_HOST, CLASSICAL),
      pairCheck('with the default id and the policy, refuses', 'we dial', guarded(JS_NODE), RUST_HOST, refused)
    ]
  }
}

/**
 * By default the binding is sent on /noise alone, so the three put different payloads on the wire
 */
function withEachBinding (node: Peer): Peer[] {
  return [node, ...['off', 'enforce'].map(mode => withFlags(node, '--transcript-binding', mode))]
}

function on (security: string): Judge {
  return run => judgeNodes(run, security)
}

function bothWays (row: string, ours: Peer[], other: Peer, security: string): Check[] {
  return ours.flatMap(node => [
    pairCheck(row, 'we dial', node, other, on(security)),
    pairCheck(row, 'we listen', other, node, on(security))
  ])
}
