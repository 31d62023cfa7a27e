import { reasonOf } from '../errors.ts'
import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { tlsOffersPostQuantum } from '../libp2p/upgrader/tls/runtime.ts'
import { noiseHandshaker, startEncrypter } from './noise-handshaker.ts'
import { isInstalled } from './packages.ts'
import { plaintextHandshaker } from './plaintext-handshaker.ts'
import { PLAINTEXT_PROTOCOL } from './protocols.ts'
import type { Handshaker } from './handshake.ts'
import type { PrivateKey } from '@libp2p/interface'

/** The handshakes that can be run here. For an id that the probe doesn't know, both methods try Noise. */
export interface Handshakers {
  /** One that may be post-quantum. */
  strong(protocol: string): Handshaker | undefined

  /** One that can't be. */
  classical(protocol: string): Handshaker | undefined

  /** Why the probe can't find out whether a peer's TLS is post-quantum, if it can't. */
  tlsLimit: string | undefined
}

const NO_POST_QUANTUM_GROUP = 'this runtime\'s TLS offers no post-quantum group, so the result of TLS says nothing of the peer. ' +
  'Use a Node.js with OpenSSL 3.5 or later and its default groups'

export async function loadHandshakers (privateKey: PrivateKey): Promise<Handshakers> {
  const strong = new Map<string, Handshaker | undefined>([[CLASSICAL_PROTOCOL, undefined], [PLAINTEXT_PROTOCOL, undefined], [TLS_PROTOCOL, undefined]])
  const classical = new Map<string, Handshaker | undefined>([[PLAINTEXT_PROTOCOL, plaintextHandshaker], [TLS_PROTOCOL, undefined]])
  let tlsLimit = tlsOffersPostQuantum() ? undefined : NO_POST_QUANTUM_GROUP

  // Otherwise the first connection's time would include the choice of providers.
  await startEncrypter(privateKey, HYBRID_PROTOCOL, true)

  // Most peers can be judged without TLS, so its absence stops nothing.
  try {
    const { tlsHandshakers } = await import('./tls-handshaker.ts')
    const { withAllGroups, withClassicalGroups } = tlsHandshakers()

    strong.set(TLS_PROTOCOL, withAllGroups)
    classical.set(TLS_PROTOCOL, withClassicalGroups)
  } catch (err) {
    const cause = isInstalled('@libp2p/tls') ? `did not load (${reasonOf(err)})` : 'is not installed'

    tlsLimit = `its TLS was not checked, since @libp2p/tls ${cause}. Run: npm install @libp2p/tls`
  }

  return {
    strong: protocol => strong.has(protocol) ? strong.get(protocol) : noiseHandshaker(protocol, true),
    classical: protocol => classical.has(protocol) ? classical.get(protocol) : noiseHandshaker(protocol, false),
    tlsLimit
  }
}
