import { HoldingRelay } from '../holding-relay.ts'
import { formatRun, runPair } from '../pair.ts'
import {
  CLASSICAL, DRAFT, GO_HOST, HYBRID, JS_NODE, JS_NODE_WITH_DRAFT, RUST_HOST, RUST_STOCK, STOCK_NODES, withFlags
} from '../peers.ts'
import { judgeNodes } from '../verdict.ts'
import type { Peer } from '../peers.ts'
import type { Check, Section } from '../section.ts'

export function pipelining (): Section {
  const only = (protocol: string): Peer => withFlags(JS_NODE, '--offer', protocol)
  const guarded = (node: Peer): Peer => withFlags(node, '--require-post-quantum')

  return {
    title: 'Pipelining: the last proposal and message 1 reach the listener in one write',
    corner: 'dialer and listener',
    checks: [
      ...STOCK_NODES.map(node => check(`ours to ${node.name}, on the fallback`, JS_NODE, node, CLASSICAL)),
      check(`ours, hybrid only, to the ${GO_HOST.name}`, only(HYBRID), GO_HOST, HYBRID),
      check(`ours, hybrid only, to the ${RUST_HOST.name}`, only(DRAFT), RUST_HOST, DRAFT),
      check(`ours with the policy to the ${GO_HOST.name}`, guarded(JS_NODE), GO_HOST, HYBRID),
      check(`ours with the policy to the ${RUST_HOST.name}`, guarded(JS_NODE_WITH_DRAFT), RUST_HOST, DRAFT),
      check(`${RUST_STOCK.name} to ours`, RUST_STOCK, JS_NODE, CLASSICAL),
      check(`the ${RUST_HOST.name} to ours`, withFlags(RUST_HOST, '--hybrid-only'), JS_NODE_WITH_DRAFT, DRAFT),
      check('control: ours waits if a fallback remains', JS_NODE, GO_HOST, HYBRID, 'waited for the echo')
    ]
  }
}

function check (
  row: string, dialer: Peer, listener: Peer, security: string, expected: HoldingRelay['outcome'] = 'pipelined'
): Check {
  return {
    row,
    column: 'result',
    needs: [dialer.build, listener.build].filter(build => build != null),
    async run () {
      const relay = new HoldingRelay(security)
      const run = await runPair(dialer, listener, { route: async port => relay.start(port) })
      const problems = judgeNodes(run, security)

      relay.stop()

      if (relay.outcome !== expected) {
        problems.push(`on ${security} the dialer ${relay.outcome}, and should have ${expected}`)
      }

      return { problems, log: formatRun(run), detail: relay.outcome }
    }
  }
}
