import { EMPTY } from './bytes.ts'
import { ROLES, hasToken, senderOf } from './pattern.ts'
import type { HandshakeKeys, KeyName } from './handshake-keys.ts'
import type { Role, Token } from './pattern.ts'
import type { Kem } from './primitives.ts'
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

      switch (token) {
        case 'e':
        case 's':
        case 'e1':
          await this.#publicKey(token)
          break
        case 'ekem':
          await this.#encapsulation(token, 'e')
          break
        case 'skem':
          await this.#encapsulation(token, 's')
          break
        case 'ekem1':
          await this.#encapsulation(token, 'e1')
          break
        case 'psk':
          this.#mixSecret(token, this.#keys.nextPsk())
          break
        default: {
          // The first letter names the initiator's key, and the second the responder's.
          const [local, remote] = this.#role === 'initiator' ? [token[0], token[1]] : [token[1], token[0]]
          this.#mixSecret(token, await this.#keys.dh(local as KeyName, remote as KeyName))
        }
      }

      this.#trace?.({ ...this.#position(), type: 'token', token, length: this.#fieldLength, encrypted: this.#fieldEncrypted })
    }

    return this.#input
  }

  traceMessage (payloadLength: number): void {
    const length = this.#suite.messageLengths[this.#index] + payloadLength

    this.#trace?.({ ...this.#position(), type: 'message', length, payloadLength, encrypted: this.#symmetric.hasKey, postQuantum: this.#postQuantum })
  }

  async #publicKey (name: KeyName): Promise<void> {
    let publicKey

    if (this.#output != null) {
      publicKey = await this.#keys.publicKey(name)
      this.#write(publicKey, name !== 'e')
    } else {
      publicKey = this.#read(this.#keys.algorithmOf(name).publicKeyLength, name !== 'e')
      this.#keys.accept(name, publicKey)
    }

    // 9.2: a key derived from a psk must also depend on the sender's randomness.
    if (name === 'e' && this.#pskMode) {
      this.#mix(name, publicKey)
    }
  }

  async #encapsulation (token: Token, target: KeyName): Promise<void> {
    const sealed = token !== 'ekem'
    let secret

    if (this.#output != null) {
      const { ciphertext, sharedSecret } = await this.#keys.encapsulate(target)
      secret = sharedSecret

      try {
        this.#write(ciphertext, sealed)
      } catch (err) {
        secret.fill(0)
        throw err
      }
    } else {
      secret = await this.#keys.decapsulate(target, this.#read((this.#suite.kem as Kem).ciphertextLength, sealed))
    }

    this.#postQuantum = true
    this.#mixSecret(token, secret)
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
