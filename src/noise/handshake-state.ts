import { EMPTY, concat, describeBytes, isBytes } from './bytes.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { InvalidConfigError, InvalidUsageError, MalformedMessageError, NoiseError, inContext } from './errors.ts'
import { HandshakeKeys } from './handshake-keys.ts'
import { ROLES, hasToken, isOneWay, peerOf, requiredKeys, senderOf } from './pattern.ts'
import { checkSuite } from './suite.ts'
import { SymmetricState } from './symmetric-state.ts'
import { TokenProcessor } from './tokens.ts'
import { SplitKeys } from './transport-state.ts'
import type { HandshakeKeysInit } from './handshake-keys.ts'
import type { Role } from './pattern.ts'
import type { Awaitable, KeyPair } from './primitives.ts'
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
   * Keeps the first message's `e` through a failure, so that `fallback` can use it.
   *
   * @default false
   */
  allowFallback?: boolean

  /** Hears of every token, key change and message. */
  trace?(event: TraceEvent): void
}

/** A payload, or a function that makes it from the handshake hash that it will be sealed under. */
export type Payload = Uint8Array | ((hash: Uint8Array) => Awaitable<Uint8Array>)

/** The first message's ephemeral key, as its sender or its receiver holds it. */
interface HandOver {
  e?: KeyPair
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

  readonly #keys: HandshakeKeys
  readonly #symmetric: SymmetricState
  readonly #tokens: TokenProcessor
  readonly #prologue: Uint8Array
  readonly #trace: HandshakeInit['trace']
  #allowFallback: boolean
  #handOver: HandOver | undefined
  #index = 0
  #busy = false
  #failure: string | undefined
  #payloadHash: Uint8Array | undefined
  #transport: TransportState | undefined

  /** Refuses a missing, surplus or ill-sized key before any message. */
  constructor (suite: Suite, init: HandshakeInit) {
    checkSuite(suite)

    try {
      checkInit(suite, init)
      this.#keys = new HandshakeKeys(suite, init.role, init)
    } catch (err) {
      throw err instanceof NoiseError ? inContext(err, `${suite.name} ${init?.role}`) : err
    }

    this.suite = suite
    this.role = init.role
    this.#trace = init.trace
    this.#prologue = new Uint8Array(init.prologue ?? EMPTY)
    this.#allowFallback = init.allowFallback === true
    this.#keys.local.e = handOvers.get(init)?.e
    this.#keys.remote.e = handOvers.get(init)?.re
    this.#symmetric = new SymmetricState(suite.name, suite.cipher, suite.hash)
    this.#tokens = new TokenProcessor(suite, this.role, this.#keys, this.#symmetric, init.trace)

    this.#symmetric.mixHash(this.#prologue)
    this.#tokens.preMessages()
  }

  /** What to call now. `done` means `split`, and after `failed` there is at most `fallback`. */
  get next (): 'write' | 'read' | 'done' | 'failed' {
    if (this.#failure != null) {
      return 'failed'
    }

    if (this.#index === this.suite.pattern.messages.length) {
      return 'done'
    }

    return senderOf(this.#index) === this.role ? 'write' : 'read'
  }

  /** The peer's static public key, once it is known. Whether to trust it is the caller's decision. */
  get remoteStaticKey (): Uint8Array | undefined {
    return this.#busy || this.#failure != null ? undefined : copy(this.#keys.remote.s)
  }

  /** Once the handshake is done, a value that is the same at both ends and unique to it (11.2). */
  get handshakeHash (): Uint8Array | undefined {
    return this.next === 'done' ? copy(this.#symmetric.h) : undefined
  }

  /** The handshake hash that the last payload, written or read, was sealed under. */
  get payloadHash (): Uint8Array | undefined {
    return copy(this.#payloadHash)
  }

  /** Returns the next handshake message. Early payloads are weakly protected, or not at all (7.7). */
  async writeMessage (payload: Payload = EMPTY): Promise<Uint8Array> {
    this.#checkTurn('write')

    const bytes = typeof payload === 'function' ? undefined : this.#copyPayload(payload)

    return this.#run(async () => {
      const parts: Uint8Array[] = []
      await this.#tokens.process(this.#index, parts)

      const hash = this.#symmetric.h
      const plaintext = bytes ?? this.#copyPayload(await (payload as Exclude<Payload, Uint8Array>)(new Uint8Array(hash)))
      const message = concat(...parts, this.#symmetric.encryptAndHash(plaintext))
      this.#finishMessage(hash, message.length, plaintext.length)

      return message
    })
  }

  /** Takes the peer's next handshake message, and returns its payload. */
  async readMessage (message: Uint8Array): Promise<Uint8Array> {
    this.#checkTurn('read')

    if (!isBytes(message)) {
      throw this.#misuse(`the message is ${describeBytes(message)}`)
    }

    return this.#run(async () => {
      const least = this.suite.messageLengths[this.#index]

      if (message.length < least || message.length > MAX_MESSAGE_LENGTH) {
        this.#keepForFallback(message)
        throw new MalformedMessageError(`the message has ${message.length} bytes, and must have from ${least} to ${MAX_MESSAGE_LENGTH}`)
      }

      // Keys are views of this copy, so the caller is free to reuse its buffer.
      const rest = await this.#tokens.process(this.#index, new Uint8Array(message))
      const hash = this.#symmetric.h
      const payload = this.#symmetric.decryptAndHash(rest)
      this.#finishMessage(hash, message.length, payload.length)

      return new Uint8Array(payload)
    })
  }

  /** Hands over the transport keys, once. */
  split (): TransportState {
    this.#checkTurn('done')

    const transport = this.#transport
    this.#transport = undefined

    if (transport == null) {
      throw this.#misuse('split() has been called already')
    }

    return transport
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

    const handOver = this.#handOver ?? this.#firstEphemeral()

    if (this.#busy || handOver == null) {
      throw this.#misuse('fallback() needs allowFallback and a first message, and works once, before the second message is through')
    }

    if (!suite.pattern.preMessages.responder.includes('e') || suite.dh?.name !== this.suite.dh?.name) {
      throw new InvalidConfigError(`${this.suite.name} can't fall back to ${suite.name}: it takes a fallback pattern with the same DH function`)
    }

    const role = peerOf(this.role)
    const successorInit: HandshakeInit = {
      ...init,
      role,
      prologue: init.prologue ?? this.#prologue,
      trace: init.trace ?? this.#trace,
      staticKeyPair: init.staticKeyPair ?? (requiredKeys(suite.pattern, role).staticKeyPair ? this.#keys.local.s : undefined)
    }

    handOvers.set(successorInit, handOver)
    const successor = new HandshakeState(suite, successorInit)

    this.#handOver = undefined
    this.#keys.local.e = undefined
    this.#failure ??= 'it fell back to another'
    this.destroy()

    return successor
  }

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  destroy (): void {
    this.#allowFallback = false
    this.#handOver?.e?.destroy()
    this.#handOver = undefined
    this.#fail('it was destroyed')
  }

  async #run (step: () => Promise<Uint8Array>): Promise<Uint8Array> {
    const index = this.#index
    this.#busy = true

    try {
      return await step()
    } catch (err) {
      const failure = this.#failure == null ? err : new InvalidUsageError('the handshake was destroyed')

      this.#handOver ??= this.#firstEphemeral()

      if (this.#handOver?.e != null) {
        this.#keys.local.e = undefined
      }

      this.#fail(`message ${index + 1} failed`)

      // What a payload function or a trace listener threw stays as it is.
      throw failure instanceof NoiseError ? inContext(failure, this.#context(index)) : failure
    } finally {
      this.#busy = false
    }
  }

  #finishMessage (payloadHash: Uint8Array, length: number, payloadLength: number): void {
    this.#tokens.traceMessage(length, payloadLength)

    if (this.#failure != null) {
      throw new InvalidUsageError('the handshake was destroyed')
    }

    if (this.#index === this.suite.pattern.messages.length - 1) {
      const [first, second] = this.#symmetric.split()
      const reply = isOneWay(this.suite.pattern) ? undefined : second

      if (reply == null) {
        second.destroy()
      }

      this.#transport = this.role === 'initiator' ? new SplitKeys(first, reply) : new SplitKeys(reply, first)
      this.#keys.destroy()
      this.#symmetric.destroy()
    }

    this.#payloadHash = payloadHash
    this.#index++
  }

  /** Bob can fall back from a message that is too short for this pattern, if it has an `e`. */
  #keepForFallback (message: Uint8Array): void {
    const { publicKeyLength } = this.suite.keyAlgorithm

    if (this.#allowFallback && this.#index === 0 && message.length >= publicKeyLength) {
      this.#keys.accept('e', new Uint8Array(message.subarray(0, publicKeyLength)))
    }
  }

  #firstEphemeral (): HandOver | undefined {
    const { local, remote } = this.#keys

    if (!this.#allowFallback || this.#index > 1) {
      return undefined
    }

    if (this.role === 'initiator') {
      return this.#index === 1 && local.e != null ? { e: local.e } : undefined
    }

    return remote.e == null ? undefined : { re: remote.e }
  }

  #fail (reason: string): void {
    // A finished handshake keeps answering for its hash and the peer's key.
    if (this.next !== 'done' || this.#transport != null) {
      this.#failure ??= reason
    }

    this.#keys.destroy()
    this.#symmetric.destroy()
    this.#transport?.destroy()
    this.#transport = undefined
  }

  #checkTurn (wanted: 'write' | 'read' | 'done'): void {
    if (this.#failure != null) {
      throw this.#misuse(`the handshake can't go on: ${this.#failure}`)
    }

    if (this.#busy) {
      throw this.#misuse('the last call has not finished: await it first')
    }

    if (this.next !== wanted) {
      throw this.#misuse(`the next call must be ${this.next === 'done' ? 'split' : `${this.next}Message`}()`)
    }
  }

  #copyPayload (payload: Uint8Array): Uint8Array {
    const most = MAX_MESSAGE_LENGTH - this.suite.messageLengths[this.#index]

    if (!isBytes(payload) || payload.length > most) {
      throw this.#misuse(`the payload must be at most ${most} bytes, and is ${describeBytes(payload)}`)
    }

    return new Uint8Array(payload)
  }

  #misuse (reason: string): Error {
    return inContext(new InvalidUsageError(reason), this.#context(this.#index))
  }

  #context (index: number): string {
    return `${this.suite.name} ${this.role}${index < this.suite.pattern.messages.length ? `, message ${index + 1}` : ''}`
  }
}

function checkInit ({ pattern, kem }: Suite, init: HandshakeInit): void {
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
}

function copy (bytes: Uint8Array | undefined): Uint8Array | undefined {
  return bytes == null ? undefined : new Uint8Array(bytes)
}
