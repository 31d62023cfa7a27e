import { EMPTY, describeBytes, isBytes } from './bytes.ts'
import { checkKeys } from './check-keys.ts'
import { InvalidConfigError, InvalidUsageError, NoiseError, inContext } from './errors.ts'
import { HandshakeCore } from './handshake-core.ts'
import { HandshakeKeys, destroyKey, isValidKey } from './handshake-keys.ts'
import { ROLES, hasToken, peerOf, requiredKeys } from './pattern.ts'
import { checkSuite } from './suite.ts'
import type { Payload } from './handshake-core.ts'
import type { HandshakeKeysInit } from './handshake-keys.ts'
import type { Role } from './pattern.ts'
import type { DhKeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TraceEvent } from './trace.ts'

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
export class HandshakeState extends HandshakeCore {
  readonly #keys: HandshakeKeys
  readonly #inherited: Pick<HandshakeInit, 'prologue' | 'trace'>
  /** True until the first message has passed, if this side may fall back. */
  #awaitsHandOver: boolean
  #handOver: HandOver | undefined
  #calls = 0

  /** Refuses a missing, surplus or ill-sized key before any message. */
  constructor (suite: Suite, init: HandshakeInit) {
    checkSuite(suite)
    checkInit(suite, init)

    const keys = new HandshakeKeys(suite, init)
    const prologue = new Uint8Array(init.prologue ?? EMPTY)

    keys.local.e = handOvers.get(init)?.e
    keys.remote.e = handOvers.get(init)?.re
    super(suite, init.role, keys, prologue, init.trace)

    this.#keys = keys
    this.#inherited = { prologue, trace: init.trace }
    this.#awaitsHandOver = init.allowFallback === true
  }

  /** Returns the next handshake message. Early payloads are weakly protected, or not at all (7.7). */
  override async writeMessage (payload?: Payload): Promise<Uint8Array> {
    const message = await this.#track(super.writeMessage(payload))
    const e = this.#keys.local.e as DhKeyPair | undefined

    if (this.#awaitsHandOver && e != null) {
      // The core only borrows it from now on, so that a failure doesn't wipe it.
      this.#keys.local.e = { publicKey: e.publicKey, dh: publicKey => e.dh(publicKey), destroy () {} }
      this.#keep({ e })
    } else {
      this.#keep(undefined)
    }

    return message
  }

  /** Takes the peer's next handshake message, and returns its payload. */
  override async readMessage (message: Uint8Array): Promise<Uint8Array> {
    const { keyAlgorithm } = this.suite

    if (!this.#awaitsHandOver || this.role === 'initiator' || !isBytes(message)) {
      const payload = await this.#track(super.readMessage(message))
      this.#keep(undefined)

      return payload
    }

    // Bob can fall back from any message that starts with a valid key, even one that is too short for this pattern.
    const re = new Uint8Array(message.subarray(0, keyAlgorithm.publicKeyLength))
    this.#keep(re.length === keyAlgorithm.publicKeyLength && isValidKey(keyAlgorithm, re) ? { re } : undefined)

    return this.#track(super.readMessage(message))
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

    if (this.#calls > 0 || this.#handOver == null) {
      throw new InvalidUsageError(`${this.suite.name} ${this.role}: fallback() needs allowFallback and a first message, and works once, before the second message is through`)
    }

    if (!suite.pattern.preMessages.responder.includes('e') || suite.dh?.name !== this.suite.dh?.name) {
      throw new InvalidConfigError(`${this.suite.name} can't fall back to ${suite.name}: it takes a fallback pattern with the same DH function`)
    }

    const role = peerOf(this.role)
    const staticKeyPair = init.staticKeyPair ?? (requiredKeys(suite.pattern, role).staticKeyPair ? this.#keys.local.s : undefined)
    const successorInit = { ...init, role, staticKeyPair, prologue: init.prologue ?? this.#inherited.prologue, trace: init.trace ?? this.#inherited.trace }

    handOvers.set(successorInit, this.#handOver)
    const successor = new HandshakeState(suite, successorInit)

    this.#handOver = undefined
    this.destroy()

    return successor
  }

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  override destroy (): void {
    this.#keep(undefined)
    super.destroy()
  }

  #keep (handOver: HandOver | undefined): void {
    destroyKey(this.#handOver?.e)
    this.#handOver = handOver
    this.#awaitsHandOver = false
  }

  async #track (call: Promise<Uint8Array>): Promise<Uint8Array> {
    this.#calls++

    try {
      return await call
    } finally {
      this.#calls--
    }
  }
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
