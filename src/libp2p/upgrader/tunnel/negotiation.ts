// Section 10 of the specification. Neither end concludes anything from silence: a connection
// is native only once the peer has said so, over the transport's own encryption.
import { MalformedMessageError } from '../../../errors.ts'
import { EMPTY, concat } from '../../../noise/bytes.ts'
import { TUNNEL_PROTOCOL } from '../../protocols.ts'
import { NOT_AVAILABLE, negotiations, peek } from './lines.ts'
import { discard } from './native-streams.ts'
import type { NativeStream } from './lines.ts'
import type { NativeStreams } from './native-streams.ts'
import type { Opening } from '../../attempt.ts'

/** No peer handles this id, so one that answers streams at all declines it. */
const QUESTION = `${TUNNEL_PROTOCOL}/none`

/** Most dialers open a stream at once, for identify or for the tunnel, and need not be asked. */
const ASK_AFTER_MS = 250

/** Proposes the tunnel and a hybrid in one write, with message 1 if there is one. A stream that is declined is not used again. */
export async function propose (native: NativeStreams, protocol: string, opening?: Promise<Opening>): Promise<NativeStream | 'no-tunnel' | 'other-hybrid'> {
  const accepted = negotiations(TUNNEL_PROTOCOL, protocol)
  const noTunnel = negotiations(NOT_AVAILABLE)
  const [stream, first] = await Promise.all([native.open(), opening])

  stream.send(concat(accepted, first?.frame ?? EMPTY))

  const answer = await peek(stream, accepted, noTunnel, negotiations(TUNNEL_PROTOCOL, NOT_AVAILABLE))

  if (answer == null) {
    throw new MalformedMessageError('the peer\'s answer is neither an echo nor a refusal')
  }

  if (answer === accepted) {
    stream.readBuffer.consume(accepted.length)

    return stream
  }

  discard(stream)

  return answer === noTunnel ? 'no-tunnel' : 'other-hybrid'
}

/** The streams on which the dialer has proposed the tunnel, each with that echoed. They end when it shows that it stays native. */
export async function * proposals (native: NativeStreams): AsyncGenerator<NativeStream> {
  const proposal = negotiations(TUNNEL_PROTOCOL)
  const waiting: NativeStream[] = []
  let isNative = false
  let question: NativeStream | undefined
  let wake: (() => void) | undefined

  function staysNative (): void {
    isNative = true
    wake?.()
  }

  // A dialer that is waiting for its tunnel answers no stream.
  async function ask (): Promise<void> {
    question = await native.open()
    question.send(negotiations(QUESTION))

    if (await peek(question, negotiations(NOT_AVAILABLE)) != null) {
      staysNative()
    }
  }

  async function sort (stream: NativeStream): Promise<void> {
    if (await peek(stream, proposal) == null) {
      staysNative()
    } else {
      waiting.push(stream)
      wake?.()
    }
  }

  // A stream that ends too soon shows nothing.
  const timer = setTimeout(() => { ask().catch(() => {}) }, ASK_AFTER_MS)

  native.onStream = stream => { sort(stream).catch(() => {}) }

  try {
    // eslint-disable-next-line no-unmodified-loop-condition
    while (!isNative) {
      const stream = waiting.shift()

      if (stream == null) {
        await new Promise<void>(resolve => { wake = resolve })
      } else {
        native.take(stream)
        stream.readBuffer.consume(proposal.length)
        stream.send(proposal)
        yield stream
      }
    }
  } finally {
    clearTimeout(timer)
    native.onStream = undefined

    if (question != null) {
      discard(question)
    }
  }
}
