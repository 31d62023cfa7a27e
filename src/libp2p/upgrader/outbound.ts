// Steers a dial's choice of encrypter. It wraps a private method of the upgrader, since the public ones lie outside
// the connection protector. libp2p still negotiates and checks the echo.
import { createAttempt, findAttempt, passOn } from '../attempt.ts'
import { pipeline } from './pipelining.ts'
import { withTlsFallback } from './tls/fallback.ts'
import type { NodeSecurity } from '../node-security.ts'
import type { MessageStream, SecureConnectionOptions, Upgrader } from '@libp2p/interface'

type EncryptOutbound = (this: Upgrader, stream: MessageStream, options: SecureConnectionOptions) => Promise<unknown>

/** Does nothing where libp2p lacks the method, or doesn't let it be replaced. */
export function steerDials (node: NodeSecurity, upgrader: Upgrader): void {
  const original = (upgrader as { _encryptOutbound?: EncryptOutbound })._encryptOutbound

  if (original == null) {
    return
  }

  const encryptOutbound: EncryptOutbound = async (stream, options = {}) => {
    const attempt = findAttempt(stream, options) ?? createAttempt('outbound', stream)
    const dial = { node, attempt, stream, signal: options.signal }

    attempt.peerId = options.remotePeer

    return withTlsFallback(upgrader, async proposer => {
      const negotiate = async (): Promise<unknown> => original.call(proposer, stream, passOn(attempt, stream, options))

      return pipeline({ ...dial, encrypters: node.encrypters(proposer) }, negotiate)
    }, dial)
  }

  Reflect.set(upgrader, '_encryptOutbound', encryptOutbound)
}
