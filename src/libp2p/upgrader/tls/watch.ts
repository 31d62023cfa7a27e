// TLS has no call that gives its group at both ends, but the ServerHello names it in clear.
import { abortStream } from '../../stream/abort-stream.ts'
import { ServerHelloReader } from './server-hello.ts'
import type { Attempt } from '../../attempt.ts'
import type { MessageStream, PeerId, StreamMessageEvent } from '@libp2p/interface'

type Data = Parameters<MessageStream['send']>[0]

/**
 * Runs `handshake`, which is TLS over `stream`, and notes its key exchange in the attempt.
 *
 * If the key exchange isn't post-quantum, this end holds its writes until the attempt is admitted. So a client that refuses
 * has not revealed its certificate. A server that refuses never lets the client open a connection.
 *
 * A node that `hasPins` holds its writes for every group, because it may refuse a peer by its id. If the address named no
 * peer, such a client waits for the server's certificate before it decides.
 */
export async function watchTls <T extends { remotePeer: PeerId }> (
  stream: MessageStream, role: 'client' | 'server', attempt: Attempt, handshake: (bytesReceived: () => number) => Promise<T>, hasPins = false
): Promise<T> {
  const { send, dispatchEvent } = stream
  const reader = new ServerHelloReader()
  const result = Promise.withResolvers<T>()
  let hasSent = false
  let received = 0
  let held: Data[] | undefined
  let admission: Promise<void> | undefined

  function read (data: Data): void {
    if (reader.done) {
      return
    }

    // A TLS server never speaks first, so the reader gives up if it does. Another listener could take those early bytes before
    // TLS listens. We would then read a ServerHello that TLS never saw.
    if (hasSent) {
      reader.read(data.subarray())
    } else {
      reader.done = true
    }

    attempt.keyExchange = reader.keyExchange

    // After a fatal alert there is nothing to refuse, and a refusal would hide TLS's own error.
    if (reader.done && (hasPins || reader.keyExchange?.postQuantum !== true) && !reader.sawFatalAlert) {
      admission = holdUntilAdmitted()
      admission.catch(err => { abortStream(stream, err) })
    }
  }

  async function holdUntilAdmitted (): Promise<void> {
    held = []

    // A client learns the server's id before it has to send its own certificate. A program's wrapper that waits for the
    // server's answer first never resolves here, and the dial times out.
    if (hasPins && role === 'client' && attempt.peerId == null) {
      attempt.peerId = (await result.promise).remotePeer
    }

    await attempt.admit?.()

    // The list may grow meanwhile, if the peer answers from inside `send`.
    for (const data of held) {
      send.call(stream, data)
    }

    held = undefined
  }

  stream.send = data => {
    hasSent = true

    if (role === 'server') {
      read(data)
    }

    held?.push(data)

    return held != null || send.call(stream, data)
  }

  // This replaces `dispatchEvent`, because adding a listener would make the stream hand out its bytes before TLS listens for
  // them.
  stream.dispatchEvent = event => {
    const { type, data } = event as StreamMessageEvent

    if (type === 'message') {
      received += data.byteLength
    }

    if (type === 'message' && role === 'client') {
      read(data)
    }

    return dispatchEvent.call(stream, event)
  }

  try {
    result.resolve(handshake(() => received))

    // A refusal takes the place of the result, and of the error that it caused in TLS.
    return await result.promise.finally(async () => admission)
  } catch (err) {
    attempt.unusableCertificate = isUnusableCertificate(err)
    throw err
  } finally {
    Object.assign(stream, { send, dispatchEvent })
  }
}

/**
 * `@libp2p/tls` gives this error if a certificate has wrong dates or lacks an extension. A wrong signature or peer gives
 * another.
 */
export function isUnusableCertificate (err: unknown): boolean {
  return (err as Error | undefined)?.name === 'InvalidCertificateError'
}
