import { reasonOf } from '../errors.ts'
import { CLASSICAL_PROTOCOL, TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { tlsOffersPostQuantum } from '../libp2p/upgrader/tls/runtime.ts'
import { createComponents } from './components.ts'
import { createNoiseHandshaker } from './noise-handshaker.ts'
import { isInstalled } from './packages.ts'
import { HYBRID_PROTOCOLS } from './protocols.ts'
import type { Handshaker } from './handshake.ts'
import type { SurveyInit } from './survey.ts'

const NO_POST_QUANTUM_GROUP = 'this runtime\'s TLS offers no post-quantum group, so the result of TLS says nothing of the peer. ' +
  'Use a Node.js with OpenSSL 3.5 or later and its default groups'

/** Sets up every handshake that can be run here, all with one identity. The hybrid is also run under each of `others`. */
export async function loadHandshakers (others: string[]): Promise<Pick<SurveyInit, 'handshakers' | 'tlsLimit'>> {
  const components = await createComponents()
  const handshakers = new Map<string, Handshaker>()

  for (const protocol of [...HYBRID_PROTOCOLS, ...others, CLASSICAL_PROTOCOL]) {
    handshakers.set(protocol, await createNoiseHandshaker(components, protocol))
  }

  // Most peers can be judged without TLS, so its absence stops nothing.
  try {
    const { createTlsHandshaker } = await import('./tls-handshaker.ts')

    handshakers.set(TLS_PROTOCOL, createTlsHandshaker(components))
  } catch (err) {
    const cause = isInstalled('@libp2p/tls') ? `did not load (${reasonOf(err)})` : 'is not installed'

    return { handshakers, tlsLimit: `its TLS was not checked, since @libp2p/tls ${cause}. Run: npm install @libp2p/tls` }
  }

  return { handshakers, tlsLimit: tlsOffersPostQuantum() ? undefined : NO_POST_QUANTUM_GROUP }
}
