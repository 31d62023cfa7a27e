import { describeBytes, isBytes } from './bytes.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { InvalidUsageError, MalformedMessageError, NoiseError, inContext } from './errors.ts'
import { isOneWay, senderOf } from './pattern.ts'
import { SymmetricState } from './symmetric-state.ts'
import { TokenProcessor } from './tokens.ts'
import type { CipherState } from './cipher-state.ts'
import type { HandshakeKeys } from './handshake-keys.ts'
import type { Role } from './pattern.ts'
import type { Awaitable } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TraceEvent } from './trace.ts'

/** A payload, or a function that makes it from the handshake hash that it will be sealed under. */
export type Payload = Uint8Array | ((hash: Uint8Array) => Awaitable<Uint8Array>)

const DESTROYED = 'it was destroyed'

/** What a finished handshake leaves. In a one-way pattern, each side has only one. */
export interface CipherStates {
  send?: CipherState
  receive?: CipherState
}

export interface HandshakeCoreInit {
  role: Role
  keys: HandshakeKeys
  prologue: Uint8Array
  trace?(event: TraceEvent): void
  /** Makes the arrays that ciphertext is written to. */
  allocate(length: number): Uint8Array
}

/**
 * The state machine of section 5.3. It trusts its keys to fit the suite, and copies
 * nothing: `HandshakeState` checks and copies for callers outside the package.
 */
export class HandshakeCore {
  readonly suite: Suite
  readonly role: Role
  readonly keys: HandshakeKeys
  readonly symmetric: SymmetricState
  /** The message in hand, counted from 0. */
  index = 0
  busy = false
  /** The handshake hash that the last payload was sealed under. */
  payloadHash: Uint8Array | undefined
  readonly #tokens: TokenProcessor
  #failure: string | undefined
  #cipherStates: CipherStates | undefined

  constructor (suite: Suite, { role, keys, prologue, trace, allocate }: HandshakeCoreInit) {
    this.suite = suite
    this.role = role
    this.keys = keys
    this.symmetric = new SymmetricState(suite, allocate)
    this.#tokens = new TokenProcessor(suite, role, keys, this.symmetric, trace)

    this.symmetric.mixHash(prologue)
    this.#tokens.preMessages()
  }

  get next (): 'write' | 'read' | 'done' | 'failed' {
    if (this.#failure != null) {
      return 'failed'
    }

    if (this.index === this.suite.pattern.messages.length) {
      return 'done'
    }

    return senderOf(this.index) === this.role ? 'write' : 'read'
  }

  /** Returns the pieces of the next message. */
  async write (payload: Payload): Promise<Uint8Array[]> {
    this.#checkTurn('write')

    if (typeof payload !== 'function') {
      this.#checkPayload(payload)
    }

    this.busy = true

    try {
      const fields: Uint8Array[] = []
      await this.#tokens.process(this.index, fields)

      const hash = this.symmetric.h
      const plaintext = typeof payload === 'function' ? this.#checkPayload(await payload(new Uint8Array(hash))) : payload
      fields.push(this.symmetric.encryptAndHash(plaintext))
      this.#finishMessage(hash, plaintext.length)

      return fields
    } catch (err) {
      throw this.#failWith(err)
    } finally {
      this.busy = false
    }
  }

  /** Returns the payload. It keeps views of `message`. */
  async read (message: Uint8Array): Promise<Uint8Array> {
    this.#checkTurn('read')
    this.busy = true

    try {
      const least = this.suite.messageLengths[this.index]

      if (message.length < least || message.length > MAX_MESSAGE_LENGTH) {
        throw new MalformedMessageError(`the message has ${message.length} bytes, and must have from ${least} to ${MAX_MESSAGE_LENGTH}`)
      }

      const rest = await this.#tokens.process(this.index, message)
      const hash = this.symmetric.h
      const payload = this.symmetric.decryptAndHash(rest)
      this.#finishMessage(hash, payload.length)

      return payload
    } catch (err) {
      throw this.#failWith(err)
    } finally {
      this.busy = false
    }
  }

  split (): CipherStates {
    this.#checkTurn('done')

    const cipherStates = this.#cipherStates
    this.#cipherStates = undefined

    if (cipherStates == null) {
      throw this.misuse('split() has been called already')
    }

    return cipherStates
  }

  destroy (): void {
    this.#fail(DESTROYED)
  }

  misuse (reason: string): Error {
    return this.#inContext(new InvalidUsageError(reason))
  }

  /** Ends the handshake, and returns what to throw. */
  #failWith (err: unknown): unknown {
    // Whatever a wiped key went on to cause, the destruction is the reason.
    const failure = this.#failure == null ? err : new InvalidUsageError(DESTROYED)
    this.#fail('an earlier call failed')

    // What a payload function or a trace listener threw stays as it is.
    return failure instanceof NoiseError ? this.#inContext(failure) : failure
  }

  #finishMessage (payloadHash: Uint8Array, payloadLength: number): void {
    this.#tokens.traceMessage(payloadLength)

    if (this.#failure != null) {
      throw new InvalidUsageError(DESTROYED)
    }

    if (this.index === this.suite.pattern.messages.length - 1) {
      const [first, second] = this.symmetric.split()
      const reply = isOneWay(this.suite.pattern) ? undefined : second

      if (reply == null) {
        second.destroy()
      }

      this.#cipherStates = this.role === 'initiator' ? { send: first, receive: reply } : { send: reply, receive: first }
      this.keys.destroy()
      this.symmetric.destroy()
    }

    this.payloadHash = payloadHash
    this.index++
  }

  #fail (reason: string): void {
    // After `split`, the hash and the peer's key can still be read.
    if (this.next !== 'done' || this.#cipherStates != null) {
      this.#failure ??= reason
    }

    this.keys.destroy()
    this.symmetric.destroy()
    destroyCipherStates(this.#cipherStates)
    this.#cipherStates = undefined
  }

  #checkTurn (wanted: 'write' | 'read' | 'done'): void {
    if (this.#failure != null) {
      throw this.misuse(`the handshake can't go on: ${this.#failure}`)
    }

    if (this.busy) {
      throw this.misuse('the last call has not finished: await it first')
    }

    if (this.next !== wanted) {
      throw this.misuse(`the next call must be ${this.next === 'done' ? 'split' : `${this.next}Message`}()`)
    }
  }

  #checkPayload (payload: Uint8Array): Uint8Array {
    const most = MAX_MESSAGE_LENGTH - this.suite.messageLengths[this.index]

    if (!isBytes(payload) || payload.length > most) {
      throw this.misuse(`the payload must be at most ${most} bytes, and is ${describeBytes(payload)}`)
    }

    return payload
  }

  #inContext (err: Error): Error {
    return inContext(err, `${this.suite.name} ${this.role}, message ${Math.min(this.index + 1, this.suite.pattern.messages.length)}`)
  }
}

export function destroyCipherStates (cipherStates: CipherStates | undefined): void {
  cipherStates?.send?.destroy()
  cipherStates?.receive?.destroy()
}
