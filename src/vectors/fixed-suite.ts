import { ml_kem1024 as mlKem1024, ml_kem512 as mlKem512, ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'
import { InvalidConfigError } from '../errors.ts'
import { sum } from '../noise/bytes.ts'
import { createSuite } from '../noise/create-suite.ts'
import { algorithmsOf } from '../noise/layout.ts'
import { KEY_FIELDS } from './format.ts'
import type { Inputs } from './format.ts'
import type { Kem, KeyAlgorithm } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

/**
 * A suite for one side of one test handshake, whose randomness comes from `inputs`. It is
 * not exported from the package, so no production option can fix an ephemeral key.
 */
export function fixedSuite (suite: Suite, inputs: Inputs): Suite {
  const { pattern, dh, kem, cipher, hash } = suite
  const withFixedKey = <T extends KeyAlgorithm> (algorithm: T): T => ({
    ...algorithm,
    generateKeyPair: () => algorithm.importKeyPair?.(ephemeralSecret(suite, algorithm, inputs))
  })

  return createSuite({
    pattern,
    dh: dh == null ? undefined : withFixedKey(dh),
    kem: kem == null ? undefined : withFixedCoins(withFixedKey(kem), inputs.kem_coins ?? []),
    cipher,
    hash
  })
}

/** The fixed secret for `algorithm`'s ephemeral key. A hybrid `e` has both secrets in one field, the DH key first. */
function ephemeralSecret (suite: Suite, algorithm: KeyAlgorithm, inputs: Inputs): Uint8Array {
  const key = algorithmsOf(suite, 'e').includes(algorithm) ? 'e' : 'e1'
  const parts = algorithmsOf(suite, key)
  const start = sum(parts.slice(0, parts.indexOf(algorithm)).map(part => part.secretKeyLength ?? 0))

  return given(inputs[KEY_FIELDS[key]], KEY_FIELDS[key]).subarray(start, start + (algorithm.secretKeyLength ?? 0))
}

/** Only noble takes the coins of an encapsulation. Decapsulation stays with the suite's provider. */
function withFixedCoins (kem: Kem, coins: Uint8Array[]): Kem {
  const noble = [mlKem512, mlKem768, mlKem1024].find(({ lengths }) => lengths.publicKey === kem.publicKeyLength)
  let used = 0

  return {
    ...kem,
    encapsulate (publicKey) {
      const message = given(coins[used++], 'kem_coins')
      const { cipherText, sharedSecret } = given(noble, 'ML-KEM').encapsulate(publicKey, message)

      return { ciphertext: cipherText, sharedSecret }
    }
  }
}

function given <T> (value: T | undefined, field: string): T {
  if (value == null) {
    throw new InvalidConfigError(`the vector lacks this side's ${field}`)
  }

  return value
}
