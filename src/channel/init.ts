import type { HandshakeKeysInit } from '../noise/keys.ts'
import type { Awaitable } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

/** A protocol that this end speaks, with the keys that its pattern takes and no others. */
export interface ChannelProtocol extends HandshakeKeysInit {
  /** Any interactive pattern, with its algorithms. */
  suite: Suite

  /**
   * Says whether to trust the static key that the peer sends. Anything but `true`
   * refuses it. It must be given if the pattern has the peer send one, and only then.
   *
   * It runs as soon as the key arrives, which may be before the peer has proved
   * that it holds it. Record the key as seen only once the channel is open.
   * `choosePsk` is given a key only after this has accepted it.
   */
  verifyRemoteKey?(remoteStaticKey: Uint8Array): Awaitable<boolean>

  /**
   * Lets an entry in which the peer has no static key, such as `NN`, stand beside entries that
   * check the peer's key or need a psk. Any peer can then pick it, and has no `remoteStaticKey`.
   *
   * @default false
   */
  allowAnonymous?: boolean
}

/** How one end sets up a channel. It is copied at the call, except for the static key pairs. */
export interface ChannelInit {
  /**
   * What this end speaks. The initiator's first that the responder has is chosen. A responder
   * may list a protocol such as `IK` once for each of its keys, while its peers move to a new one.
   */
  protocols: readonly ChannelProtocol[]

  /**
   * Bytes that both ends must give alike, or the handshake fails. They are not sent.
   *
   * @default empty
   */
  prologue?: Uint8Array

  /** Aborts the handshake. It has no effect on an open channel. */
  signal?: AbortSignal

  /**
   * How many milliseconds may pass from the call until the channel is open, with or without a `signal`.
   *
   * @default 10000
   */
  handshakeTimeout?: number

  /**
   * With a psk and no static key, an end refuses a connection from an end of the same name, which it takes for itself.
   * Give the processes of one service the same name, and two ends in one process different ones.
   *
   * @default a random name for this process
   */
  endName?: string
}
