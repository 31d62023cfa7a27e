// Steers a dial's choice of encrypter. It wraps a private method of the upgrader, since the public ones lie outside
// the connection protector. libp2p still negotiates and checks the echo.
import { createAttempt, findAttempt, passOn } from '../attempt.ts'
import { foresee } from '../node-security.ts'
import { TLS_PROTOCOL } from '../protocols.ts'
import { pipeline } from './pipelining.ts'
import type { Dial } from './last-acceptable.ts'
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
    const proposer = node.redials.setbackOf(attempt) === 'unusable-tls' ? withoutTls(upgrader) : upgrader
    const dial = { node, encrypters: node.encrypters(proposer), attempt, stream, signal: options.signal }

    attempt.peerId = options.remotePeer

    try {
      return await pipeline(dial, async () => original.call(proposer, stream, passOn(attempt, stream, options)))
    } catch (err) {
      throw await canDoWithoutTls(dial) ? node.redials.ask(err as Error, attempt, 'unusable-tls') : err
    }
  }

  Reflect.set(upgrader, '_encryptOutbound', encryptOutbound)
}

/**
 * `@libp2p/tls` can't use py-libp2p's certificate, or one from a clock that is wrong, and such a peer was reached on
 * /noise before TLS came first. Whoever fakes that could as well strip the proposal of TLS, and meets the same defences.
 */
async function canDoWithoutTls ({ node, encrypters, attempt, signal }: Dial): Promise<boolean> {
  const fallback = encrypters.at(encrypters.findIndex(({ protocol }) => protocol === TLS_PROTOCOL) + 1)

  if (attempt.unusableCertificate !== true || fallback == null) {
    return false
  }

  const refusals = await Promise.all(node.policies.map(async policy => policy.wouldRefuse(foresee(attempt, fallback), signal)))

  return !refusals.includes(true)
}

/** The node's own list keeps TLS, and the binding signs that. So a peer that binds, and has TLS, sees a downgrade. */
function withoutTls (upgrader: Upgrader): Upgrader {
  const connectionEncrypters = new Map(upgrader.getConnectionEncrypters())

  connectionEncrypters.delete(TLS_PROTOCOL)

  return Object.create(upgrader, { connectionEncrypters: { value: connectionEncrypters } })
}
