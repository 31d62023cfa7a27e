import { MalformedMessageError, callProvider, checkResult, providerError } from '../errors.ts'
import { inThisRealm, isAllZero, isBytes } from './bytes.ts'
import type { Awaitable, DhKeyPair, Encapsulation, Kem, KemKeyPair, KeyAlgorithm, KeyPair } from './primitives.ts'
import type { Psks } from './psks.ts'
import type { Suite } from './suite.ts'
import type { KeyName } from './tokens.ts'

/** The keys that one side brings to a handshake. Each must be given if the pattern uses it, and only then. */
export interface HandshakeKeysInit {
  /** This side's `s`. It stays the caller's: the handshake never destroys it. */
  staticKeyPair?: KeyPair

  /** The peer's `s`, where the pattern has it known in advance. */
  remoteStaticKey?: Uint8Array

  /** The pre-shared keys, 32 bytes each, in the order of their use. They are copied. */
  psks?: readonly Uint8Array[]

  /**
   * Gives each psk that comes after the peer's static key, as in `IKpsk2`, and then `psks` holds only those
   * before it. `index` counts the pattern's psks from 0. `undefined` refuses the peer. Bytes are copied at
   * once, but those in a promise must stay unchanged until the handshake ends. The peer may not yet have proved that it holds the key.
   */
  choosePsk?(remoteStaticKey: Uint8Array, index: number): Awaitable<Uint8Array | undefined>
}

/**
 * The key variables of section 5.3, and every call to a DH function or a KEM, with its result checked.
 * A valid pattern sets each variable before it uses it.
 */
export class Keys {
  s?: KeyPair
  e?: KeyPair
  e1?: KeyPair
  /** The peer's public keys, which the specification calls `rs`, `re` and `re1`. */
  readonly remote: Partial<Record<KeyName, Uint8Array>> = {}
  readonly #suite: Suite
  readonly #psks: Psks | undefined
  /** Every shared secret, so that `destroy` can wipe one that a failure kept from being used. */
  readonly #secrets: Uint8Array[] = []

  constructor (suite: Suite, init: Pick<HandshakeKeysInit, 'staticKeyPair' | 'remoteStaticKey'>, psks?: Psks) {
    this.#suite = suite
    this.#psks = psks
    this.s = init.staticKeyPair
    this.remote.s = init.remoteStaticKey == null ? undefined : new Uint8Array(init.remoteStaticKey)
  }

  /** Returns the public key to send, making the pair first if it is ephemeral. */
  publicKey (name: KeyName): Awaitable<Uint8Array> {
    const algorithm = this.#algorithmOf(name)

    return call(algorithm, () => this[name] ?? algorithm.generateKeyPair(), pair => {
      this[name] = pair

      return checked(algorithm, 'public key', pair?.publicKey, algorithm.publicKeyLength)
    })
  }

  receive (name: KeyName, publicKey: Uint8Array): void {
    const algorithm = this.#algorithmOf(name)

    if (!isValidKey(algorithm, publicKey)) {
      throw new MalformedMessageError(`the peer's "${name}" is not a valid ${algorithm.name} public key`)
    }

    this.remote[name] = publicKey
  }

  dh (local: KeyName, remote: KeyName): Awaitable<Uint8Array> {
    const dh = this.#suite.dh as KeyAlgorithm

    return call(dh, () => (this[local] as DhKeyPair).dh(this.remote[remote] as Uint8Array), result => {
      const secret = this.#secret(dh, result)

      if (isAllZero(secret)) {
        throw new MalformedMessageError(`the peer's "${remote}" gives an all-zero ${dh.name} secret`)
      }

      return secret
    })
  }

  encapsulate (remote: KeyName): Awaitable<Encapsulation> {
    const kem = this.#suite.kem as Kem
    // In a hybrid key, the KEM's part comes last.
    const publicKey = (this.remote[remote] as Uint8Array).subarray(-kem.publicKeyLength)

    return call(kem, () => kem.encapsulate(publicKey), result => ({
      sharedSecret: this.#secret(kem, result?.sharedSecret),
      ciphertext: checked(kem, 'ciphertext', result.ciphertext, kem.ciphertextLength)
    }))
  }

  decapsulate (local: KeyName, ciphertext: Uint8Array): Awaitable<Uint8Array> {
    const kem = this.#suite.kem as Kem

    return call(kem, () => (this[local] as KemKeyPair).decapsulate(ciphertext), result => this.#secret(kem, result))
  }

  nextPsk (): Awaitable<Uint8Array> {
    return (this.#psks as Psks).next(this.remote.s)
  }

  /** Wipes all but `s`, which is the caller's, and `spared`. */
  destroy (spared?: KeyPair): void {
    this.#psks?.destroy()
    this.#secrets.forEach(secret => secret.fill(0))

    for (const name of (['e', 'e1'] as const).filter(name => this[name] !== spared)) {
      try {
        this[name]?.destroy()
      } catch {
        // This may run while another failure is reported, and the other keys still need wiping.
      }

      this[name] = undefined
    }
  }

  #algorithmOf (name: KeyName): KeyAlgorithm {
    return name === 'e1' ? this.#suite.kem as Kem : this.#suite.keyAlgorithm
  }

  #secret (algorithm: KeyAlgorithm, value: unknown): Uint8Array {
    const secret = checked(algorithm, 'secret', value)
    this.#secrets.push(secret)

    return secret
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

/** Runs `operation`, and gives its result to `check`. SPEED: a provider that answers at once costs no promise. */
function call <T, Checked> (algorithm: KeyAlgorithm, operation: () => Awaitable<T>, check: (result: T) => Checked): Awaitable<Checked> {
  const result = callProvider(algorithm, operation)

  return (result as Promise<T> | undefined)?.then == null
    ? check(result as T)
    : Promise.resolve(result).then(check, err => { throw providerError(algorithm.name, err) })
}

/** A secret has no fixed `length`, but Noise asks for 32 bytes or more (4.1). */
function checked (algorithm: KeyAlgorithm, what: string, value: unknown, length?: number): Uint8Array {
  checkResult(algorithm, `a ${what}`, isBytes(value, length) && (length != null || value.length >= 32))

  return inThisRealm(value as Uint8Array)
}
