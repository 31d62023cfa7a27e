import { InvalidUsageError, MalformedMessageError, NoiseError, inContext } from '../errors.ts'
import { EMPTY, concat, cut, describeBytes, isBytes, unshared } from './bytes.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { senderOf } from './patterns/pattern.ts'
import { mixPreMessage, readTokens, writeTokens } from './process-tokens.ts'
import { layoutOf } from './suite.ts'
import { SymmetricState } from './symmetric-state.ts'
import { SplitKeys } from './transport-state.ts'
import type { Keys } from './keys.ts'
import type { Layout, Step } from './layout.ts'
import type { Role } from './patterns/pattern.ts'
import type { Awaitable, KeyPair } from './primitives.ts'
import type { Side } from './process-tokens.ts'
import type { Suite } from './suite.ts'

/** A payload, or a function that makes it from the handshake hash that it will be sealed under. */
export type Payload = Uint8Array | ((hash: Uint8Array) => Awaitable<Uint8Array>)

/** Callbacks for the class in public-handshake-state.ts. A hook that throws fails the handshake. */
export interface Hooks {
  /** Sees a message before any of it is checked. */
  onRead(message: Uint8Array): void
  onToken(step: Step): void
  onMessage(layout: Layout['messages'][0], payloadLength: number): void

  /** Gets the transport keys as soon as they exist, ahead of `split`. */
  onSplit(keys: SplitKeys): void

  /** The ephemeral key that a failure must not wipe. */
  spared(): KeyPair | undefined
}

const DESTROYED = 'it was destroyed'

/**
 * One side of a handshake (5.3), with keys that are known to fit its pattern. The encrypter and channels
 * run it as it is, and a program gets it inside the class in public-handshake-state.ts.
 *
 * A call that is out of turn, overlaps another or has a bad payload changes
 * nothing. Any other failure is permanent and wipes the secrets.
 */
export class HandshakeState {
  readonly suite: Suite
  readonly role: Role
  readonly #layout: Layout
  readonly #keys: Keys
  readonly #symmetric: SymmetricState
  readonly #side: Side
  readonly #hooks: Hooks | undefined
  #index = 0
  #busy = false
  #failure: string | undefined
  #payloadHash: Uint8Array | undefined
  #transport: SplitKeys | undefined

  /** Initialize (5.3). It takes over `keys`. */
  constructor (suite: Suite, role: Role, prologue: Uint8Array, keys: Keys, hooks?: Hooks) {
    this.suite = suite
    this.role = role
    this.#layout = layoutOf(suite)
    this.#keys = keys
    this.#symmetric = new SymmetricState(suite)
    this.#side = { role, keys, symmetric: this.#symmetric, onToken: step => { this.#finishToken(step) } }
    this.#hooks = hooks

    this.#symmetric.mixHash(prologue)
    mixPreMessage(this.#side, 'initiator', this.#layout.preMessages.initiator)
    mixPreMessage(this.#side, 'responder', this.#layout.preMessages.responder)
  }

  /** The message in hand, counted from 0. */
  get index (): number {
    return this.#index
  }

  /** What this side does with the message in hand. */
  get action (): 'write' | 'read' {
    return senderOf(this.#index) === this.role ? 'write' : 'read'
  }

  /** Whether a call is in progress. */
  get busy (): boolean {
    return this.#busy
  }

  /** What to call now. `done` means `split`. */
  get next (): 'write' | 'read' | 'done' | 'failed' {
    if (this.#failure != null) {
      return 'failed'
    }

    return this.#index === this.#layout.messages.length ? 'done' : this.action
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

      return message
    })
  }

  /** ReadMessage (5.3). Takes the peer's next handshake message, and returns its payload. */
  async readMessage (message: Uint8Array): Promise<Uint8Array> {
    this.#checkTurn('read')

    return this.#exclusively(async () => {
      const { steps, fields: lengths, length } = this.#layout.messages[this.#index]

      this.#hooks?.onRead(message)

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
  split (): SplitKeys {
    this.#checkTurn('done')

    const transport = this.#transport
    this.#transport = undefined

    if (transport == null) {
      throw this.misuse('split() has been called already')
    }

    return transport
  }

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  destroy (): void {
    this.#fail(DESTROYED)
  }

  /** The error for a caller's mistake, which names the protocol, the role and the message. */
  misuse (reason: string): Error {
    return this.#inContext(new InvalidUsageError(reason))
  }

  #finishToken (step: Step): void {
    this.#hooks?.onToken(step)
    this.#checkNotDestroyed()
  }

  #finishMessage (payloadHash: Uint8Array, payloadLength: number): void {
    this.#hooks?.onMessage(this.#layout.messages[this.#index], payloadLength)
    this.#checkNotDestroyed()

    if (this.#index === this.#layout.messages.length - 1) {
      this.#transport = new SplitKeys(this.#symmetric.split(), this.role)
      this.#hooks?.onSplit(this.#transport)
      this.#keys.destroy()
      this.#symmetric.destroy()
    }

    this.#index++
    this.#payloadHash = payloadHash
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

    this.#keys.destroy(this.#hooks?.spared())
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
      throw this.misuse(`the handshake can't go on: ${this.#failure}`)
    }

    if (this.#busy) {
      throw this.misuse('the last call has not finished: await it first')
    }

    if (this.next !== wanted) {
      throw this.misuse(`the next call must be ${this.next === 'done' ? 'split' : `${this.next}Message`}()`)
    }
  }

  #checkPayload (payload: Uint8Array): void {
    const most = MAX_MESSAGE_LENGTH - this.suite.messageLengths[this.#index]

    if (!isBytes(payload) || payload.length > most) {
      throw this.misuse(`the payload must be at most ${most} bytes, and is ${describeBytes(payload)}`)
    }
  }

  #inContext (err: Error): Error {
    return inContext(err, `${this.suite.name} ${this.role}, message ${Math.min(this.#index + 1, this.#layout.messages.length)}`)
  }
}

function copy (bytes: Uint8Array | undefined): Uint8Array | undefined {
  return bytes == null ? undefined : new Uint8Array(bytes)
}
