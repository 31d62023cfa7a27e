// `@libp2p/tls` agrees on a muxer in ALPN, and as a server it ignores `skipStreamMuxerNegotiation`.
import { X25519 } from '../../key-exchange.ts'
import { foresee } from '../../node-security.ts'
import type { Attempt } from '../../attempt.ts'
import type { NodeSecurity } from '../../node-security.ts'
import type { ConnectionEncrypter, Upgrader } from '@libp2p/interface'

/** The smallest ML-KEM key. A shorter ClientHello has none, and a classical one takes about 400 bytes. */
const MIN_POST_QUANTUM_HELLO = 800

/**
 * Gives a view of the server's encrypter that agrees on no muxer with a client that the node may yet refuse. That client must
 * then wait for the verdict.
 *
 * TLS chooses the muxer before the group is known. So the size of the ClientHello is used to guess the group. A wrong guess
 * changes no verdict.
 */
export function holdMuxerBack (node: NodeSecurity, attempt: Attempt, encrypter: ConnectionEncrypter, helloBytes: () => number): ConnectionEncrypter {
  const { components } = encrypter as { components?: { upgrader: Upgrader } }

  if (components == null || Reflect.get(encrypter, Symbol.toStringTag) !== '@libp2p/tls') {
    return encrypter
  }

  const getStreamMuxers: Upgrader['getStreamMuxers'] = () => {
    const atBest = foresee(attempt, node.describe(attempt.protocol, encrypter))
    const likely = helloBytes() < MIN_POST_QUANTUM_HELLO ? { ...atBest, keyExchange: X25519 } : atBest

    return node.mayRefuseDialer(likely) ? new Map() : components.upgrader.getStreamMuxers()
  }

  return Object.create(encrypter, { components: { value: Object.create(components, { upgrader: { value: { getStreamMuxers } } }) } })
}
