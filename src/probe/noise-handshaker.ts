import { UnexpectedEndError } from '../errors.ts'
import { proofChecker } from '../identity/checker.ts'
import { createAttempt, passOn } from '../libp2p/attempt.ts'
import { NoiseEncrypter } from '../libp2p/encrypter.ts'
import { NodeSecurity } from '../libp2p/node-security.ts'
import { IDENTITY_BOUND_PROTOCOL } from '../libp2p/protocols.ts'
import { createComponents } from './components.ts'
import { confirm } from './confirm.ts'
import { RefusalError } from './handshake.ts'
import type { Handshake, Handshaker } from './handshake.ts'
import type { PrivateKey } from '@libp2p/interface'

/** Runs the hybrid or the classical Noise under `protocol`. */
export function noiseHandshaker (protocol: string, hybrid: boolean): Handshaker {
  return async (connection, { privateKey, signal, use }) => {
    const encrypter = await startEncrypter(privateKey, protocol, hybrid)
    const attempt = { ...createAttempt('outbound', connection, protocol), stage: 'chosen' as const }
    const started = performance.now()

    const secured = await encrypter.secureOutbound(connection, passOn(attempt, connection, { signal })).catch(cause => {
      throw cause instanceof UnexpectedEndError ? new RefusalError(cause.message, { cause }) : cause
    })

    const handshake: Handshake = {
      protocol,
      peerId: secured.remotePeer,
      keyExchange: attempt.keyExchange,
      fingerprint: attempt.fingerprint,
      muxers: secured.remoteExtensions?.streamMuxers ?? [],
      signedProtocols: attempt.signedProtocols,
      milliseconds: performance.now() - started,
      confirmed: false
    }

    return confirm(secured.connection, handshake, use)
  }
}

/** The first call also chooses the providers. */
export async function startEncrypter (privateKey: PrivateKey, protocol: string, hybrid: boolean): Promise<NoiseEncrypter> {
  const components = createComponents(privateKey)
  const encrypter = new NoiseEncrypter(components, {
    protocol,
    // A list of this one id satisfies a peer that requires a binding, and never looks like a downgrade to it.
    transcriptBinding: {
      mode: 'warn',
      variant: protocol === IDENTITY_BOUND_PROTOCOL ? 'identity' : 'extension',
      securityProtocols: [protocol]
    }
  }, hybrid)

  NodeSecurity.of(components).identity = await proofChecker()
  await encrypter.start()

  return encrypter
}
