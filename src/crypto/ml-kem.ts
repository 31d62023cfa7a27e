import { nodeKem } from './providers/native.ts'
import { importMlKem768 } from './providers/noble-modules.ts'
import { nobleKem } from './providers/noble.ts'
import { webKem } from './providers/webcrypto.ts'
import { firstWorking } from './select.ts'
import { testKem } from './self-tests.ts'
import type { KemParameters } from './parameters.ts'
import type { NobleKem } from './providers/noble.ts'
import type { Loader } from './select.ts'
import type { Awaitable, Kem } from '../noise/primitives.ts'

const Q = 3329

export const ML_KEM_768: KemParameters = {
  name: 'MLKEM768',
  standardName: 'ML-KEM-768',
  publicKeyLength: 1184,
  ciphertextLength: 1088,
  secretKeyLength: 64,
  pkcs8Prefix: '3054020100300b060960864801650304040204428040',
  spkiPrefix: '308204b2300b0609608648016503040402038204a100',
  isValidPublicKey: passesModulusCheck
}

export const loadMlKem768 = mlKemLoader(ML_KEM_768, importMlKem768, '659717deb2b867fc2397dc212cf0ab357a4be984e0176d3dadf8ab3a79051817')

export function mlKemLoader (parameters: KemParameters, noble: () => Awaitable<NobleKem>, answer: string): Loader<Kem> {
  return firstWorking(parameters.name, [
    ['node:crypto', () => nodeKem(parameters, 'raw-public')],
    ['node:crypto', () => nodeKem(parameters, 'der')],
    ['webcrypto', () => webKem(parameters)],
    ['noble', async () => nobleKem(parameters, await noble())]
  ], testKem(answer))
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
