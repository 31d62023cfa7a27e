// The two ends of a link between whole nodes. It runs on Node and in the browser.
import { fromLibp2p } from './byte-stream.ts'
import { SERVICES, protocolOf } from './services.ts'
import type { Link } from './services.ts'
import type { Connection, Libp2p } from '@libp2p/interface'

// The default limits would count a stream that has had its answer and is still closing.
const LIMITS = { maxInboundStreams: 1024, maxOutboundStreams: 1024 }

export async function serve (node: Libp2p): Promise<void> {
  for (const [name, service] of Object.entries(SERVICES)) {
    await node.handle(protocolOf(name), stream => { service(fromLibp2p(stream)) }, LIMITS)
  }
}

export function linkOver (connection: Connection, encryption: string): Link {
  expectEncryption(connection, encryption)

  return async service => fromLibp2p(await connection.newStream(protocolOf(service), LIMITS))
}

export function expectEncryption (connection: Connection, expected: string): void {
  if (connection.encryption !== expected) {
    throw new Error(`the nodes negotiated ${connection.encryption}, not ${expected}`)
  }
}
