// Bytes are counted on the application's streams, since WebRTC, WebTransport and QUIC have no one stream beneath those.
import { attemptOfConnection } from '../attempt.ts'
import { protectionOf } from '../key-exchange.ts'
import type { ByteCounts } from '../byte-counts.ts'
import type { NodeSecurity } from '../node-security.ts'
import type { Connection, Stream, StreamMiddleware } from '@libp2p/interface'

/** The part of libp2p's registrar that gives what runs on each stream once its protocol is agreed. */
export interface MiddlewareSource {
  getMiddleware(protocol: string): StreamMiddleware[]
}

/** Every muxer hands its stream what arrives through `onData`, which `@libp2p/utils` gives them all. */
type MuxedStream = Stream & { onData(data: { byteLength: number }): void }

/** These streams carry another connection, whose bytes count where it ends, under its own key exchange. */
const RELAY_PROTOCOLS = ['/libp2p/circuit/relay/0.2.0/hop', '/libp2p/circuit/relay/0.2.0/stop']

/** It wraps `getMiddleware`, since libp2p 3.0 has no middleware for all protocols. */
export function countBytes (node: NodeSecurity, registrar: MiddlewareSource): void {
  const getMiddleware = registrar.getMiddleware.bind(registrar)

  const middleware: StreamMiddleware = (stream, connection, next) => {
    countStream(stream as MuxedStream, connection, node.bytes)
    next(stream, connection)
  }

  registrar.getMiddleware = protocol => {
    const isReported = node.policies.length > 0 || node.counters != null

    return isReported && !RELAY_PROTOCOLS.includes(protocol) ? [middleware, ...getMiddleware(protocol)] : getMiddleware(protocol)
  }
}

function countStream (stream: MuxedStream, connection: Connection, bytes: ByteCounts): void {
  const protection = protectionOf(attemptOfConnection(connection).keyExchange)
  const { send, onData } = stream

  // What came with the negotiation is waiting to be read.
  bytes.add(protection, stream.readBufferLength)

  stream.onData = data => {
    bytes.add(protection, data.byteLength)
    onData.call(stream, data)
  }

  stream.send = data => {
    const { byteLength } = data
    const canSendMore = send.call(stream, data)

    bytes.add(protection, byteLength)

    return canSendMore
  }
}
