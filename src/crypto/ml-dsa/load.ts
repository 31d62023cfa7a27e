import { ml_dsa65 as mlDsa65 } from '@noble/post-quantum/ml-dsa.js'
import { ML_DSA_65 } from './interface.ts'
import type { MlDsa } from './interface.ts'
import type { CryptoInit } from '../standard-suite.ts'

/** The ML-DSA of an encrypter with this `crypto` option. */
export async function mlDsaFor (crypto: CryptoInit): Promise<MlDsa> {
  return crypto.mlDsa ?? {
    name: ML_DSA_65.name,
    provider: 'noble',
    importKeyPair (seed) {
      const { publicKey, secretKey } = mlDsa65.keygen(seed)

      return { publicKey, sign: message => mlDsa65.sign(message, secretKey), destroy: () => { secretKey.fill(0) } }
    },
    verify: (publicKey, message, signature) => mlDsa65.verify(signature, message, publicKey)
  }
}
