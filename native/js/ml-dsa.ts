import { addon } from './addon.ts'
import { InvalidUsageError, checkSecretKey, expectBytes } from './arguments.ts'
import { outsideHeap } from './memory.ts'
import type { NativeSigningKey } from './addon.ts'

const SEED_LENGTH = 32
const PUBLIC_KEY_LENGTH = 1952
const SIGNATURE_LENGTH = 3309

export const mlDsa = Object.freeze({
  name: 'MLDSA65',
  provider: 'aws-lc',
  importKeyPair: (seed: Uint8Array) => new MlDsaKeyPair(checkSecretKey(seed, SEED_LENGTH)),

  verify (publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean {
    expectBytes('the public key', publicKey)
    expectBytes('the message', message)
    expectBytes('the signature', signature)

    return addon.verifyMlDsa(publicKey, message, signature)
  }
})

/** The private key is in native memory, where no log, inspector or heap snapshot reaches it. */
export class MlDsaKeyPair {
  readonly publicKey = outsideHeap(PUBLIC_KEY_LENGTH)
  #key: NativeSigningKey | undefined

  constructor (seed: Uint8Array) {
    this.#key = new addon.MlDsaKey(this.publicKey, seed)
  }

  /** Makes a hedged signature, with an empty context string. */
  sign (message: Uint8Array): Uint8Array {
    if (this.#key == null) {
      throw new InvalidUsageError('the key pair has been destroyed')
    }

    expectBytes('the message', message)

    const signature = outsideHeap(SIGNATURE_LENGTH)
    this.#key.sign(message, signature)

    return signature
  }

  /** Wipes the private key. */
  destroy (): void {
    this.#key?.destroy()
    this.#key = undefined
  }
}
