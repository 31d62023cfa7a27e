import { isConnection } from '@libp2p/interface'
import { InvalidUsageError } from '../errors.ts'
import { attemptOfConnection } from './attempt.ts'
import type { Connection } from '@libp2p/interface'

/** How a connection is protected. */
export interface ConnectionSecurity {
  /** Whether its key exchange was seen to be post-quantum. No option changes this. */
  postQuantum: boolean

  /**
   * A name such as `X25519MLKEM768` or `X25519`. It is `undefined` if the connection is unverified,
   * as it is on WebRTC, WebTransport and QUIC, which hide their key exchange.
   */
  keyExchange: string | undefined

  /**
   * The fingerprint of the ML-DSA key that the peer proved in this connection's handshake, as 40 hex digits. It is `undefined` if
   * the peer sent no proof, or if this node lacks the `identity` option. It says who the peer is only if it matches a pin.
   */
  fingerprint?: string
}

/**
 * Tells how a connection's keys were agreed, TLS's too. It works for every connection of a node
 * that has one of this package's encrypters, from `connection:open` on.
 *
 * @example
 *
 * ```ts
 * import { createLibp2p } from 'libp2p'
 * import { noise, noiseHFS, securityOf } from 'libp2p-noise-hfs'
 *
 * const node = await createLibp2p({ connectionEncrypters: [noiseHFS(), noise()] })
 *
 * node.addEventListener('connection:open', ({ detail }) => {
 *   console.log(securityOf(detail)) // { postQuantum: true, keyExchange: 'X25519MLKEM768' }
 * })
 * ```
 */
export function securityOf (connection: Connection): ConnectionSecurity {
  if (!isConnection(connection)) {
    throw new InvalidUsageError('securityOf takes a libp2p Connection, such as the result of dial or the detail of connection:open')
  }

  const { keyExchange, fingerprint } = attemptOfConnection(connection)
  const security = { postQuantum: keyExchange?.postQuantum === true, keyExchange: keyExchange?.name }

  return fingerprint == null ? security : { ...security, fingerprint }
}
