import { InvalidUsageError, MalformedMessageError, NoiseError, inContext, refuseIf } from '../errors.ts'
import { EMPTY, concat, cut, describeBytes, isBytes, unshared } from './bytes.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { checkInit } from './handshake-init.ts'
import { Keys, isValidKey } from './keys.ts'
import { isOneWay, peerOf, requiredKeys, senderOf } from './patterns/pattern.ts'
import { mixPreMessage, readTokens, writeTokens } from './process-tokens.ts'
import { checkSuite, layoutOf } from './suite.ts'
import { SymmetricState } from './symmetric-state.ts'
import { messageTrace, tokenTraces } from './trace.ts'
import { SplitKeys } from './transport-state.ts'
import type { HandshakeInit } from './handshake-init.ts'
import type { Layout, Step } from './layout.ts'
import type { Role } from './patterns/pattern.ts'
import type { Awaitable, KeyPair } from './primitives.ts'
import type { Side } from './process-tokens.ts'
import type { Suite } from './suite.ts'
import type { TracePosition } from './trace.ts'
import type { TransportState } from './transport-state.ts'

/** A payload, or a function that makes it from the handshake hash that it will be sealed under. */
export type Payload = Uint8Array | ((hash: Uint8Array) => Awaitable<Uint8Array>)

/** The first message's ephemeral key, as its sender or its receiver holds it. No caller can make one, and so choose that key. */
class HandOver {
  readonly e: KeyPair | undefined
  readonly re: Uint8Array | undefined

  constructor ({ e, re }: Partial<HandOver>) {
    this.e = e
    this.re = re
  }
}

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
  readonly #side: Side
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
  constructor (suite: Suite, init: HandshakeInit)
  /** @internal */
  constructor (suite: Suite, init: HandshakeInit, handOver: HandOver)
  constructor (suite: Suite, init: HandshakeInit, handOver?: HandOver) {
    const isFallback = handOver instanceof HandOver

    this.#layout = layoutOf(suite)
    checkInit(suite, init, isFallback)

    this.suite = suite
    this.role = init.role
    this.#prologue = new Uint8Array(init.prologue ?? EMPTY)
    this.#trace = init.trace
    this.#allowFallback = init.allowFallback === true
    this.#keys = new Keys(suite, init)
    this.#symmetric = new SymmetricState(suite)
    this.#side = { role: this.role, keys: this.#keys, symmetric: this.#symmetric, onToken: step => { this.#finishToken(step) } }

    if (isFallback) {
      this.#keys.e = handOver.e
      this.#keys.remote.e = handOver.re
    }

    this.#symmetric.mixHash(this.#prologue)
    mixPreMessage(this.#side, 'initiator', this.#layout.preMessages.initiator)
    mixPreMessage(this.#side, 'responder', this.#layout.preMessages.responder)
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
    return this.#busy || this.next === 'failed' ? undefined : copy(this.#keys.remote.s)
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

    if (typeof payload !== 'function') {
      this.#checkPayload(payload)
    }

    // Bytes are copied, since the caller may change them while the tokens are processed.
    const given = typeof payload === 'function' ? payload : new Uint8Array(payload)

    return this.#exclusively(async () => {
      const fields = await writeTokens(this.#side, this.#layout.messages[this.#index].steps)

      const { h } = this.#symmetric
      const plaintext = typeof given === 'function' ? await given(new Uint8Array(h)) : given
      this.#checkPayload(plaintext)

      const message = concat(...fields, this.#symmetric.encryptAndHash(plaintext))
      this.#finishMessage(h, plaintext.length)

      if (this.#allowFallback && this.#index === 1) {
        this.#handOver = new HandOver({ e: this.#keys.e })
      }

      return message
    })
  }

  /** ReadMessage (5.3). Takes the peer's next handshake message, and returns its payload. */
  async readMessage (message: Uint8Array): Promise<Uint8Array> {
    if (!isBytes(message)) {
      throw this.#misuse(`the message is ${describeBytes(message)}`)
    }

    this.#checkTurn('read')

    return this.#exclusively(async () => {
      const { steps, fields: lengths, length } = this.#layout.messages[this.#index]

      if (this.#allowFallback && this.#index === 0) {
        this.#keepRemoteEphemeral(message)
      }

      if (message.length < length || message.length > MAX_MESSAGE_LENGTH) {
        throw new MalformedMessageError(`the message has ${message.length} bytes, and must have from ${length} to ${MAX_MESSAGE_LENGTH}`)
      }

      const fields = cut(new Uint8Array(message), [...lengths, Infinity])
      await readTokens(this.#side, steps, fields)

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
    const successor = new HandshakeState(suite, successorInit, this.#handOver)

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

  #finishToken (step: Step): void {
    if (this.#trace != null) {
      for (const event of tokenTraces(this.#position(), step)) {
        this.#trace(event)
      }
    }

    this.#checkNotDestroyed()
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
      this.#handOver = new HandOver({ re })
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

  #checkPayload (payload: Uint8Array): void {
    const most = MAX_MESSAGE_LENGTH - this.suite.messageLengths[this.#index]

    if (!isBytes(payload) || payload.length > most) {
      throw this.#misuse(`the payload must be at most ${most} bytes, and is ${describeBytes(payload)}`)
    }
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
