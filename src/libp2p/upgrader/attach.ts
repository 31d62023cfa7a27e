// libp2p has no supported way to follow a connection through its upgrade, to refuse it by its encryption, or to
// send early. So this folder patches it, and test/libp2p/upgrader and test/libp2p/policy pin each patch.
//
//   dial-order.ts   The order of the entries of getConnectionEncrypters().
//   guard.ts        Those entries, upgradeInbound and upgradeOutbound.
//   tls/watch.ts    A stream's send and dispatchEvent, during a TLS handshake.
//   tls/early-muxer.ts
//                   The muxers that a TLS server finds in its private components.
//   tls/flush.ts    Writes to the private socket of TLS's stream, before the transport closes.
//   outbound.ts     The private _encryptOutbound, and the private list that it reads.
//   pipelining.ts   A stream's send while it negotiates.
//   tunnel/         The private _encryptInbound and _encryptOutbound, and the transport manager's stop. Of a
//                   transport with its own muxer: its connection's sendClose and sendReset, its muxer's
//                   addEventListener and streams, and its streams' send, onData and readBuffer.
//   tls/redials.ts  The transport manager's dial.
//   dial-errors.ts  The connection manager's openConnection.
//   This file       The transport manager's stop.
//   count-bytes.ts  The registrar's getMiddleware, and each application stream's send and onData.
//
// These have to stay beside what they serve, or work without a node:
//
//   stream/layers.ts            Wraps the methods that end the raw stream, and the streams beneath it.
//   stream/raw-frame-source.ts  Adds an error to the raw stream's close event, and calls its sendResume.
//   stream/encrypted-stream.ts  With that file, gives the private socket of a TCP connection to framing/socket-memory.ts.
//   stream/abort-stream.ts      Closes the WebSocket beneath a raw stream.
//   attempt.ts                  Reads the private maConn of a Connection.
//   policy/doomed-dials.ts      Wraps the transport manager's dial.
//   policy/own-dials.ts         Wraps the connection manager's openConnection.
//   policy/time-left.ts         Reads the private time limits of the dial queue and the upgrader.
//   options/protections.ts      Reads the private prologue of a stock encrypter.
//   identity/fingerprint-of.ts  Reads the private components of a node.
//   probe/                      Wraps send and pause on the connections that the probe opens.
import { endTurnBefore } from '../stream/layers.ts'
import { countBytes } from './count-bytes.ts'
import { nameCauses } from './dial-errors.ts'
import { dialStrongestFirst } from './dial-order.ts'
import { guardEncrypters, guardUpgrades } from './guard.ts'
import { steerDials } from './outbound.ts'
import { attachRedials } from './tls/fallback.ts'
import { Tunnels } from './tunnel/tunnels.ts'
import type { MiddlewareSource } from './count-bytes.ts'
import type { ConnectionOpener } from './dial-errors.ts'
import type { NodeSecurity } from '../node-security.ts'
import type { Dialer } from './tls/redials.ts'
import type { Upgrader } from '@libp2p/interface'

/** A program that copies the components for an encrypter may leave out those that aren't in its type. */
export interface Attachable {
  upgrader: Upgrader & { components?: { connectionManager: ConnectionOpener } }
  registrar?: MiddlewareSource
  transportManager?: Dialer
}

/** Patches each part once, however often it is called. It throws if this libp2p doesn't let itself be patched. */
export function attach (node: NodeSecurity, { upgrader, registrar, transportManager }: Attachable): void {
  function patch <Part extends object> (part: Part | undefined, apply: (part: Part) => void): void {
    if (part != null && !node.attached.has(part)) {
      apply(part)
      node.attached.add(part)
    }
  }

  patch(upgrader, () => {
    dialStrongestFirst(node, upgrader)
    guardEncrypters(node, upgrader)
    steerDials(node, upgrader)
    guardUpgrades(node, upgrader, Tunnels.attach(node, upgrader as Upgrader))
  })
  patch(upgrader.components?.connectionManager, nameCauses)
  patch(registrar, part => { countBytes(node, part) })
  patch(transportManager, part => {
    node.redials = attachRedials(part)
    // A listener that stops destroys its sockets before their connections hear of it.
    endTurnBefore(part, 'stop')
  })
}
