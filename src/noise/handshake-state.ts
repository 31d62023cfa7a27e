import { InvalidUsageError, MalformedMessageError, NoiseError, inContext, refuseIf } from '../errors.ts'
import { EMPTY, concat, cut, describeBytes, isBytes, unshared } from './bytes.ts'
import { checkInit } from './check-init.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { Keys, isValidKey } from './keys.ts'
import { ROLES, isOneWay, peerOf, requiredKeys, senderOf } from './patterns/pattern.ts'
import { checkSuite, layoutOf } from './suite.ts'
import { SymmetricState } from './symmetric-state.ts'
import { messageTrace, tokenTrace } from './trace.ts'
import { SplitKeys } from './transport-state.ts'
import type { HandshakeKeysInit } from './keys.ts'
import type { Layout, Step } from './layout.ts'
import type { Role } from './patterns/pattern.ts'
import type { Awaitable } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TraceEvent, TracePosition } from './trace.ts'
import type { TransportState } from './transport-state.ts'

/** A payload, or a function that makes it from the handshake hash that it will be sealed under. */
export type Payload = Uint8Array | ((hash: Uint8Array) => Awaitable<Uint8Array>)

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
type HandOver = Pick<Keys, 'e' | 're'>

// Only `fallback` can fill this, so no caller can choose an ephemeral key.
const handOvers = /* @__PURE__ */ new WeakMap<HandshakeInit, HandOver>()

const DESTROYED = 'it was destroyed'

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

  readonly #layout: Layout
  readonly #keys: Keys
  readonly #symmetric: SymmetricState
  readonly #prologue: Uint8Array
  readonly #trace: HandshakeInit['trace']
  readonly #allowFallback: boolean
  /** The message in hand, counted from 0. */
  #index = 0
  #busy = false
  #failure: string | undefined
  #payloadHash: Uint8Array | undefined
  #transport: TransportState | undefined
  #handOver: HandOver | undefined

  /** Initialize (5.3). Refuses a missing, surplus or ill-sized key before any message. */
  constructor (suite: Suite, init: HandshakeInit) {
    this.#layout = layoutOf(suite)
    checkInit(suite, init, handOvers.has(init))

    this.suite = suite
    this.role = init.role
    this.#prologue = new Uint8Array(init.prologue ?? EMPTY)
    this.#trace = init.trace
    this.#allowFallback = init.allowFallback === true
    this.#keys = Object.assign(new Keys(suite, init), handOvers.get(init))
    this.#symmetric = new SymmetricState(suite)
    this.#symmetric.mixHash(this.#prologue)

    for (const owner of ROLES) {
      for (const { key, parts, mix } of this.#layout.preMessages[owner].filter(step => step.type === 'key')) {
        const publicKey = owner === this.role ? this.#keys[key]?.publicKey : this.#keys[`r${key}`]

        for (const part of cut(publicKey as Uint8Array, parts)) {
          this.#symmetric.mixHash(part)

          if (mix != null) {
            this.#symmetric.mixKey(part)
          }
        }
      }
    }
  }

  /** What to call now. `done` means `split`, and after `failed` there is at most `fallback`. */
  get next (): 'write' | 'read' | 'done' | 'failed' {
    if (this.#failure != null) {
      return 'failed'
    }

    return this.#index === this.#layout.messages.length ? 'done' : this.#position().action
  }

  /** The peer's static public key, once it is known. Whether to trust it is the caller's decision. */
  get remoteStaticKey (): Uint8Array | undefined {
    return this.#busy || this.next === 'failed' ? undefined : copy(this.#keys.rs)
  }

  /** Once the handshake is done, a value that is the same at both ends and unique to it (11.2). */
  get handshakeHash (): Uint8Array | undefined {
    return this.next === 'done' ? copy(this.#symmetric.h) : undefined
  }

  /** The handshake hash that the last payload, written or read, was sealed under. */
  get payloadHash (): Uint8Array | undefined {
    return copy(this.#payloadHash)
  }

  /** WriteMessage (5.3). Returns the next handshake message. Early payloads are weakly protected, or not at all (7.7). */
  async writeMessage (payload: Payload = EMPTY): Promise<Uint8Array> {
    this.#checkTurn('write')

    const given = typeof payload === 'function' ? payload : this.#copyPayload(payload)

    return this.#exclusively(async () => {
      const fields: Uint8Array[] = []
      await this.#processTokens(fields, true)

      const { h } = this.#symmetric
      const plaintext = typeof given === 'function' ? this.#copyPayload(await given(new Uint8Array(h))) : given
      fields.push(this.#symmetric.encryptAndHash(plaintext))
      this.#finishMessage(h, plaintext.length)

      if (this.#allowFallback && this.#index === 1) {
        this.#handOver = { e: this.#keys.e }
      }

      return concat(...fields)
    })
  }

  /** ReadMessage (5.3). Takes the peer's next handshake message, and returns its payload. */
  async readMessage (message: Uint8Array): Promise<Uint8Array> {
    if (!isBytes(message)) {
      throw this.#misuse(`the message is ${describeBytes(message)}`)
    }

    this.#checkTurn('read')

    return this.#exclusively(async () => {
      const { fields: lengths, length } = this.#layout.messages[this.#index]

      if (this.#allowFallback && this.#index === 0) {
        this.#keepRemoteEphemeral(message)
      }

      if (message.length < length || message.length > MAX_MESSAGE_LENGTH) {
        throw new MalformedMessageError(`the message has ${message.length} bytes, and must have from ${length} to ${MAX_MESSAGE_LENGTH}`)
      }

      const fields = cut(new Uint8Array(message), [...lengths, Infinity])
      await this.#processTokens(fields, false)

      const { h } = this.#symmetric
      const payload = this.#symmetric.decryptAndHash(fields[0])
      this.#finishMessage(h, payload.length)

      return unshared(payload)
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

    if (this.#busy || this.#handOver == null) {
      throw this.#misuse('fallback() needs allowFallback and a first message, and works once, before the second message is through')
    }

    refuseIf(
      !suite.pattern.preMessages.responder.includes('e') || suite.keyAlgorithm.name !== this.suite.keyAlgorithm.name,
      `${this.suite.name} can't fall back to ${suite.name}: it takes a fallback pattern with the same DH function`
    )

    const role = peerOf(this.role)
    const staticKeyPair = init.staticKeyPair ?? (requiredKeys(suite.pattern, role).staticKeyPair ? this.#keys.s : undefined)
    const prologue = init.prologue ?? this.#prologue
    const successorInit = { ...init, role, staticKeyPair, prologue, trace: init.trace ?? this.#trace }

    handOvers.set(successorInit, this.#handOver)
    const successor = new HandshakeState(suite, successorInit)

    // The successor owns it now.
    this.#keys.e = undefined
    this.destroy()

    return successor
  }

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  destroy (): void {
    this.#handOver = undefined
    this.#fail(DESTROYED)
  }

  /** The loop of WriteMessage and ReadMessage. A writer appends to `fields`, and a reader takes them off the front. */
  async #processTokens (fields: Uint8Array[], writing: boolean): Promise<void> {
    const keys = this.#keys

    for (const step of this.#layout.messages[this.#index].steps) {
      switch (step.type) {
        case 'key':
          if (writing) {
            cut(await keys.publicKey(step.key), step.parts).forEach(part => this.#mix(step, this.#write(step, fields, part)))
          } else {
            const parts = step.parts.map(() => this.#mix(step, this.#read(step, fields)))
            keys.receive(step.key, parts.length > 1 ? concat(...parts) : parts[0])
          }
          break
        case 'dh':
          this.#mix(step, await keys.dh(step[this.role], step[peerOf(this.role)])).fill(0)
          break
        case 'kem':
          if (writing) {
            const { ciphertext, sharedSecret } = await keys.encapsulate(step.key)
            this.#write(step, fields, ciphertext)
            this.#mix(step, sharedSecret).fill(0)
          } else {
            this.#mix(step, await keys.decapsulate(step.key, this.#read(step, fields))).fill(0)
          }
          break
        default:
          this.#mix(step, await keys.nextPsk()).fill(0)
      }

      this.#trace?.(tokenTrace(this.#position(), step))
      this.#checkNotDestroyed()
    }
  }

  /** Returns `part`. */
  #write ({ sealed }: Step, fields: Uint8Array[], part: Uint8Array): Uint8Array {
    fields.push(sealed === true ? this.#symmetric.encryptAndHash(part) : this.#symmetric.mixHash(part))

    return part
  }

  #read ({ sealed }: Step, fields: Uint8Array[]): Uint8Array {
    const field = fields.shift() as Uint8Array

    return sealed === true ? this.#symmetric.decryptAndHash(field) : this.#symmetric.mixHash(field)
  }

  /** Mixes `input` into the chaining key if the step says so, and returns it. */
  #mix ({ token, mix, after }: Step, input: Uint8Array): Uint8Array {
    if (mix != null) {
      this.#symmetric[mix === 'MixKey' ? 'mixKey' : 'mixKeyAndHash'](input)
      this.#trace?.({ ...this.#position(), type: 'mix', token, operation: mix, postQuantum: after === 'post-quantum' })
    }

    return input
  }

  #finishMessage (payloadHash: Uint8Array, payloadLength: number): void {
    this.#trace?.(messageTrace(this.#position(), this.#layout.messages[this.#index], payloadLength))
    this.#checkNotDestroyed()

    if (this.#index === this.#layout.messages.length - 1) {
      this.#transport = new SplitKeys(this.#symmetric.split(), this.role, isOneWay(this.suite.pattern))
      this.#keys.destroy()
      this.#symmetric.destroy()
    }

    if (this.#index++ > 0) {
      this.#handOver = undefined
    }

    this.#payloadHash = payloadHash
  }

  /** Bob can fall back from any first message that starts with a valid key, even one that is too short for this pattern. */
  #keepRemoteEphemeral (message: Uint8Array): void {
    const { keyAlgorithm } = this.suite
    const re = new Uint8Array(message.subarray(0, keyAlgorithm.publicKeyLength))

    if (re.length === keyAlgorithm.publicKeyLength && isValidKey(keyAlgorithm, re)) {
      this.#handOver = { re }
    }
  }

  /** Runs one call, during which others are refused. Its failure ends the handshake. */
  async #exclusively (call: () => Promise<Uint8Array>): Promise<Uint8Array> {
    this.#busy = true

    try {
      return await call()
    } catch (err) {
      // Whatever a wiped key went on to cause, the destruction is the reason.
      const failure = this.#failure == null ? err : new InvalidUsageError(DESTROYED)
      this.#fail('an earlier call failed')

      // What one of the caller's own functions threw stays as it is.
      throw failure instanceof NoiseError ? this.#inContext(failure) : failure
    } finally {
      this.#busy = false
    }
  }

  #fail (reason: string): void {
    // After `split`, the hash and the peer's key can still be read.
    if (this.next !== 'done' || this.#transport != null) {
      this.#failure ??= reason
    }

    this.#keys.destroy(this.#handOver?.e)
    this.#symmetric.destroy()
    this.#transport?.destroy()
  }

  #checkNotDestroyed (): void {
    if (this.#failure != null) {
      throw new InvalidUsageError(DESTROYED)
    }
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

  #position (): TracePosition {
    return { role: this.role, message: this.#index + 1, action: senderOf(this.#index) === this.role ? 'write' : 'read' }
  }

  #misuse (reason: string): Error {
    return this.#inContext(new InvalidUsageError(reason))
  }

  #inContext (err: Error): Error {
    return inContext(err, `${this.suite.name} ${this.role}, message ${Math.min(this.#index + 1, this.#layout.messages.length)}`)
  }
}

function copy (bytes: Uint8Array | undefined): Uint8Array | undefined {
  return bytes == null ? undefined : new Uint8Array(bytes)
}
