import { EMPTY, concat, describeBytes, isBytes } from './bytes.ts'
import { checkKeys } from './check-keys.ts'
import { InvalidConfigError, InvalidUsageError, NoiseError, inContext } from './errors.ts'
import { HandshakeCore } from './handshake-core.ts'
import { HandshakeKeys, destroyKey, isValidKey } from './handshake-keys.ts'
import { ROLES, hasToken, peerOf, requiredKeys } from './pattern.ts'
import { checkSuite } from './suite.ts'
import { SplitKeys } from './transport-state.ts'
import type { Payload } from './handshake-core.ts'
import type { HandshakeKeysInit } from './handshake-keys.ts'
import type { Role } from './pattern.ts'
import type { DhKeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TraceEvent } from './trace.ts'
import type { TransportState } from './transport-state.ts'

/** How one side sets up a handshake. */
export interface HandshakeInit extends HandshakeKeysInit {
  /** The initiator writes the first message. */
  role: Role

  /**
   * Bytes that both sides must give alike, or the handshake fails.
   *
   * @default empty
   */
  prologue?: Uint8Array

  /**
   * Keeps the first message's `e` through a failure, until `fallback` or `destroy`.
   *
   * @default false
   */
  allowFallback?: boolean

  /** Hears of every token, key change and message. */
  trace?(event: TraceEvent): void
}

/** The first message's ephemeral key, as its sender or its receiver holds it. */
interface HandOver {
  e?: DhKeyPair
  re?: Uint8Array
}

// Only `fallback` can fill this, so no caller can choose an ephemeral key.
const handOvers = /* @__PURE__ */ new WeakMap<HandshakeInit, HandOver>()

/**
 * One side of a handshake (5.3). It does no I/O. Call `writeMessage` and
 * `readMessage` in turn, as `next` says, and then `split`.
 *
 * A call that is out of turn, overlaps another or has a bad argument changes
 * nothing. Any other failure is permanent and wipes the secrets.
 */
export class HandshakeState {
  /** The protocol that is running. */
  readonly suite: Suite

  /** This side's role. */
  readonly role: Role

  readonly #core: HandshakeCore
  readonly #inherited: Pick<HandshakeInit, 'prologue' | 'trace'>
  #allowFallback: boolean
  #handOver: HandOver | undefined

  /** Refuses a missing, surplus or ill-sized key before any message. */
  constructor (suite: Suite, init: HandshakeInit) {
    checkSuite(suite)
    checkInit(suite, init)

    const { role, trace } = init
    const keys = new HandshakeKeys(suite, init)
    const prologue = new Uint8Array(init.prologue ?? EMPTY)

    keys.local.e = handOvers.get(init)?.e
    keys.remote.e = handOvers.get(init)?.re

    this.suite = suite
    this.role = role
    this.#core = new HandshakeCore(suite, { role, keys, prologue, trace, allocate: length => new Uint8Array(length) })
    this.#inherited = { prologue, trace }
    this.#allowFallback = init.allowFallback === true
  }

  /** What to call now. `done` means `split`, and after `failed` there is at most `fallback`. */
  get next (): 'write' | 'read' | 'done' | 'failed' {
    return this.#core.next
  }

  /** The peer's static public key, once it is known. Whether to trust it is the caller's decision. */
  get remoteStaticKey (): Uint8Array | undefined {
    return this.#core.busy || this.next === 'failed' ? undefined : copy(this.#core.keys.remote.s)
  }

  /** Once the handshake is done, a value that is the same at both ends and unique to it (11.2). */
  get handshakeHash (): Uint8Array | undefined {
    return this.next === 'done' ? copy(this.#core.symmetric.h) : undefined
  }

  /** The handshake hash that the last payload, written or read, was sealed under. */
  get payloadHash (): Uint8Array | undefined {
    return copy(this.#core.payloadHash)
  }

  /** Returns the next handshake message. Early payloads are weakly protected, or not at all (7.7). */
  async writeMessage (payload: Payload = EMPTY): Promise<Uint8Array> {
    const { local } = this.#core.keys
    const fields = await this.#core.write(isBytes(payload) ? new Uint8Array(payload) : payload)
    const e = local.e as DhKeyPair | undefined

    if (this.#allowFallback && this.#core.index === 1 && e != null) {
      // The core only borrows it from now on, so that a failure doesn't wipe it.
      local.e = { publicKey: e.publicKey, dh: publicKey => e.dh(publicKey), destroy () {} }
      this.#handOver = { e }
    } else {
      this.#endFallback()
    }

    return concat(...fields)
  }

  /** Takes the peer's next handshake message, and returns its payload. */
  async readMessage (message: Uint8Array): Promise<Uint8Array> {
    if (!isBytes(message)) {
      throw this.#core.misuse(`the message is ${describeBytes(message)}`)
    }

    const { keyAlgorithm } = this.suite
    const own = new Uint8Array(message)
    const re = own.subarray(0, keyAlgorithm.publicKeyLength)
    const isFirst = this.#core.index === 0 && this.next === 'read' && !this.#core.busy

    // Bob can fall back from any message that starts with a valid key, even one that is too short for this pattern.
    if (this.#allowFallback && isFirst && re.length === keyAlgorithm.publicKeyLength && isValidKey(keyAlgorithm, re)) {
      this.#handOver = { re }
    }

    const payload = await this.#core.read(own)

    if (!isFirst) {
      this.#endFallback()
    }

    return new Uint8Array(payload)
  }

  /** Hands over the transport keys, once. */
  split (): TransportState {
    return new SplitKeys(this.#core.split())
  }

  /**
   * Ends this handshake and starts `suite`, a `fallback` pattern, from the `e` of
   * the first message (10.2). The roles swap. The prologue, the static key pair and
   * the trace listener carry over unless `init` gives others.
   *
   * It needs `allowFallback`, and works once, between the first message and the second.
   */
  fallback (suite: Suite, init: Omit<HandshakeInit, 'role' | 'allowFallback'> = {}): HandshakeState {
    checkSuite(suite)

    if (this.#core.busy || this.#core.index > 1 || this.#handOver == null) {
      throw new InvalidUsageError(`${this.suite.name} ${this.role}: fallback() needs allowFallback and a first message, and works once, before the second message is through`)
    }

    if (!suite.pattern.preMessages.responder.includes('e') || suite.dh?.name !== this.suite.dh?.name) {
      throw new InvalidConfigError(`${this.suite.name} can't fall back to ${suite.name}: it takes a fallback pattern with the same DH function`)
    }

    const role = peerOf(this.role)
    const staticKeyPair = init.staticKeyPair ?? (requiredKeys(suite.pattern, role).staticKeyPair ? this.#core.keys.local.s : undefined)
    const successorInit = { ...init, role, staticKeyPair, prologue: init.prologue ?? this.#inherited.prologue, trace: init.trace ?? this.#inherited.trace }

    handOvers.set(successorInit, this.#handOver)
    const successor = new HandshakeState(suite, successorInit)

    this.#handOver = undefined
    this.destroy()

    return successor
  }

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  destroy (): void {
    this.#endFallback()
    this.#core.destroy()
  }

  #endFallback (): void {
    destroyKey(this.#handOver?.e)
    this.#handOver = undefined
    this.#allowFallback = false
  }
}

function copy (bytes: Uint8Array | undefined): Uint8Array | undefined {
  return bytes == null ? undefined : new Uint8Array(bytes)
}

function checkInit (suite: Suite, init: HandshakeInit): void {
  const { pattern, kem } = suite

  try {
    if (!ROLES.includes(init?.role)) {
      throw new InvalidConfigError('role must be "initiator" or "responder"')
    }

    if (init.prologue != null && !isBytes(init.prologue)) {
      throw new InvalidConfigError(`prologue is ${describeBytes(init.prologue)}`)
    }

    if (pattern.preMessages.initiator.includes('e') || (pattern.preMessages.responder.includes('e') && !handOvers.has(init))) {
      throw new InvalidConfigError('an "e" in a pre-message can come only from fallback() on an earlier handshake')
    }

    const first = pattern.messages[0].find(token => token !== 'psk')

    if (init.allowFallback === true && (kem != null || first !== 'e' || !hasToken(pattern, 'ee') || handOvers.has(init))) {
      throw new InvalidConfigError('allowFallback needs a classical interactive pattern that starts with "e"')
    }

    checkKeys(suite, init.role, init)
  } catch (err) {
    throw err instanceof NoiseError ? inContext(err, `${suite.name} ${init?.role}`) : err
  }
}
