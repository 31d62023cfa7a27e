import { flushBeforeClose } from './flush.ts'
import { watchTls } from './watch.ts'
import type { Attempt } from '../../attempt.ts'
import type { MessageStream, SecuredConnection } from '@libp2p/interface'

/** Runs the handshake of the user's `tls()` over `stream`, with all that this package adds to it. */
export async function runTls (
  stream: MessageStream, role: 'client' | 'server', attempt: Attempt, handshake: () => Promise<SecuredConnection>
): Promise<SecuredConnection> {
  const secured = await watchTls(stream, role, attempt, handshake)

  flushBeforeClose(stream, attempt.transport ?? stream, secured.connection)

  return secured
}
