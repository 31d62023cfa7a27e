// libp2p calls an encrypter only once the listener has echoed its id. To send message 1 sooner, this file
// wraps a private method of the upgrader, since the public ones lie outside the connection protector.
// libp2p still negotiates and checks the echo.
import { inContext } from '../../errors.ts'
import { concat } from '../../noise/bytes.ts'
import { createAttempt, findAttempt, passOn } from '../attempt.ts'
import { foresee } from '../node-security.ts'
import { abortStream } from '../stream/abort-stream.ts'
import type { Attempt, Opening } from '../attempt.ts'
import type { NodeEncrypter, NodeSecurity } from '../node-security.ts'
import type { MessageStream, SecureConnectionOptions, Upgrader } from '@libp2p/interface'

type EncryptOutbound = (stream: MessageStream, options: SecureConnectionOptions) => Promise<unknown>

interface Dial {
  node: NodeSecurity
  encrypters: NodeEncrypter[]
  attempt: Attempt
  stream: MessageStream
  signal: AbortSignal | undefined
}

/** Does nothing where libp2p lacks the method, or doesn't let it be replaced. */
export function pipelineDials (node: NodeSecurity, upgrader: Upgrader): void {
  const original = (upgrader as { _encryptOutbound?: EncryptOutbound })._encryptOutbound?.bind(upgrader)

  if (original == null) {
    return
  }

  const encryptOutbound: EncryptOutbound = async (stream, options = {}) => {
    const encrypters = node.encrypters(upgrader)

    if (encrypters.some(({ own }) => own?.pipelining === false)) {
      return original(stream, options)
    }

    const attempt = findAttempt(stream, options) ?? createAttempt('outbound', stream)
    const dial = { node, encrypters, attempt, stream, signal: options.signal }

    attempt.peerId = options.remotePeer

    return pipeline(dial, await lastAcceptable(dial), async () => original(stream, passOn(attempt, stream, options)))
  }

  Reflect.set(upgrader, '_encryptOutbound', encryptOutbound)
}

/**
 * The index of the last encrypter that this dial would accept. Only its proposal can carry message 1, because a
 * listener that declines reads the message as a further proposal and hangs up.
 */
async function lastAcceptable (dial: Dial): Promise<number> {
  const last = dial.encrypters.length - 1
  const lastPostQuantum = dial.encrypters.findLastIndex(({ protection }) => protection === 'post-quantum')

  if (lastPostQuantum < 0) {
    return last
  }

  for (const fallback of dial.encrypters.slice(lastPostQuantum + 1)) {
    if (!await isRuledOut(dial, fallback)) {
      return last
    }
  }

  return lastPostQuantum
}

async function isRuledOut ({ node, attempt, signal }: Dial, fallback: NodeEncrypter): Promise<boolean> {
  for (const policy of node.policies) {
    // An unknown peer may speak only another package's protocol. That is still proposed, so that the refusal can name it.
    if ((fallback.own != null || policy.knows(attempt)) && await policy.wouldRefuse(foresee(attempt, fallback), signal)) {
      return true
    }
  }

  return false
}

/** Lets libp2p negotiate, and appends message 1 to its proposal of the encrypter at `last`. */
async function pipeline (dial: Dial, last: number, negotiate: () => Promise<unknown>): Promise<unknown> {
  const { node, encrypters, attempt, stream, signal } = dial
  const encrypter = encrypters.at(last)
  const own = encrypter?.own

  // A program's wrapper may hide the opening from our encrypter, which would then send message 1 again.
  if (encrypter?.guarded !== true || own?.encrypter !== encrypter.listed || !own.takesOpening()) {
    return negotiate()
  }

  const send = stream.send.bind(stream)
  let writes = 0
  let opening: Promise<Opening> | undefined
  let declined = false
  let ownFailure: unknown

  stream.send = data => {
    if (attempt.stage !== 'negotiating') {
      return send(data)
    }

    // libp2p is going on to a fallback that the policy has ruled out.
    if (opening != null) {
      declined = true
      throw new Error('no fallback is allowed')
    }

    if (writes++ !== last || !new TextDecoder().decode(data.subarray()).endsWith(`${encrypter.protocol}\n`)) {
      return send(data)
    }

    // The proposal waits for message 1, since Nagle's algorithm would hold a second write back for a round trip.
    opening = attempt.opening = node.admit(foresee(attempt, encrypter), signal).then(own.open)
    opening.then(({ frame }) => send(concat(data.subarray(), frame)), err => { abortStream(stream, ownFailure = err) }).catch(() => {})

    return true
  }

  try {
    return await negotiate()
  } catch (err) {
    if (opening == null || attempt.stage !== 'negotiating' || ownFailure != null) {
      throw err
    }

    throw await explainNoEcho(dial, last, declined, err as Error)
  } finally {
    stream.send = send
    attempt.opening = undefined
    opening?.then(({ state }) => { state.destroy() }, () => {})
  }
}

/** If the dial would have gone on to a fallback, the policy refuses that now, so that the refusal is reported and counted. */
async function explainNoEcho ({ node, encrypters, attempt, stream, signal }: Dial, last: number, declined: boolean, err: Error): Promise<Error> {
  const proposed = encrypters.slice(0, last + 1).map(({ protocol }) => protocol).join(' and ')
  const fallback = encrypters.at(last + 1)

  // A relay drops the "na" of a listener that then hangs up, so there a hang-up has to stand for it.
  const hungUpBehindRelay = String(attempt.remoteAddr).includes('/p2p-circuit') && signal?.aborted !== true

  if (fallback != null && (declined || hungUpBehindRelay)) {
    await node.admit(foresee(attempt, fallback), signal).catch(refusal => { err.message = refusal.message })
  }

  abortStream(stream, err)

  return inContext(err, `could not negotiate: the peer declined ${proposed}${declined ? '' : ', or sent no echo'}`)
}
