import { EMPTY, concat, describeBytes, isBytes } from './bytes.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { InvalidUsageError, MalformedMessageError, NoiseError, inContext } from './errors.ts'
import { isOneWay, senderOf } from './pattern.ts'
import { SymmetricState } from './symmetric-state.ts'
import { TokenProcessor } from './tokens.ts'
import { SplitKeys } from './transport-state.ts'
import type { HandshakeKeys } from './handshake-keys.ts'
import type { Role } from './pattern.ts'
import type { Awaitable } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TraceEvent } from './trace.ts'
import type { TransportState } from './transport-state.ts'

/** A payload, or a function that makes it from the handshake hash that it will be sealed under. */
export type Payload = Uint8Array | ((hash: Uint8Array) => Awaitable<Uint8Array>)

const DESTROYED = 'it was destroyed'

/** The state machine of section 5.3. It trusts its keys to fit the suite: `HandshakeState` checks a caller's. */
export class HandshakeCore {
  /** The protocol that is running. */
  readonly suite: Suite

  /** This side's role. */
  readonly role: Role

  readonly #keys: HandshakeKeys
  readonly #symmetric: SymmetricState
  readonly #tokens: TokenProcessor
  #index = 0
  #busy = false
  #failure: string | undefined
  #payloadHash: Uint8Array | undefined
  #transport: TransportState | undefined

  /** @internal */
  constructor (suite: Suite, role: Role, keys: HandshakeKeys, prologue: Uint8Array, trace?: (event: TraceEvent) => void) {
    this.suite = suite
    this.role = role
    this.#keys = keys
    this.#symmetric = new SymmetricState(suite.name, suite.cipher, suite.hash)
    this.#tokens = new TokenProcessor(suite, role, keys, this.#symmetric, trace)

    this.#symmetric.mixHash(prologue)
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

    const source = typeof payload === 'function' ? payload : this.#copyPayload(payload)

    return this.#run(async () => {
      const parts: Uint8Array[] = []
      await this.#tokens.process(this.#index, parts)

      const hash = this.#symmetric.h
      const plaintext = typeof source === 'function' ? this.#copyPayload(await source(new Uint8Array(hash))) : source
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

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  destroy (): void {
    this.#fail(DESTROYED)
  }

  async #run (step: () => Promise<Uint8Array>): Promise<Uint8Array> {
    this.#busy = true

    try {
      return await step()
    } catch (err) {
      // Whatever a wiped key went on to cause, the destruction is the reason.
      const failure = this.#failure == null ? err : new InvalidUsageError(DESTROYED)
      this.#fail('an earlier call failed')

      // What a payload function or a trace listener threw stays as it is.
      throw failure instanceof NoiseError ? this.#inContext(failure) : failure
    } finally {
      this.#busy = false
    }
  }

  #finishMessage (payloadHash: Uint8Array, length: number, payloadLength: number): void {
    this.#tokens.traceMessage(length, payloadLength)

    if (this.#failure != null) {
      throw new InvalidUsageError(DESTROYED)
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

  #fail (reason: string): void {
    // After `split`, the hash and the peer's key can still be read.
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
    return this.#inContext(new InvalidUsageError(reason))
  }

  #inContext (err: Error): Error {
    return inContext(err, `${this.suite.name} ${this.role}, message ${Math.min(this.#index + 1, this.suite.pattern.messages.length)}`)
  }
}

function copy (bytes: Uint8Array | undefined): Uint8Array | undefined {
  return bytes == null ? undefined : new Uint8Array(bytes)
}
