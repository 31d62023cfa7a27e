import { ML_DSA_65 } from './interface.ts'
import { importMlDsa65 } from './noble-module.ts'
import type { MlDsa } from './interface.ts'

export async function nobleMlDsa (): Promise<MlDsa[]> {
  const mlDsa65 = await importMlDsa65()

  return [{
    name: ML_DSA_65.name,
    importKeyPair (seed) {
      const { publicKey, secretKey } = mlDsa65.keygen(seed)

      return {
        publicKey,
        sign: message => mlDsa65.sign(message, secretKey),
        destroy: () => { secretKey.fill(0) }
      }
    },
    verify: (publicKey, message, signature) => mlDsa65.verify(signature, message, publicKey)
  }]
}
