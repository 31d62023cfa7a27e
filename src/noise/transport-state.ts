import { InvalidUsageError } from '../errors.ts'
import { EMPTY, describeBytes, isBytes } from './bytes.ts'
import { MAX_NONCE, MAX_PLAINTEXT_LENGTH } from './cipher-state.ts'
import { checkOptions } from './known-options.ts'
import { TAG_LENGTH } from './primitives.ts'
import { ReplayWindow } from './replay-window.ts'
import type { CipherState } from './cipher-state.ts'
import type { Role } from './patterns/pattern.ts'

/** Options for one transport message. */
export interface DecryptOptions {
  /** Associated data, which both ends must give alike. Noise itself uses none. */
  ad?: Uint8Array

  /**
   * The message's nonce, for transports that lose or reorder (11.4). A sender can only skip
   * forward. A receiver accepts each nonce once, and none that is 8,192 or more below its highest.
   */
  nonce?: bigint
}

/** Options for one outgoing transport message. */
export interface EncryptOptions extends DecryptOptions {
  /**
   * Where to write: 16 bytes more than the plaintext. It may start where the
   * plaintext starts, and must not overlap it otherwise.
   */
  out?: Uint8Array
}

/** The keys of a finished handshake. Only `HandshakeState.split` makes one. */
export interface TransportState {
  /** The nonce of the next outgoing message. */
  readonly sendNonce: bigint

  /** One more than the highest nonce that has been accepted. `decrypt` uses it when it is given none. */
  readonly receiveNonce: bigint

  /** Encrypts at most 65,519 bytes into a message that is 16 bytes longer. */
  encrypt(plaintext: Uint8Array, options?: EncryptOptions): Uint8Array

  /** Decrypts a message, once. One that fails changes nothing, so the next can still be read. */
  decrypt(message: Uint8Array, options?: DecryptOptions): Uint8Array

  /** Replaces the sending key (11.3). The peer calls `rekeyReceive` after the same message. */
  rekeySend(): void

  /** Replaces the receiving key (11.3). */
  rekeyReceive(): void

  /** Wipes both keys. */
  destroy(): void
}

/** The two keys of Split, as the encrypter and channels use them. Their own frames need no checking. */
export class SplitKeys {
  readonly send: CipherState
  readonly receive: CipherState

  /** The initiator sends with the first key. */
  constructor ([c1, c2]: CipherState[], role: Role) {
    this.send = role === 'initiator' ? c1 : c2
    this.receive = role === 'initiator' ? c2 : c1
  }

  encryptInto (plaintext: Uint8Array, out: Uint8Array): Uint8Array {
    return this.send.encryptWithAd(EMPTY, plaintext, out)
  }

  decrypt (message: Uint8Array): Uint8Array {
    return this.receive.decryptWithAd(EMPTY, message)
  }

  destroy (): void {
    this.send.destroy()
    this.receive.destroy()
  }
}

/** The same keys as a program gets them, with every option and with its arguments checked. */
export class CheckedTransport implements TransportState {
  readonly #send: CipherState | undefined
  readonly #receive: CipherState | undefined
  /** It outlasts a rekey, as the nonces do. */
  readonly #window = new ReplayWindow()

  /** A one-way pattern discards the responder's sending key (7.4). */
  constructor ({ send, receive }: SplitKeys, role: Role, oneWay: boolean) {
    const reply = role === 'initiator' ? receive : send
    const discarded = oneWay ? reply : undefined

    discarded?.destroy()
    this.#send = send === discarded ? undefined : send
    this.#receive = receive === discarded ? undefined : receive
  }

  get sendNonce (): bigint {
    return this.#send?.nonce ?? 0n
  }

  get receiveNonce (): bigint {
    return this.#window.next
  }

  encrypt (plaintext: Uint8Array, options?: EncryptOptions): Uint8Array {
    const cipherState = present(this.#send)
    const nonce = options?.nonce ?? cipherState.nonce

    checkArguments(plaintext, nonce, options)

    if (plaintext.length > MAX_PLAINTEXT_LENGTH) {
      throw new InvalidUsageError(`a message holds at most ${MAX_PLAINTEXT_LENGTH} bytes of plaintext, and this is ${plaintext.length}`)
    }

    if (nonce < cipherState.nonce) {
      throw new InvalidUsageError(`nonce ${nonce} may have been used already: the next free one is ${cipherState.nonce}`)
    }

    const length = plaintext.length + TAG_LENGTH
    const out = options?.out ?? new Uint8Array(length)

    if (!isBytes(out, length)) {
      throw new InvalidUsageError(`out must be ${length} bytes, and is ${describeBytes(out)}`)
    }

    return cipherState.encryptWithAd(options?.ad ?? EMPTY, plaintext, out, nonce)
  }

  decrypt (message: Uint8Array, options?: DecryptOptions): Uint8Array {
    const cipherState = present(this.#receive)
    const ad = options?.ad ?? EMPTY
    const nonce = options?.nonce ?? this.#window.next

    checkArguments(message, nonce, options)
    this.#window.check(nonce)

    const plaintext = cipherState.decryptWithAd(ad, message, nonce)

    // Only now is the nonce known to be the peer's. A forged one must not move the window.
    this.#window.accept(nonce)

    return plaintext
  }

  rekeySend (): void {
    present(this.#send).rekey()
  }

  rekeyReceive (): void {
    present(this.#receive).rekey()
  }

  destroy (): void {
    this.#send?.destroy()
    this.#receive?.destroy()
  }
}

function present (cipherState: CipherState | undefined): CipherState {
  if (cipherState == null) {
    throw new InvalidUsageError('in a one-way pattern only the initiator sends (7.4)')
  }

  return cipherState
}

function checkArguments (data: Uint8Array, nonce: bigint, options?: DecryptOptions): void {
  if (options != null) {
    checkOptions('transport', options)
  }

  if (!isBytes(data) || (options?.ad != null && !isBytes(options.ad))) {
    throw new InvalidUsageError('a message and its associated data must be Uint8Arrays')
  }

  if (typeof nonce !== 'bigint' || nonce < 0n || nonce > MAX_NONCE) {
    throw new InvalidUsageError('a nonce must be a bigint that fits in 64 bits')
  }
}
