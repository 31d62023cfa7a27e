import { refuseIf } from '../errors.ts'
import { EMPTY, describeBytes, isBytes } from './bytes.ts'
import { checkAs, checkInit } from './handshake-init.ts'
import { HandshakeState as StateMachine } from './handshake-state.ts'
import { Keys, isValidKey } from './keys.ts'
import { tieToHash } from './one-hash.ts'
import { isOneWay, peerOf, requiredKeys } from './patterns/pattern.ts'
import { Psks } from './psks.ts'
import { checkSuite } from './suite.ts'
import { messageTrace, tokenTraces } from './trace.ts'
import { CheckedTransport } from './transport-state.ts'
import type { HandshakeInit } from './handshake-init.ts'
import type { Payload } from './handshake-state.ts'
import type { Step } from './layout.ts'
import type { Role } from './patterns/pattern.ts'
import type { KeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { TracePosition } from './trace.ts'
import type { TransportState } from './transport-state.ts'

/** The first message's ephemeral key, as its sender or its receiver holds it. The class is private, so that no caller can choose that key. */
class HandOver {
  readonly e: KeyPair | undefined
  readonly re: Uint8Array | undefined

  constructor ({ e, re }: Partial<HandOver>) {
    this.e = e
    this.re = re
  }
}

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

  // It runs the handshake. This class adds what only a program needs: the checks of its arguments, the trace and fallback.
  readonly #machine: StateMachine
  readonly #keys: Keys
  readonly #prologue: Uint8Array
  readonly #trace: HandshakeInit['trace']
  #allowFallback: boolean
  /** The key that the first message began with, if this side read it and may fall back. */
  #re: Uint8Array | undefined
  /** It is made when the handshake ends, since it wipes the key that a one-way pattern has no use for. */
  #transport: TransportState | undefined

  /** Initialize (5.3). Refuses a missing, surplus or ill-sized key before any message. */
  constructor (suite: Suite, init: HandshakeInit)
  /** @internal */
  constructor (suite: Suite, init: HandshakeInit, handOver: HandOver)
  constructor (suite: Suite, init: HandshakeInit, handOver?: HandOver) {
    const isFallback = handOver instanceof HandOver

    checkSuite(suite)
    checkInit(suite, init, isFallback)
    checkAs(suite, init.role, () => { tieToHash(suite, init) })

    this.suite = suite
    this.role = init.role
    this.#prologue = new Uint8Array(init.prologue ?? EMPTY)
    this.#trace = init.trace
    this.#allowFallback = init.allowFallback === true
    this.#keys = new Keys(suite, init, new Psks(suite, init))

    if (isFallback) {
      this.#keys.e = handOver.e
      this.#keys.remote.e = handOver.re
    }

    this.#machine = new StateMachine(suite, this.role, this.#prologue, this.#keys, {
      onRead: message => { this.#keepRemoteEphemeral(message) },
      onToken: step => { this.#traceToken(step) },
      onMessage: (layout, payloadLength) => { this.#trace?.(messageTrace(this.#position(), layout, payloadLength)) },
      onSplit: keys => { this.#transport = new CheckedTransport(keys, this.role, isOneWay(suite.pattern)) },
      spared: () => this.#handOver()?.e
    })
  }

  /** What to call now. `done` means `split`, and after `failed` there is at most `fallback`. */
  get next (): 'write' | 'read' | 'done' | 'failed' {
    return this.#machine.next
  }

  /** The peer's static public key, once it is known. Whether to trust it is the caller's decision. */
  get remoteStaticKey (): Uint8Array | undefined {
    return this.#machine.remoteStaticKey
  }

  /** Once the handshake is done, a value that is the same at both ends and unique to it (11.2). */
  get handshakeHash (): Uint8Array | undefined {
    return this.#machine.handshakeHash
  }

  /** The handshake hash that the last payload, written or read, was sealed under. */
  get payloadHash (): Uint8Array | undefined {
    return this.#machine.payloadHash
  }

  /** WriteMessage (5.3). Returns the next handshake message. Early payloads are weakly protected, or not at all (7.7). */
  writeMessage (payload?: Payload): Promise<Uint8Array> {
    return this.#machine.writeMessage(payload)
  }

  /** ReadMessage (5.3). Takes the peer's next handshake message, and returns its payload. */
  readMessage (message: Uint8Array): Promise<Uint8Array> {
    return isBytes(message)
      ? this.#machine.readMessage(message)
      : Promise.reject(this.#machine.misuse(`the message is ${describeBytes(message)}`))
  }

  /** Hands over the transport keys, once. */
  split (): TransportState {
    // This refuses an early or a second call, and keeps `destroy` from wiping the keys.
    this.#machine.split()

    return this.#transport as TransportState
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

    const handOver = this.#handOver()

    if (this.#machine.busy || handOver == null) {
      throw this.#machine.misuse('fallback() needs allowFallback and a first message, and works once, before the second message is through')
    }

    refuseIf(
      !suite.pattern.preMessages.responder.includes('e') || suite.keyAlgorithm.name !== this.suite.keyAlgorithm.name,
      `${this.suite.name} can't fall back to ${suite.name}: it takes a fallback pattern with the same DH function`
    )

    const role = peerOf(this.role)
    const staticKeyPair = init.staticKeyPair ?? (requiredKeys(suite.pattern, role).staticKeyPair ? this.#keys.s : undefined)
    const prologue = init.prologue ?? this.#prologue
    const successorInit = { ...init, role, staticKeyPair, prologue, trace: init.trace ?? this.#trace }
    const successor = new HandshakeState(suite, successorInit, handOver)

    // The successor owns it now.
    this.#keys.e = undefined
    this.destroy()

    return successor
  }

  /** Wipes every secret that has not been handed over. A call in progress rejects. */
  destroy (): void {
    this.#allowFallback = false
    this.#machine.destroy()
  }

  /** What a successor would start from. There is nothing before the first message, or after the second. */
  #handOver (): HandOver | undefined {
    const { index } = this.#machine

    if (!this.#allowFallback || index > 1) {
      return undefined
    }

    if (this.role === 'initiator') {
      return index === 1 ? new HandOver({ e: this.#keys.e }) : undefined
    }

    return this.#re == null ? undefined : new HandOver({ re: this.#re })
  }

  /** Bob can fall back from any first message that starts with a valid key, even one that is too short for this pattern. */
  #keepRemoteEphemeral (message: Uint8Array): void {
    if (!this.#allowFallback || this.#machine.index > 0) {
      return
    }

    const { keyAlgorithm } = this.suite
    const re = new Uint8Array(message.subarray(0, keyAlgorithm.publicKeyLength))

    if (re.length === keyAlgorithm.publicKeyLength && isValidKey(keyAlgorithm, re)) {
      this.#re = re
    }
  }

  #traceToken (step: Step): void {
    if (this.#trace != null) {
      for (const event of tokenTraces(this.#position(), step)) {
        this.#trace(event)
      }
    }
  }

  #position (): TracePosition {
    return { role: this.role, message: this.#machine.index + 1, action: this.#machine.action }
  }
}
