import { importMlKem768 } from './noble-modules.ts'
import { firstWorking } from './select.ts'
import { testKem } from './self-tests.ts'
import type { KemParameters } from './parameters.ts'
import type { Loader } from './select.ts'
import type { Kem } from '../noise/primitives.ts'

const Q = 3329

export const ML_KEM_768: KemParameters = {
  name: 'MLKEM768',
  standardName: 'ML-KEM-768',
  publicKeyLength: 1184,
  ciphertextLength: 1088,
  secretKeyLength: 64,
  isValidPublicKey: passesModulusCheck,
  noble: importMlKem768
}

export const loadMlKem768 = mlKemLoader(ML_KEM_768, '659717deb2b867fc2397dc212cf0ab357a4be984e0176d3dadf8ab3a79051817')

export function mlKemLoader (algorithm: KemParameters, answer: string): Loader<Kem> {
  return firstWorking(algorithm.name, provider => provider.kem?.(algorithm), testKem(answer))
}

/**
 * FIPS 203, 7.2: every 12-bit coefficient is below q. The last 32 bytes are a seed.
 * It is checked here so that a bad key is refused alike, and on arrival, whatever the provider.
 */
export function passesModulusCheck (publicKey: Uint8Array): boolean {
  for (let i = 0; i < publicKey.length - 32; i += 3) {
    const middle = publicKey[i + 1]

    if ((publicKey[i] | (middle & 15) << 8) >= Q || (middle >> 4 | publicKey[i + 2] << 4) >= Q) {
      return false
    }
  }

  return true
}
