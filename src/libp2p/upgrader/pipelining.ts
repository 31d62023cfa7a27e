// libp2p calls an encrypter only once the listener has echoed its id. This file sends message 1 sooner.
import { inContext } from '../../errors.ts'
import { concat } from '../../noise/bytes.ts'
import { foresee } from '../node-security.ts'
import { abortStream } from '../stream/abort-stream.ts'
import { lastAcceptable } from './last-acceptable.ts'
import type { Dial } from './last-acceptable.ts'
import type { Opening } from '../attempt.ts'
import type { NodeEncrypter, OwnEncrypter } from '../node-security.ts'

/** The encrypter that can write message 1 ahead for `encrypter`, unless the node has that turned off. */
export function openerOf ({ guarded, own, listed }: NodeEncrypter, encrypters: NodeEncrypter[]): OwnEncrypter | undefined {
  // A program's wrapper may hide the opening from our encrypter, which would then send message 1 again.
  if (guarded && own?.encrypter === listed && own.takesOpening() && encrypters.every(({ own }) => own?.pipelining !== false)) {
    return own
  }
}

/** Lets libp2p negotiate, and appends message 1 to the last proposal that the dial needs. */
export async function pipeline (dial: Dial, negotiate: () => Promise<unknown>): Promise<unknown> {
  const { node, encrypters, attempt, stream, signal } = dial

  if (!encrypters.some(encrypter => openerOf(encrypter, encrypters))) {
    return negotiate()
  }

  const last = await lastAcceptable(dial)
  const encrypter = encrypters[last]
  const own = openerOf(encrypter, encrypters)

  if (own == null) {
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

/** If the dial would have gone on to a fallback, that is tried on a new connection, or else refused now so that the refusal is reported. */
async function explainNoEcho (dial: Dial, last: number, declined: boolean, err: Error): Promise<Error> {
  const { node, encrypters, attempt, stream, signal } = dial
  const proposed = encrypters.slice(0, last + 1).map(({ protocol }) => protocol).join(' and ')
  const fallbacks = encrypters.slice(last + 1)
  const skippedTls = fallbacks.some(({ atBest }) => atBest?.postQuantum)
  const inTime = signal?.aborted !== true

  // A relay drops the "na" of a listener that then hangs up, so there a hang-up has to stand for it.
  const hungUpBehindRelay = String(attempt.remoteAddr).includes('/p2p-circuit') && inTime

  if (!skippedTls && fallbacks.length > 0 && (declined || hungUpBehindRelay)) {
    await node.admit(foresee(attempt, fallbacks[0]), signal).catch(refusal => { err.message = refusal.message })
  }

  abortStream(stream, err)

  const failure = inContext(err, `could not negotiate: the peer declined ${proposed}${declined ? '' : ', or sent no echo'}`)

  return skippedTls && inTime ? node.redials.ask(failure, attempt, 'no-hybrid') : failure
}
