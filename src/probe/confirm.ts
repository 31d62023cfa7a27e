import { select } from '@libp2p/multistream-select'
import { DecryptionError, reasonOf } from '../errors.ts'
import { MAX_BUFFERED_BYTES } from './negotiate.ts'
import type { MessageStream } from '@libp2p/interface'

/** No node has this muxer, so one that needs a muxer opens no connection, and its policy stores no mark. */
const NO_MUXER = '/noise-hfs/probe'

/** A node without muxers never answers. One that refuses the last message has hung up long before this. */
const MIN_CONFIRMATION_MS = 2000

/**
 * The dialer writes the last message, so only what the peer does next shows whether it took that message.
 * Gives whether the peer answered, and rejects if it hung up.
 */
export async function confirm (stream: MessageStream, protocol: string, handshakeMilliseconds: number): Promise<boolean> {
  // Not the handshake's signal, whose time may be nearly up: a refusal would then pass for silence.
  const patience = AbortSignal.timeout(Math.ceil(Math.max(MIN_CONFIRMATION_MS, 4 * handshakeMilliseconds)))
  const answered = new AbortController()
  let failure: unknown

  stream.addEventListener('message', () => { answered.abort() })
  stream.addEventListener('close', ({ error }) => { failure ??= error })

  // Any answer will do, so the negotiation's own result is of no interest.
  await select(stream, NO_MUXER, { signal: AbortSignal.any([patience, answered.signal]), maxBufferSize: MAX_BUFFERED_BYTES })
    .catch(err => { failure ??= err })

  if (answered.signal.aborted || patience.aborted) {
    return answered.signal.aborted
  }

  throw new Error(failure instanceof DecryptionError
    ? `${protocol} failed after the handshake: ${reasonOf(failure)}`
    : `${protocol} handshake failed: the peer hung up after the last message, so it refused that or the probe's identity`)
}
