import { ml_kem1024 as mlKem1024, ml_kem512 as mlKem512, ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'
import { InvalidConfigError } from '../../noise/errors.ts'
import { createSuite } from '../../noise/suite.ts'
import type { Kem, KeyAlgorithm, KeyHandle } from '../../noise/primitives.ts'
import type { Suite } from '../../noise/suite.ts'

/** One side's randomness. */
export interface FixedRandomness {
  ephemeral?: Uint8Array
  kemEphemeral?: Uint8Array
  kemCoins?: Uint8Array[]
}

/**
 * A suite for one side of one test handshake, whose randomness is given. It is
 * not exported from the package, so no production option can fix an ephemeral key.
 */
export function fixedSuite (suite: Suite, { ephemeral, kemEphemeral, kemCoins = [] }: FixedRandomness): Suite {
  const { dh, kem } = suite

  return createSuite({
    ...suite,
    dh: dh == null ? undefined : withFixedKey(dh, ephemeral, 'ephemeral'),
    kem: kem == null ? undefined : withFixedCoins(dh == null ? withFixedKey(kem, ephemeral, 'ephemeral') : withFixedKey(kem, kemEphemeral, 'kem_ephemeral'), kemCoins)
  })
}

function withFixedKey <T extends KeyAlgorithm<KeyHandle>> (algorithm: T, secretKey: Uint8Array | undefined, field: string): T {
  return { ...algorithm, generateKeyPair: () => algorithm.importKeyPair?.(given(secretKey, field)) }
}

/** Only noble takes the coins of an encapsulation. Decapsulation stays with the suite's provider. */
function withFixedCoins (kem: Kem, coins: Uint8Array[]): Kem {
  const noble = [mlKem512, mlKem768, mlKem1024].find(({ lengths }) => lengths.publicKey === kem.publicKeyLength)
  let used = 0

  return {
    ...kem,
    encapsulate (publicKey) {
      const { cipherText, sharedSecret } = given(noble, 'ML-KEM').encapsulate(publicKey, given(coins[used++], 'kem_coins'))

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
