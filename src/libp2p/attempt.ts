import { STANDARD_KEY_EXCHANGES } from './key-exchange.ts'
import type { KeyExchange } from './key-exchange.ts'
import type { ConnectionAttempt } from './policy/interface.ts'
import type { HandshakeState } from '../noise/handshake-state.ts'
import type { Connection, MessageStream, MultiaddrConnection, PeerId, StreamMuxerFactory } from '@libp2p/interface'

/** What libp2p reports for a connection on which no encrypter ran, since its transport has encryption of its own. */
export const NATIVE = 'native'

/** An initiator's handshake that has written message 1, which goes with the multistream-select proposal. */
export interface Opening {
  state: HandshakeState
  frame: Uint8Array
}

/** What we learn about one connection while it is set up. `attemptOfConnection` finds it again later. */
export interface Attempt extends ConnectionAttempt {
  /**
   * - `negotiating`: no encrypter has been chosen.
   * - `chosen`: multistream-select has settled on `protocol`.
   * - `authenticated`: our handshake has checked the peer's payload. A dialer has not yet revealed itself.
   * - `secured`: the handshake has ended.
   */
  stage: 'negotiating' | 'chosen' | 'authenticated' | 'secured'

  /** The peer that the address names. The handshake replaces it with the peer that answered. */
  peerId?: PeerId

  /** It is `undefined` until it has been seen, and stays so where the transport hides it. */
  keyExchange?: KeyExchange

  /** Of the ML-DSA key that the peer has proved in this handshake. */
  fingerprint?: string

  /** The transport's own connection, or a tunnel's stream. With a connection protector, the encrypter is given a wrapper around it. */
  transport?: MessageStream

  /** Set for a tunnel: the ids of the encrypters that this node runs in one. */
  tunnelProtocols?: string[]

  /** Set while a pipelined message 1 waits for its encrypter. */
  opening?: Promise<Opening>

  /** Set during an upgrade's handshake. It puts the attempt to the node's policies, and rejects if one refuses. */
  admit?(): Promise<void>

  /** Why the upgrade failed, if it did. */
  failure?: Error

  /** Whether TLS failed because the peer's certificate was malformed or not valid at this time. A bad signature doesn't set it. */
  unusableCertificate?: boolean

  /** The list of the peer's transcript binding, if it sent one. */
  signedProtocols?: string[]
  remoteCerthashes?: Uint8Array[]
  remoteMuxers?: string[]

  /** The muxer that the handshake chose, if it did. */
  muxer?: StreamMuxerFactory

  /** Remembers the answers of each `require` function and each store, so that none gets the same question twice. */
  readonly answers: Map<unknown, Map<string, Promise<unknown>>>
}

// libp2p hands each step of an upgrade a stream and some options. A protector or a program's wrapper may replace either of them. So the
// attempt is attached to both.
const attempts = new WeakMap<MessageStream, Attempt>()
const ATTEMPT = Symbol('attempt')

export function createAttempt (direction: Attempt['direction'], stream: MessageStream | Connection, protocol = NATIVE): Attempt {
  const { remoteAddr } = stream as MultiaddrConnection

  return { stage: 'negotiating', protocol, direction, remoteAddr, keyExchange: STANDARD_KEY_EXCHANGES.get(protocol), answers: new Map() }
}

/** Lets `findAttempt` find `attempt` by `stream`, or by the copy of `options` that is returned. */
export function passOn <Options> (attempt: Attempt, stream: MessageStream, options: Options): Options {
  attempts.set(stream, attempt)

  return { ...options, [ATTEMPT]: attempt }
}

export function findAttempt (stream: MessageStream, options: object = {}): Attempt | undefined {
  return Reflect.get(Object(options), ATTEMPT) ?? attempts.get(stream)
}

/** The attempt that led to `connection`. If no guard saw its handshake, the connection's own fields stand in. */
export function attemptOfConnection (connection: Connection): Attempt {
  const { maConn, direction, encryption, remotePeer } = connection as Connection & { maConn: MultiaddrConnection }
  const attempt = findAttempt(maConn)

  if (attempt?.stage === 'secured') {
    return attempt
  }

  return { ...createAttempt(direction, connection, String(encryption)), stage: 'secured', peerId: remotePeer }
}
