// libp2p has no supported way to follow a connection through its upgrade, to refuse it by its encryption, or to
// send early. So this folder patches it, and test/libp2p/upgrader and test/libp2p/policy pin each patch.
//
//   guard.ts       The entries of getConnectionEncrypters(), upgradeInbound and upgradeOutbound.
//   pipelining.ts  The private _encryptOutbound, and a stream's send while it negotiates.
//
// These have to stay beside what they serve, or work without a node:
//
//   stream/raw-frame-source.ts  Wraps the raw stream's close, adds an error to its close event, and calls its sendResume.
//   stream/abort-stream.ts      Closes the WebSocket beneath a raw stream.
//   attempt.ts                  Reads the private maConn of a Connection.
//   probe/dial.ts               Wraps send on the connections that the probe opens.
import { guardEncrypters, guardUpgrades } from './guard.ts'
import { pipelineDials } from './pipelining.ts'
import type { NodeSecurity } from '../node-security.ts'
import type { Upgrader } from '@libp2p/interface'

/** Patches `upgrader` once, however often it is called. It throws if this libp2p doesn't let itself be patched. */
export function attach (node: NodeSecurity, upgrader: Upgrader): void {
  if (!node.attached.has(upgrader)) {
    guardEncrypters(node, upgrader)
    guardUpgrades(node, upgrader)
    pipelineDials(node, upgrader)
    node.attached.add(upgrader)
  }
}
