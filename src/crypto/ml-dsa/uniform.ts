import { InvalidConfigError, InvalidUsageError, callProvider, checkResult, providerError } from '../../errors.ts'
import { describeBytes, inThisRealm, isBytes, outsideHeap } from '../../noise/bytes.ts'
import { hasWellFormedHints } from './hints.ts'
import { ML_DSA_65 } from './interface.ts'
import type { MlDsa, MlDsaKeyPair } from './interface.ts'
import type { Awaitable } from '../../noise/primitives.ts'

/** Checks what goes into a provider and what comes out, so that all give the same verdicts and the same errors. */
export function uniform (mlDsa: MlDsa): MlDsa {
  return {
    name: mlDsa.name,
    provider: mlDsa.provider,

    async importKeyPair (seed) {
      const copy = copySeed(seed)

      try {
        return await inProvider(async () => new CheckedKeyPair(await mlDsa.importKeyPair(copy)))
      } finally {
        copy.fill(0)
      }
    },

    async verify (publicKey, message, signature) {
      if (!isBytes(publicKey, ML_DSA_65.publicKeyLength) || !isBytes(message) ||
        !isBytes(signature, ML_DSA_65.signatureLength) || !hasWellFormedHints(signature)) {
        return false
      }

      return await inProvider(() => mlDsa.verify(inThisRealm(publicKey), inThisRealm(message), inThisRealm(signature))) === true
    }
  }
}

/** Keeps the provider's key pair in a private field, where no log or inspector reaches it. */
class CheckedKeyPair implements MlDsaKeyPair {
  readonly publicKey: Uint8Array
  #pair: MlDsaKeyPair | undefined

  constructor (pair: MlDsaKeyPair) {
    const fits = isBytes(pair.publicKey, ML_DSA_65.publicKeyLength)

    if (!fits) {
      pair.destroy()
    }

    checkResult(ML_DSA_65, 'a public key', fits)
    this.publicKey = inThisRealm(pair.publicKey)
    this.#pair = pair
  }

  async sign (message: Uint8Array): Promise<Uint8Array> {
    const pair = this.#pair

    if (pair == null) {
      throw new InvalidUsageError('the key pair has been destroyed')
    }

    if (!isBytes(message)) {
      throw new InvalidUsageError(`the message is ${describeBytes(message)}`)
    }

    const signature = await inProvider(() => pair.sign(inThisRealm(message)))
    checkResult(ML_DSA_65, 'a signature', isBytes(signature, ML_DSA_65.signatureLength))

    return inThisRealm(signature)
  }

  destroy (): void {
    const pair = this.#pair

    this.#pair = undefined
    callProvider(ML_DSA_65, () => pair?.destroy())
  }
}

/** The caller may wipe its own seed at once, while an asynchronous provider still reads this one. */
function copySeed (seed: Uint8Array): Uint8Array {
  if (!isBytes(seed, ML_DSA_65.seedLength)) {
    throw new InvalidConfigError(`the seed must be ${ML_DSA_65.seedLength} bytes, and is ${describeBytes(seed)}`)
  }

  const copy = outsideHeap(seed.length)
  copy.set(seed)

  return copy
}

async function inProvider <T> (operation: () => Awaitable<T>): Promise<T> {
  try {
    return await operation()
  } catch (err) {
    throw providerError(ML_DSA_65.name, err)
  }
}
