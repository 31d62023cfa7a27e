import { generateKeyPair } from '@libp2p/crypto/keys'
import { select } from '@libp2p/multistream-select'
import { DecryptionError, reasonOf } from '../errors.ts'
import { createAttempt, passOn } from '../libp2p/attempt.ts'
import { NoiseEncrypter } from '../libp2p/encrypter.ts'
import { CLASSICAL_PROTOCOL, IDENTITY_BOUND_PROTOCOL } from '../libp2p/protocols.ts'
import { MAX_BUFFERED_BYTES } from './negotiate.ts'
import { silentLogger } from './silent-logger.ts'
import type { MessageStream, PeerId } from '@libp2p/interface'

/** What a completed handshake showed. */
export interface Handshake {
  protocol: string
  peerId: PeerId
  muxers: string[]

  /** The peer's signed list of security protocols, if it sent a transcript binding. */
  signedProtocols: string[] | undefined
  milliseconds: number

  /** Whether the peer went on to send something under the new keys. */
  confirmed: boolean
}

/** Runs `/noise` under its own id, and the hybrid under any other. */
export type Handshaker = (connection: MessageStream, protocol: string, signal: AbortSignal) => Promise<Handshake>

/** No node has this muxer, so one that needs a muxer opens no connection, and its policy stores no mark. */
const NO_MUXER = '/noise-hfs/probe'

/** A node without muxers never answers. One that refuses the last message has hung up long before this. */
const MIN_CONFIRMATION_MS = 2000

/** Sets up an encrypter for each protocol, all with one throwaway identity. */
export async function createHandshaker (protocols: string[]): Promise<Handshaker> {
  const privateKey = await generateKeyPair('Ed25519')
  const components = { privateKey, logger: silentLogger, upgrader: { getStreamMuxers: () => new Map() } }

  const encrypters = new Map(protocols.map(protocol => [protocol, new NoiseEncrypter(components, {
    protocol,
    // A list of this one id satisfies a peer that requires a binding, and never looks like a downgrade to it.
    transcriptBinding: {
      mode: 'warn',
      variant: protocol === IDENTITY_BOUND_PROTOCOL ? 'identity' : 'extension',
      securityProtocols: [protocol]
    }
  }, protocol !== CLASSICAL_PROTOCOL)]))

  // Otherwise the first handshake's time would include the choice of providers.
  await Promise.all([...encrypters.values()].map(async encrypter => encrypter.start()))

  return async (connection, protocol, signal) => {
    const attempt = { ...createAttempt('outbound', connection, protocol), stage: 'chosen' as const }
    const started = performance.now()
    const secured = await (encrypters.get(protocol) as NoiseEncrypter).secureOutbound(connection, passOn(attempt, connection, { signal }))
    const milliseconds = performance.now() - started
    // Not the caller's signal, whose time may be nearly up: a refusal would then pass for silence.
    const patience = AbortSignal.timeout(Math.ceil(Math.max(MIN_CONFIRMATION_MS, 4 * milliseconds)))

    return {
      protocol,
      peerId: secured.remotePeer,
      muxers: secured.remoteExtensions?.streamMuxers ?? [],
      signedProtocols: attempt.signedProtocols,
      milliseconds,
      confirmed: await confirm(secured.connection, protocol, patience)
    }
  }
}

/** The dialer writes the last message, so only what the peer does next shows whether it took that message. */
async function confirm (stream: MessageStream, protocol: string, signal: AbortSignal): Promise<boolean> {
  const answered = new AbortController()
  let failure: unknown

  stream.addEventListener('message', () => { answered.abort() })
  stream.addEventListener('close', ({ error }) => { failure ??= error })

  // Any answer will do, so the negotiation's own result is of no interest.
  await select(stream, NO_MUXER, { signal: AbortSignal.any([signal, answered.signal]), maxBufferSize: MAX_BUFFERED_BYTES })
    .catch(err => { failure ??= err })

  if (answered.signal.aborted || signal.aborted) {
    return answered.signal.aborted
  }

  throw new Error(failure instanceof DecryptionError
    ? `${protocol} failed after the handshake: ${reasonOf(failure)}`
    : `${protocol} handshake failed: the peer hung up after the last message, so it refused that or the probe's identity`)
}
