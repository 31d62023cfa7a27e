// Section 10 of the specification. Neither end concludes anything from silence: a connection
// is native only once the peer has said so, over the transport's own encryption.
import { MalformedMessageError } from '../../../errors.ts'
import { EMPTY, concat } from '../../../noise/bytes.ts'
import { TUNNEL_PROTOCOL } from '../../protocols.ts'
import { NOT_AVAILABLE, negotiations, peek } from './lines.ts'
import { discard } from './native-streams.ts'
import type { NativeStream } from './lines.ts'
import type { NativeStreams } from './native-streams.ts'

/**
 * Proposing this id asks whether the connection is native. A native peer declines it. A peer that waits for a tunnel stays
 * silent.
 */
const QUESTION = `${TUNNEL_PROTOCOL}/none`

/** Most dialers open a stream at once, for identify or for the tunnel, and need not be asked. */
const ASK_AFTER_MS = 250

/** Resolves only if the peer answers that its connection is native. */
export async function askIfNative (native: NativeStreams): Promise<'native'> {
  const stream = await native.open()

  stream.send(negotiations(QUESTION))
  await readAnswer(stream, negotiations(NOT_AVAILABLE))

  return 'native'
}

/** Proposes the tunnel and a hybrid in one write, with message 1 if there is one. It gives the stream if both are accepted. */
export async function propose (native: NativeStreams, protocol: string, message1: Uint8Array = EMPTY): Promise<NativeStream | 'native' | 'other-hybrid'> {
  const accepted = negotiations(TUNNEL_PROTOCOL, protocol)
  const declined = negotiations(NOT_AVAILABLE)
  const stream = await native.open()

  stream.send(concat(accepted, message1))

  const answer = await readAnswer(stream, accepted, declined, negotiations(TUNNEL_PROTOCOL, NOT_AVAILABLE))

  if (answer === accepted) {
    return stream
  }

  discard(stream)

  return answer === declined ? 'native' : 'other-hybrid'
}

/**
 * Yields each stream on which the dialer proposes the tunnel, after echoing the proposal. It ends once the dialer shows that
 * it stays native.
 */
export async function * proposals (native: NativeStreams): AsyncGenerator<NativeStream> {
  const proposal = negotiations(TUNNEL_PROTOCOL)
  const waiting: NativeStream[] = []
  let isNative = false
  let news = Promise.withResolvers<void>()

  function staysNative (): void {
    isNative = true
    news.resolve()
  }

  async function sort (stream: NativeStream): Promise<void> {
    const start = await peek(stream, proposal, negotiations(QUESTION))

    if (start === proposal) {
      waiting.push(stream)
      news.resolve()
    } else if (start == null) {
      staysNative()
    }
  }

  // A stream that ends too soon shows nothing.
  const timer = setTimeout(() => { askIfNative(native).then(staysNative, () => {}) }, ASK_AFTER_MS)

  native.onStream = stream => { sort(stream).catch(() => {}) }

  try {
    // eslint-disable-next-line no-unmodified-loop-condition
    while (!isNative) {
      const stream = waiting.shift()

      if (stream == null) {
        await news.promise
        news = Promise.withResolvers()
      } else {
        stream.readBuffer.consume(proposal.length)
        stream.send(proposal)
        yield stream
      }
    }
  } finally {
    clearTimeout(timer)
    native.onStream = undefined
  }
}

async function readAnswer (stream: NativeStream, ...answers: Uint8Array[]): Promise<Uint8Array> {
  const answer = await peek(stream, ...answers)

  if (answer == null) {
    throw new MalformedMessageError('the peer\'s answer is neither an echo nor a refusal')
  }

  stream.readBuffer.consume(answer.length)

  return answer
}
