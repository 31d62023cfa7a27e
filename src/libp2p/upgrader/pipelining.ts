// libp2p calls an encrypter only once the listener has echoed its id. To send message 1 sooner, this file
// wraps a private method of the upgrader, since the public ones lie outside the connection protector.
// libp2p still negotiates and checks the echo. test/libp2p/upgrader/pipelining.node.spec.ts pins it.
import { inContext } from '../../errors.ts'
import { concat } from '../../noise/bytes.ts'
import { OPENING } from '../handshake/handshake.ts'
import { abortStream } from '../stream/abort-stream.ts'
import { describeEncrypters } from './node-encrypters.ts'
import type { DialPlan } from './dial-plan.ts'
import type { NodeEncrypter } from './node-encrypters.ts'
import type { Opening } from '../handshake/handshake.ts'
import type { MessageStream, SecureConnectionOptions, Upgrader } from '@libp2p/interface'

type EncryptOutbound = (stream: MessageStream, options: SecureConnectionOptions) => Promise<unknown>

const attached = new WeakSet<object>()

/** Does nothing where libp2p lacks the method, or doesn't let it be replaced. */
export function pipelineDials (upgrader: Partial<Pick<Upgrader, 'getConnectionEncrypters'>>): void {
  const original = (upgrader as { _encryptOutbound?: EncryptOutbound })._encryptOutbound?.bind(upgrader)

  if (original == null || attached.has(upgrader)) {
    return
  }

  const encryptOutbound: EncryptOutbound = async (stream, options = {}) => {
    const encrypters = describeEncrypters(upgrader.getConnectionEncrypters?.())
    const plan = await encrypters[0]?.planDial?.(encrypters, stream, options) ?? { last: encrypters.length - 1 }

    return dial(original, stream, options, encrypters, plan)
  }

  attached.add(upgrader)
  Reflect.set(upgrader, '_encryptOutbound', encryptOutbound)
}

/** Lets libp2p dial, and appends message 1 to its proposal of the last encrypter that the plan accepts. */
async function dial (
  encryptOutbound: EncryptOutbound, stream: MessageStream, options: SecureConnectionOptions, encrypters: NodeEncrypter[], plan: DialPlan
): Promise<unknown> {
  const { last } = plan
  const open = encrypters[last]?.own?.opener()

  if (open == null) {
    return encryptOutbound(stream, options)
  }

  const send = stream.send.bind(stream)
  let writes = 0
  let opening: Promise<Opening> | undefined
  let answer: 'echoed' | 'declined' | undefined
  let ownFailure: unknown

  stream.send = data => {
    // libp2p is going on to a fallback that the policy has ruled out.
    if (opening != null) {
      answer = 'declined'
      throw new Error('no fallback is allowed')
    }

    if (writes++ !== last || !new TextDecoder().decode(data.subarray()).endsWith(`${encrypters[last].protocol}\n`)) {
      return send(data)
    }

    // The proposal waits for message 1, since Nagle's algorithm would hold a second write back for a round trip.
    opening = Promise.resolve(plan.admit?.()).then(open)
    opening.then(({ frame }) => send(concat(data.subarray(), frame)), err => { abortStream(stream, ownFailure = err) }).catch(() => {})

    return true
  }

  // The encrypter calls this after the echo, and carries on from message 2.
  const takeOpening = (): Promise<Opening> | undefined => {
    stream.send = send
    answer = 'echoed'

    return opening
  }

  try {
    return await encryptOutbound(stream, { ...options, [OPENING]: takeOpening } as SecureConnectionOptions)
  } catch (cause) {
    const err = cause as Error

    if (opening == null || answer === 'echoed' || ownFailure != null) {
      throw err
    }

    await plan.refuseFallback?.(answer === 'declined').catch(refusal => { err.message = refusal.message })

    const declined = encrypters.slice(0, last + 1).map(({ protocol }) => protocol).join(' and ')

    abortStream(stream, err)
    throw inContext(err, `could not negotiate: the peer declined ${declined}${answer == null ? ', or sent no echo' : ''}`)
  } finally {
    stream.send = send
    opening?.then(({ state }) => { state.destroy() }, () => {})
  }
}
