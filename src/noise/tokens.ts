import { andThen, isPending } from './awaitable.ts'
import { EMPTY } from './bytes.ts'
import { ROLES, hasToken, senderOf } from './pattern.ts'
import type { HandshakeKeys, KeyName } from './handshake-keys.ts'
import type { Role, Token } from './pattern.ts'
import type { Awaitable, Encapsulation, Kem } from './primitives.ts'
import type { Suite } from './suite.ts'
import type { SymmetricState } from './symmetric-state.ts'
import type { TraceEvent, TracePosition } from './trace.ts'

/**
 * What each token means (5.3, 9.2, hfs, PQNoise). One loop serves every pattern
 * and both directions: a writer appends each field, and a reader takes it off.
 */
export class TokenProcessor {
  readonly #suite: Suite
  readonly #role: Role
  readonly #keys: HandshakeKeys
  readonly #symmetric: SymmetricState
  readonly #trace: ((event: TraceEvent) => void) | undefined
  readonly #pskMode: boolean
  #postQuantum = false
  #index = 0
  #output: Uint8Array[] | undefined
  #input: Uint8Array = EMPTY
  /** The current token's field, for the trace. */
  #fieldLength = 0
  #fieldEncrypted = false

  constructor (suite: Suite, role: Role, keys: HandshakeKeys, symmetric: SymmetricState, trace?: (event: TraceEvent) => void) {
    this.#suite = suite
    this.#role = role
    this.#keys = keys
    this.#symmetric = symmetric
    this.#trace = trace
    this.#pskMode = hasToken(suite.pattern, 'psk')
  }

  preMessages (): void {
    for (const owner of ROLES) {
      for (const name of this.#suite.pattern.preMessages[owner] as KeyName[]) {
        const publicKey = (owner === this.#role ? this.#keys.local[name]?.publicKey : this.#keys.remote[name]) as Uint8Array
        this.#symmetric.mixHash(publicKey)

        if (name === 'e' && this.#pskMode) {
          this.#symmetric.mixKey(publicKey)
        }
      }
    }
  }

  /** Writes a message's fields to an array, or reads them from a message and returns the rest of it. */
  async process (index: number, message: Uint8Array[] | Uint8Array): Promise<Uint8Array> {
    this.#index = index
    this.#output = Array.isArray(message) ? message : undefined
    this.#input = Array.isArray(message) ? EMPTY : message

    for (const token of this.#suite.pattern.messages[index]) {
      this.#fieldLength = 0
      this.#fieldEncrypted = false

      const step = this.#token(token)

      if (isPending(step)) {
        await step
      }

      this.#trace?.({ ...this.#position(), type: 'token', token, length: this.#fieldLength, encrypted: this.#fieldEncrypted })
    }

    return this.#input
  }

  traceMessage (payloadLength: number): void {
    const length = this.#suite.messageLengths[this.#index] + payloadLength

    this.#trace?.({ ...this.#position(), type: 'message', length, payloadLength, encrypted: this.#symmetric.hasKey, postQuantum: this.#postQuantum })
  }

  #token (token: Token): Awaitable<void> {
    switch (token) {
      case 'e':
      case 's':
      case 'e1':
        return this.#publicKey(token)
      case 'ekem':
        return this.#encapsulation(token, 'e')
      case 'skem':
        return this.#encapsulation(token, 's')
      case 'ekem1':
        return this.#encapsulation(token, 'e1')
      case 'psk':
        return this.#mixSecret(token, this.#keys.nextPsk())
      default: {
        // The first letter names the initiator's key, and the second the responder's.
        const ours = this.#role === 'initiator' ? 0 : 1

        return andThen(this.#keys.dh(token[ours] as KeyName, token[1 - ours] as KeyName), secret => { this.#mixSecret(token, secret) })
      }
    }
  }

  #publicKey (name: KeyName): Awaitable<void> {
    if (this.#output != null) {
      return andThen(this.#keys.publicKey(name), publicKey => {
        this.#write(publicKey, name !== 'e')
        this.#mixEphemeral(name, publicKey)
      })
    }

    const publicKey = this.#read(this.#keys.algorithmOf(name).publicKeyLength, name !== 'e')
    this.#keys.accept(name, publicKey)
    this.#mixEphemeral(name, publicKey)
  }

  /** 9.2: a key derived from a psk must also depend on the sender's randomness. */
  #mixEphemeral (name: KeyName, publicKey: Uint8Array): void {
    if (name === 'e' && this.#pskMode) {
      this.#mix(name, publicKey)
    }
  }

  #encapsulation (token: Token, target: KeyName): Awaitable<void> {
    const sealed = token !== 'ekem'
    const secret = this.#output != null
      ? andThen(this.#keys.encapsulate(target), encapsulation => this.#writeCiphertext(encapsulation, sealed))
      : this.#keys.decapsulate(target, this.#read((this.#suite.kem as Kem).ciphertextLength, sealed))

    return andThen(secret, sharedSecret => {
      this.#postQuantum = true
      this.#mixSecret(token, sharedSecret)
    })
  }

  /** Returns the secret. */
  #writeCiphertext ({ ciphertext, sharedSecret }: Encapsulation, sealed: boolean): Uint8Array {
    try {
      this.#write(ciphertext, sealed)
    } catch (err) {
      sharedSecret.fill(0)
      throw err
    }

    return sharedSecret
  }

  /** A field is either sealed with EncryptAndHash, or sent in clear and hashed. */
  #write (value: Uint8Array, sealed: boolean): void {
    this.#noteField(value.length, sealed)

    if (sealed) {
      this.#output?.push(this.#symmetric.encryptAndHash(value))
    } else {
      this.#output?.push(value)
      this.#symmetric.mixHash(value)
    }
  }

  /** The message's length was checked against the suite, so the field is there. */
  #read (length: number, sealed: boolean): Uint8Array {
    this.#noteField(length, sealed)

    const field = this.#input.subarray(0, this.#fieldLength)
    this.#input = this.#input.subarray(this.#fieldLength)

    if (sealed) {
      return this.#symmetric.decryptAndHash(field)
    }

    this.#symmetric.mixHash(field)

    return field
  }

  #noteField (length: number, sealed: boolean): void {
    this.#fieldEncrypted = sealed && this.#symmetric.hasKey
    this.#fieldLength = sealed ? this.#symmetric.sealedLength(length) : length
  }

  #mixSecret (token: Token, secret: Uint8Array): void {
    try {
      this.#mix(token, secret)
    } finally {
      secret.fill(0)
    }
  }

  #mix (token: Token, input: Uint8Array): void {
    const operation = token === 'psk' || token === 'skem' ? 'MixKeyAndHash' : 'MixKey'

    if (operation === 'MixKey') {
      this.#symmetric.mixKey(input)
    } else {
      this.#symmetric.mixKeyAndHash(input)
    }

    this.#trace?.({ ...this.#position(), type: 'mix', token, operation, postQuantum: this.#postQuantum })
  }

  #position (): TracePosition {
    return { role: this.#role, message: this.#index + 1, action: senderOf(this.#index) === this.#role ? 'write' : 'read' }
  }
}
