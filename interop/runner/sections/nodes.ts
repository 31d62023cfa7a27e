import { GO_HOST, JS_NODE, STOCK_NODES, withFlags } from '../peers.ts'
import { pairCheck } from '../section.ts'
import { judgeNodes } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'
import type { Judge } from '../verdict.ts'

// By default the binding is sent on /noise alone, so the three put different payloads on the wire.
const OUR_NODES = [JS_NODE, ...['off', 'enforce'].map(mode => withFlags(JS_NODE, '--transcript-binding', mode))]

export function nodes (): Section {
  return {
    title: 'Whole nodes: multistream-select, yamux and a ping, with our binding at its default, off and enforced',
    corner: 'other node',
    checks: [
      ...bothWays(GO_HOST, '/noise-mlkem768-hfs/0.2.0'),
      ...STOCK_NODES.flatMap(node => bothWays(node, '/noise'))
    ]
  }
}

function bothWays (other: Peer, security: string): Check[] {
  const row = `${other.name}, on \`${security}\``
  const judge: Judge = run => judgeNodes(run, security)

  return OUR_NODES.flatMap(ours => [
    pairCheck(row, 'we dial', ours, other, judge),
    pairCheck(row, 'we listen', other, ours, judge)
  ])
}
