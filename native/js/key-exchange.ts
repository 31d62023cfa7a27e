import { addon } from './addon.ts'
import { InvalidUsageError, checkSecretKey, expectBytes, isBytes } from './arguments.ts'
import { isSoundX25519Key, passesModulusCheck } from './encodings.ts'
import { outsideHeap } from './memory.ts'
import type { NativeKey, NativeKeyClass } from './addon.ts'

const SECRET_LENGTH = 32
const KEM_PUBLIC_KEY_LENGTH = 1184
const KEM_CIPHERTEXT_LENGTH = 1088

/** The private key is in native memory, where no log, inspector or heap snapshot reaches it. */
class KeyPair {
  readonly publicKey: Uint8Array
  #key: NativeKey | undefined

  constructor (Key: NativeKeyClass, publicKeyLength: number, secretKey?: Uint8Array) {
    this.publicKey = outsideHeap(publicKeyLength)
    this.#key = new Key(this.publicKey, secretKey)
  }

  /** Wipes the private key. */
  destroy (): void {
    this.#key?.destroy()
    this.#key = undefined
  }

  protected derive (what: string, input: Uint8Array, length: number): Uint8Array {
    if (this.#key == null) {
      throw new InvalidUsageError('the key pair has been destroyed')
    }

    expectBytes(what, input, length)

    const secret = outsideHeap(SECRET_LENGTH)
    this.#key.derive(input, secret)

    return secret
  }
}

export class DhKeyPair extends KeyPair {
  dh (publicKey: Uint8Array): Uint8Array {
    return this.derive('an X25519 public key', publicKey, 32)
  }
}

export class KemKeyPair extends KeyPair {
  decapsulate (ciphertext: Uint8Array): Uint8Array {
    return this.derive('an ML-KEM-768 ciphertext', ciphertext, KEM_CIPHERTEXT_LENGTH)
  }
}

export const dh = Object.freeze({
  name: '25519',
  provider: 'aws-lc',
  publicKeyLength: 32,
  secretKeyLength: 32,
  generateKeyPair: () => new DhKeyPair(addon.DhKey, 32),
  importKeyPair: (secretKey: Uint8Array) => new DhKeyPair(addon.DhKey, 32, checkSecretKey(secretKey, 32)),
  isValidPublicKey: (publicKey: Uint8Array) => isBytes(publicKey, 32) && isSoundX25519Key(publicKey)
})

export const kem = Object.freeze({
  name: 'MLKEM768',
  provider: 'aws-lc',
  publicKeyLength: KEM_PUBLIC_KEY_LENGTH,
  ciphertextLength: KEM_CIPHERTEXT_LENGTH,
  secretKeyLength: 64,
  generateKeyPair: () => new KemKeyPair(addon.KemKey, KEM_PUBLIC_KEY_LENGTH),
  importKeyPair: (seed: Uint8Array) => new KemKeyPair(addon.KemKey, KEM_PUBLIC_KEY_LENGTH, checkSecretKey(seed, 64)),
  isValidPublicKey: (publicKey: Uint8Array) => isBytes(publicKey, KEM_PUBLIC_KEY_LENGTH) && passesModulusCheck(publicKey),

  encapsulate (publicKey: Uint8Array) {
    expectBytes('an ML-KEM-768 public key', publicKey, KEM_PUBLIC_KEY_LENGTH)

    const [ciphertext, sharedSecret] = [outsideHeap(KEM_CIPHERTEXT_LENGTH), outsideHeap(SECRET_LENGTH)]
    addon.encapsulate(publicKey, ciphertext, sharedSecret)

    return { ciphertext, sharedSecret }
  }
})
