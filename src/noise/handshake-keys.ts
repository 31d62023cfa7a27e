import { andThen, isPending } from './awaitable.ts'
import { isAllZero, isBytes } from './bytes.ts'
import { InvalidUsageError, MalformedMessageError, ProviderError, providerError } from './errors.ts'
import type { Awaitable, DhKeyPair, Encapsulation, Kem, KemKeyPair, KeyAlgorithm, KeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'

/** The keys that one side brings to a handshake. Each must be given if the pattern uses it, and only then. */
export interface HandshakeKeysInit {
  /** This side's `s`. It stays the caller's: the handshake never destroys it. */
  staticKeyPair?: KeyPair

  /** The peer's `s`, where the pattern has it known in advance. */
  remoteStaticKey?: Uint8Array

  /** The pre-shared keys, 32 bytes each, in the order of their use. They are copied. */
  psks?: readonly Uint8Array[]
}

export type KeyName = 'e' | 's' | 'e1'

/** Both sides' keys (5.3), and every call to a DH function or a KEM, with its result checked. */
export class HandshakeKeys {
  readonly local: Partial<Record<KeyName, KeyPair>> = {}
  readonly remote: Partial<Record<KeyName, Uint8Array>> = {}
  readonly #suite: Suite
  readonly #psks: Uint8Array[]
  #destroyed = false

  constructor (suite: Suite, init: HandshakeKeysInit) {
    this.#suite = suite
    this.#psks = (init.psks ?? []).map(psk => new Uint8Array(psk))
    this.local.s = init.staticKeyPair
    this.remote.s = init.remoteStaticKey == null ? undefined : new Uint8Array(init.remoteStaticKey)
  }

  algorithmOf (name: KeyName): KeyAlgorithm {
    return name === 'e1' ? this.#suite.kem as Kem : this.#suite.keyAlgorithm
  }

  /** Returns the public key to send, making the pair first if it is ephemeral. */
  publicKey (name: KeyName): Awaitable<Uint8Array> {
    if (name === 's') {
      return this.#pair(name).publicKey
    }

    const algorithm = this.algorithmOf(name)

    return andThen(this.#call(algorithm, () => algorithm.generateKeyPair()), pair => {
      this.local[name] = pair

      if (this.#destroyed) {
        // It arrived after the wipe.
        this.destroy()
      }

      return checked(algorithm, 'public key', pair?.publicKey, algorithm.publicKeyLength)
    })
  }

  accept (name: KeyName, publicKey: Uint8Array): void {
    const algorithm = this.algorithmOf(name)

    if (!isValidKey(algorithm, publicKey)) {
      throw new MalformedMessageError(`the peer's "${name}" is not a valid ${algorithm.name} public key`)
    }

    this.remote[name] = publicKey
  }

  dh (local: KeyName, remote: KeyName): Awaitable<Uint8Array> {
    const algorithm = this.#suite.keyAlgorithm

    return andThen(this.#call(algorithm, () => (this.#pair(local) as DhKeyPair).dh(this.remote[remote] as Uint8Array)), secret => {
      if (isAllZero(checked(algorithm, 'secret', secret))) {
        throw new MalformedMessageError(`the peer's "${remote}" gives an all-zero ${algorithm.name} secret`)
      }

      return secret
    })
  }

  encapsulate (remote: KeyName): Awaitable<Encapsulation> {
    const kem = this.#suite.kem as Kem

    return andThen(this.#call(kem, () => kem.encapsulate(this.remote[remote] as Uint8Array)), result => {
      checked(kem, 'secret', result?.sharedSecret)

      if (!isBytes(result.ciphertext, kem.ciphertextLength)) {
        result.sharedSecret.fill(0)
        throw malformedResult(kem, 'ciphertext')
      }

      return result
    })
  }

  decapsulate (local: KeyName, ciphertext: Uint8Array): Awaitable<Uint8Array> {
    const kem = this.#suite.kem as Kem

    return andThen(this.#call(kem, () => (this.#pair(local) as KemKeyPair).decapsulate(ciphertext)), secret => checked(kem, 'secret', secret))
  }

  /** The caller wipes it. */
  nextPsk (): Uint8Array {
    return this.#psks.shift() as Uint8Array
  }

  /** Wipes all but the caller's static key. */
  destroy (): void {
    this.#destroyed = true
    this.#psks.forEach(psk => psk.fill(0))

    for (const name of ['e', 'e1'] as const) {
      destroyKey(this.local[name])
      this.local[name] = undefined
    }
  }

  #pair (name: KeyName): KeyPair {
    return this.local[name] as KeyPair
  }

  #call <T> (algorithm: KeyAlgorithm, operation: () => Awaitable<T>): Awaitable<T> {
    if (this.#destroyed) {
      throw new InvalidUsageError('the handshake was destroyed')
    }

    try {
      const result = operation()

      return isPending(result) ? Promise.resolve(result).catch(err => { throw providerError(algorithm.name, err) }) : result
    } catch (err) {
      throw providerError(algorithm.name, err)
    }
  }
}

/** A check that throws has not accepted the key. */
export function isValidKey (algorithm: KeyAlgorithm, publicKey: Uint8Array): boolean {
  try {
    return algorithm.isValidPublicKey?.(publicKey) !== false
  } catch {
    return false
  }
}

export function destroyKey (pair: KeyPair | undefined): void {
  try {
    pair?.destroy()
  } catch {
    // This runs while another failure is reported, and the other keys still need wiping.
  }
}

function checked (algorithm: KeyAlgorithm, what: string, value: unknown, length?: number): Uint8Array {
  // Noise asks 32 bytes or more of a secret (4.1).
  if (!isBytes(value, length) || (length == null && value.length < 32)) {
    throw malformedResult(algorithm, what)
  }

  return value
}

function malformedResult (algorithm: KeyAlgorithm, what: string): Error {
  return new ProviderError(`the provider of ${algorithm.name} returned a ${what} of the wrong length`)
}
