import { createAttempt, passOn } from '../libp2p/attempt.ts'
import { NoiseEncrypter } from '../libp2p/encrypter.ts'
import { CLASSICAL_PROTOCOL, IDENTITY_BOUND_PROTOCOL } from '../libp2p/protocols.ts'
import { confirm } from './confirm.ts'
import type { ProbeComponents } from './components.ts'
import type { Handshaker } from './handshake.ts'

/** Runs `/noise` under its own id, and the hybrid under any other. */
export async function createNoiseHandshaker (components: ProbeComponents, protocol: string): Promise<Handshaker> {
  const encrypter = new NoiseEncrypter(components, {
    protocol,
    // A list of this one id satisfies a peer that requires a binding, and never looks like a downgrade to it.
    transcriptBinding: {
      mode: 'warn',
      variant: protocol === IDENTITY_BOUND_PROTOCOL ? 'identity' : 'extension',
      securityProtocols: [protocol]
    }
  }, protocol !== CLASSICAL_PROTOCOL)

  // Otherwise the first handshake's time would include the choice of providers.
  await encrypter.start()

  return async (connection, signal) => {
    const attempt = { ...createAttempt('outbound', connection, protocol), stage: 'chosen' as const }
    const started = performance.now()
    const secured = await encrypter.secureOutbound(connection, passOn(attempt, connection, { signal }))
    const milliseconds = performance.now() - started

    return {
      protocol,
      peerId: secured.remotePeer,
      keyExchange: attempt.keyExchange,
      muxers: secured.remoteExtensions?.streamMuxers ?? [],
      signedProtocols: attempt.signedProtocols,
      milliseconds,
      confirmed: await confirm(secured.connection, protocol, milliseconds)
    }
  }
}
