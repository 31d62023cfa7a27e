import { AbortError } from '@libp2p/interface'
import { tls } from '@libp2p/tls'
import { raceSignal } from 'race-signal'
import { reasonOf } from '../errors.ts'
import { createAttempt } from '../libp2p/attempt.ts'
import { TLS_PROTOCOL } from '../libp2p/protocols.ts'
import { abortStream } from '../libp2p/stream/abort-stream.ts'
import { watchTls } from '../libp2p/upgrader/tls/watch.ts'
import { printable } from '../options/warn.ts'
import { createComponents } from './components.ts'
import { confirm } from './confirm.ts'
import { ClassicalGroupError, RefusalError } from './handshake.ts'
import type { Handshake, HandshakeOptions, Handshaker } from './handshake.ts'
import type { Attempt } from '../libp2p/attempt.ts'
import type { MessageStream } from '@libp2p/interface'
import type { TLSComponents } from '@libp2p/tls'

const nodeTls = process.getBuiltinModule('node:tls')

/** Those of RFC 8446, 4.2.7. */
const CLASSICAL_GROUPS = 'X25519:P-256:P-384:P-521:X448:ffdhe2048:ffdhe3072:ffdhe4096:ffdhe6144:ffdhe8192'

const HUNG_UP = 'the peer hung up, so it may refuse the probe\'s identity or the key exchange'
const HANG_UP_CODES = ['ECONNRESET', 'EPIPE']

/** The alerts with which a server refuses every group that was offered (RFC 8446, 4.1.1). */
const NO_COMMON_GROUP = /_ALERT_(HANDSHAKE_FAILURE|INSUFFICIENT_SECURITY)$/
const MAX_REASON_LENGTH = 120

export function tlsHandshakers (): Record<'withAllGroups' | 'withClassicalGroups', Handshaker> {
  const usual = nodeTls.DEFAULT_ECDH_CURVE

  return {
    withAllGroups: async (connection, options) => run(withGroups(connection, usual, usual), options),

    async withClassicalGroups (connection, options) {
      const handshake = await run(withGroups(connection, CLASSICAL_GROUPS, usual), options)

      if (handshake.keyExchange?.postQuantum === true) {
        throw new Error('this version of @libp2p/tls can\'t be kept to classical groups')
      }

      return handshake
    }
  }
}

/**
 * `@libp2p/tls` has no option for the groups, and takes the process's. It pauses its stream just before it makes its
 * socket, in the same tick. So each handshake sets them at that point, and no other can come between.
 */
function withGroups (connection: MessageStream, groups: string, usual: string): MessageStream {
  const { pause } = connection

  connection.pause = () => {
    connection.pause = pause
    connection.pause()
    nodeTls.DEFAULT_ECDH_CURVE = groups
    queueMicrotask(() => { nodeTls.DEFAULT_ECDH_CURVE = usual })
  }

  return connection
}

async function run (connection: MessageStream, options: HandshakeOptions): Promise<Handshake> {
  const attempt = createAttempt('outbound', connection, TLS_PROTOCOL)
  const closed = new AbortController()

  // @libp2p/tls misses a hang-up that comes before it has checked the certificate, and a refusal would then pass for silence.
  connection.addEventListener('close', ({ error, local }) => { closed.abort(local === true ? error : new RefusalError(HUNG_UP)) })

  try {
    return await raceSignal(shakeHands(connection, attempt, options), closed.signal)
  } catch (err) {
    const failure = explain(closed.signal.reason ?? err)

    if (failure instanceof RefusalError) {
      failure.wasPostQuantum = attempt.keyExchange?.postQuantum === true
    }

    abortStream(connection, err as Error)
    throw failure
  }
}

async function shakeHands (connection: MessageStream, attempt: Attempt, options: HandshakeOptions): Promise<Handshake> {
  const { privateKey, signal, use, postQuantumOnly } = options
  const encrypter = tls()(createComponents(privateKey) as TLSComponents)
  const started = performance.now()

  attempt.admit = async () => {
    if (postQuantumOnly === true && attempt.keyExchange?.postQuantum === false) {
      throw new ClassicalGroupError()
    }
  }

  const secured = await watchTls(connection, 'client', attempt, async () => encrypter.secureOutbound(connection, { signal }))

  return confirm(secured.connection, {
    protocol: TLS_PROTOCOL,
    peerId: secured.remotePeer,
    keyExchange: attempt.keyExchange,
    muxers: [],
    signedProtocols: undefined,
    milliseconds: performance.now() - started,
    confirmed: false
  }, use)
}

function explain (cause: Error & { code?: string, reason?: string }): Error {
  const { name, code = '' } = cause

  if (cause instanceof ClassicalGroupError) {
    return cause
  }

  if (['AbortError', 'TimeoutError', 'HandshakeTimeoutError'].includes(name)) {
    return new AbortError()
  }

  if (cause instanceof RefusalError || HANG_UP_CODES.includes(code)) {
    return new RefusalError(`${TLS_PROTOCOL} handshake failed: ${HUNG_UP}`, { cause })
  }

  // OpenSSL's message is a line for its own developers, and `reason` is the part that people can read.
  const message = `${TLS_PROTOCOL} handshake failed: ${printable(cause.reason ?? reasonOf(cause), MAX_REASON_LENGTH)}`

  return NO_COMMON_GROUP.test(code) ? new RefusalError(message, { cause }) : new Error(message, { cause })
}
