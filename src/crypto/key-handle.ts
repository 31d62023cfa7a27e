import { InvalidConfigError, InvalidUsageError } from '../errors.ts'
import { describeBytes, inThisRealm, isBytes } from '../noise/bytes.ts'
import type { Awaitable, DhKeyPair, KemKeyPair } from '../noise/primitives.ts'

type Operation<Secret> = (secret: Secret, input: Uint8Array) => Awaitable<Uint8Array>

/** Keeps a provider's secret in a private field, where no log or inspector reaches it. */
class SecretHolder<Secret> {
  readonly publicKey: Uint8Array
  readonly #operation: Operation<Secret>
  #secret: Secret | undefined

  constructor (publicKey: Uint8Array, secret: Secret, operation: Operation<Secret>) {
    this.publicKey = publicKey
    this.#secret = secret
    this.#operation = operation
  }

  destroy (): void {
    if (isBytes(this.#secret)) {
      this.#secret.fill(0)
    }

    this.#secret = undefined
  }

  protected use (input: Uint8Array): Awaitable<Uint8Array> {
    if (this.#secret == null) {
      throw new InvalidUsageError('the key pair has been destroyed')
    }

    if (!isBytes(input)) {
      throw new InvalidUsageError(`the peer's public key or ciphertext is ${describeBytes(input)}`)
    }

    return this.#operation(this.#secret, inThisRealm(input))
  }
}

export class DhHandle<Secret> extends SecretHolder<Secret> implements DhKeyPair {
  dh (publicKey: Uint8Array): Awaitable<Uint8Array> {
    return this.use(publicKey)
  }
}

export class KemHandle<Secret> extends SecretHolder<Secret> implements KemKeyPair {
  decapsulate (ciphertext: Uint8Array): Awaitable<Uint8Array> {
    return this.use(ciphertext)
  }
}

/** Checks a caller's secret key and returns a copy, which the provider may keep and wipe. */
export function copySecretKey (secretKey: Uint8Array, length: number): Uint8Array<ArrayBuffer> {
  if (!isBytes(secretKey, length)) {
    throw new InvalidConfigError(`the secret key must be ${length} bytes, and is ${describeBytes(secretKey)}`)
  }

  return new Uint8Array(secretKey)
}
