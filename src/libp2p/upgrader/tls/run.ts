import { holdMuxerBack } from './early-muxer.ts'
import { flushBeforeClose } from './flush.ts'
import { watchTls } from './watch.ts'
import type { Attempt } from '../../attempt.ts'
import type { NodeSecurity } from '../../node-security.ts'
import type { ConnectionEncrypter, MessageStream, SecuredConnection } from '@libp2p/interface'

type Handshake = (encrypter: ConnectionEncrypter) => Promise<SecuredConnection>

/** Runs the handshake of the user's `tls()` over `stream`, with all that this package adds to it. */
export async function runTls (
  encrypter: ConnectionEncrypter, handshake: Handshake, node: NodeSecurity, attempt: Attempt, stream: MessageStream, isServer: boolean
): Promise<SecuredConnection> {
  const hasPins = node.identity != null && node.policies.length > 0
  const secured = await watchTls(stream, isServer ? 'server' : 'client', attempt, async received => {
    return handshake(isServer ? holdMuxerBack(node, attempt, encrypter, received) : encrypter)
  }, hasPins)

  flushBeforeClose(stream, attempt.transport ?? stream, secured.connection)

  return secured
}
