import { subtleCrypto } from '../providers/webcrypto.ts'
import { ML_DSA_65 } from './interface.ts'
import type { MlDsa } from './interface.ts'

const NAME = 'ML-DSA-65'

export function webMlDsa (): MlDsa[] {
  const subtle = subtleCrypto()

  return [{
    name: ML_DSA_65.name,
    async importKeyPair (seed) {
      let privateKey: CryptoKey | undefined = await subtle.importKey('raw-seed', seed, NAME, false, ['sign'])
      const publicKey = await subtle.getPublicKey(privateKey, ['verify'])

      return {
        publicKey: new Uint8Array(await subtle.exportKey('raw-public', publicKey)),
        sign: async message => new Uint8Array(await subtle.sign(NAME, privateKey as CryptoKey, ownCopy(message))),
        destroy: () => { privateKey = undefined }
      }
    },
    async verify (...given) {
      const [publicKey, message, signature] = given.map(ownCopy)

      return subtle.verify(NAME, await subtle.importKey('raw-public', publicKey, NAME, true, ['verify']), signature, message)
    }
  }]
}

/** WebCrypto refuses memory that is shared between threads. */
function ownCopy (bytes: Uint8Array): Uint8Array {
  return new Uint8Array(bytes)
}
