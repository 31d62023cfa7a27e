// libp2p calls an encrypter only once the listener has echoed its id. This file sends message 1 sooner.
import { inContext } from '../../errors.ts'
import { concat } from '../../noise/bytes.ts'
import { foresee } from '../node-security.ts'
import { abortStream } from '../stream/abort-stream.ts'
import type { Opening } from '../attempt.ts'
import type { Dial, NodeEncrypter, OwnEncrypter } from '../node-security.ts'

/** The encrypter that can write message 1 ahead for `encrypter`, unless the node has that turned off. */
export function openerOf ({ guarded, own, listed }: NodeEncrypter, encrypters: NodeEncrypter[]): OwnEncrypter | undefined {
  // A program's wrapper may hide the opening from our encrypter, which would then send message 1 again.
  if (guarded && own?.encrypter === listed && own.takesOpening() && encrypters.every(({ own }) => own?.config.pipelining !== false)) {
    return own
  }
}

/** Lets libp2p negotiate, and appends message 1 to the last proposal that the dial needs. */
export async function pipeline (dial: Dial, negotiate: () => Promise<unknown>): Promise<unknown> {
  const { node, encrypters, attempt, stream, signal } = dial

  if (!encrypters.some(encrypter => openerOf(encrypter, encrypters))) {
    return negotiate()
  }

  const last = await node.dialPlanner?.lastAcceptable(dial) ?? encrypters.length - 1
  const encrypter = encrypters[last]
  const own = openerOf(encrypter, encrypters)

  if (own == null) {
    return negotiate()
  }

  const send = stream.send.bind(stream)
  let writes = 0
  let opening: Promise<Opening> | undefined
  let proposed = false
  let declined = false
  let ownFailure: unknown

  stream.send = data => {
    if (attempt.stage !== 'negotiating') {
      return send(data)
    }

    // libp2p is going on to a fallback that the policy has ruled out.
    if (proposed) {
      declined = true
      throw new Error('no fallback is allowed')
    }

    if (writes++ !== last || !new TextDecoder().decode(data.subarray()).endsWith(`${encrypter.protocol}\n`)) {
      return send(data)
    }

    proposed = true

    if (node.dialPlanner?.waitsForEcho(dial, last)) {
      return send(data)
    }

    // The proposal waits for message 1, since Nagle's algorithm would hold a second write back for a round trip.
    opening = attempt.opening = node.admit(foresee(attempt, encrypter), signal).then(own.open)
    opening.then(({ frame }) => send(concat(data.subarray(), frame)), err => { abortStream(stream, ownFailure = err) }).catch(() => {})

    return true
  }

  try {
    return await negotiate()
  } catch (cause) {
    const err = cause as Error

    if (!proposed || attempt.stage !== 'negotiating' || ownFailure != null) {
      throw err
    }

    const protocols = encrypters.slice(0, last + 1).map(({ protocol }) => protocol).join(' and ')
    const context = `could not negotiate: the peer declined ${protocols}${declined ? '' : ', or sent no echo'}`
    const failure = await node.dialPlanner?.explainNoEcho(dial, { last, declined, err, context }) ?? inContext(err, context)

    abortStream(stream, err)
    throw failure
  } finally {
    stream.send = send
    attempt.opening = undefined
    opening?.then(({ state }) => { state.destroy() }, () => {})
  }
}
