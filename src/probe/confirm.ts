import { select } from '@libp2p/multistream-select'
import { DecryptionError, reasonOf } from '../errors.ts'
import { RefusalError } from './handshake.ts'
import { MAX_BUFFERED_BYTES } from './negotiate.ts'
import { NO_PROTOCOL } from './protocols.ts'
import type { Handshake, HandshakeOptions } from './handshake.ts'
import type { MessageStream } from '@libp2p/interface'

/** A node without muxers never answers. One that refuses the last message has hung up long before this. */
const MIN_CONFIRMATION_MS = 2000

/**
 * The dialer writes the last message, so only what the peer does next shows whether it took that message.
 * Gives `handshake` with whether the peer answered, and rejects if it hung up.
 */
export async function confirm (stream: MessageStream, handshake: Handshake, use?: HandshakeOptions['use']): Promise<Handshake> {
  const { protocol, milliseconds } = handshake

  if (use != null) {
    await use(stream)

    return { ...handshake, confirmed: true }
  }

  // Not the handshake's signal, whose time may be nearly up: a refusal would then pass for silence.
  const patience = AbortSignal.timeout(Math.ceil(Math.max(MIN_CONFIRMATION_MS, 4 * milliseconds)))
  const answered = new AbortController()
  let failure: unknown

  stream.addEventListener('message', () => { answered.abort() })
  stream.addEventListener('close', ({ error }) => { failure ??= error })

  // No node has this muxer, so one that needs a muxer opens no connection. Any answer will do.
  await select(stream, NO_PROTOCOL, { signal: AbortSignal.any([patience, answered.signal]), maxBufferSize: MAX_BUFFERED_BYTES })
    .catch(err => { failure ??= err })

  if (answered.signal.aborted || patience.aborted) {
    return { ...handshake, confirmed: answered.signal.aborted }
  }

  if (failure instanceof DecryptionError) {
    throw new Error(`${protocol} failed after the handshake: ${reasonOf(failure)}`)
  }

  const refusal = new RefusalError(`${protocol} handshake failed: the peer hung up after the last message, so it refused that or the probe's identity`)

  refusal.handshake = handshake
  throw refusal
}
