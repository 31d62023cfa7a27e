import { AbortError } from '@libp2p/interface'
import { tls } from '@libp2p/tls'
import { raceSignal } from 'race-signal'
import { reasonOf } from '../errors.ts'
import { createAttempt } from '../libp2p/attempt.ts'
import { TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { abortStream } from '../libp2p/stream/abort-stream.ts'
import { watchTls } from '../libp2p/upgrader/tls/watch.ts'
import { printable } from '../options/warn.ts'
import { confirm } from './confirm.ts'
import type { ProbeComponents } from './components.ts'
import type { Handshake, Handshaker } from './handshake.ts'
import type { ConnectionEncrypter, MessageStream } from '@libp2p/interface'
import type { TLSComponents } from '@libp2p/tls'

const HUNG_UP = 'the peer hung up, so it may refuse the probe\'s identity or the key exchange'
const HANG_UP_CODES = ['ECONNRESET', 'EPIPE']
const MAX_REASON_LENGTH = 120

export function createTlsHandshaker (components: ProbeComponents): Handshaker {
  const encrypter = tls()(components as TLSComponents)

  return async (connection, signal) => {
    const closed = new AbortController()

    // @libp2p/tls misses a hang-up that comes before it has checked the certificate, and a refusal would then pass for silence.
    connection.addEventListener('close', ({ error, local }) => { closed.abort(local === true ? error : new Error(HUNG_UP)) })

    try {
      return await raceSignal(shakeHands(encrypter, connection, signal), closed.signal)
    } catch (err) {
      const failure = explain(closed.signal.reason ?? err)

      // TLS's own abort leaves a WebSocket open.
      abortStream(connection, err as Error)
      throw failure
    }
  }
}

async function shakeHands (encrypter: ConnectionEncrypter, connection: MessageStream, signal: AbortSignal): Promise<Handshake> {
  const attempt = createAttempt('outbound', connection, TLS_PROTOCOL)
  const started = performance.now()
  const secured = await watchTls(connection, 'client', attempt, async () => encrypter.secureOutbound(connection, { signal }))
  const milliseconds = performance.now() - started

  return {
    protocol: TLS_PROTOCOL,
    peerId: secured.remotePeer,
    keyExchange: attempt.keyExchange,
    muxers: [],
    signedProtocols: undefined,
    milliseconds,
    confirmed: await confirm(secured.connection, TLS_PROTOCOL, milliseconds)
  }
}

function explain (cause: Error & { code?: string, reason?: string }): Error {
  if (['AbortError', 'TimeoutError', 'HandshakeTimeoutError'].includes(cause.name)) {
    return new AbortError()
  }

  // OpenSSL's message is a line for its own developers, and `reason` is the part that people can read.
  const reason = HANG_UP_CODES.includes(cause.code ?? '') ? HUNG_UP : cause.reason ?? reasonOf(cause)

  return new Error(`${TLS_PROTOCOL} handshake failed: ${printable(reason, MAX_REASON_LENGTH)}`, { cause })
}
