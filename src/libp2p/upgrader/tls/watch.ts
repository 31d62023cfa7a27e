// TLS has no call that gives its group at both ends, but the ServerHello names it in clear.
import { abortStream } from '../../stream/abort-stream.ts'
import { ServerHelloReader } from './server-hello.ts'
import type { Attempt } from '../../attempt.ts'
import type { MessageStream, PeerId, StreamMessageEvent } from '@libp2p/interface'

type Data = Parameters<MessageStream['send']>[0]

/**
 * Runs `handshake`, which is TLS over `stream`, and notes its key exchange in the attempt.
 *
 * If that isn't post-quantum, this end sends nothing more until the attempt is admitted. So a refused client has not
 * revealed its certificate, and the client of a server that refuses never opens a connection or sends data.
 *
 * A node that `hasPins` may refuse any group, by who the peer is. So its client also waits to learn that, if no address has told it.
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

    // A client gives up if the server speaks first. Another listener may take such bytes before TLS listens, and
    // then only we would read them.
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

    // A client has the server's certificate before it has to send its own. A wrapper that first waits for an answer times out.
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

  // Not a listener, which would make the stream hand out its bytes before TLS listens for them.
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

/** `@libp2p/tls` gives this error for a certificate's dates and for a missing extension, and others for a wrong signature or peer. */
export function isUnusableCertificate (err: unknown): boolean {
  return (err as Error | undefined)?.name === 'InvalidCertificateError'
}
