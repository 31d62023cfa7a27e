import { refuseIf } from '../errors.ts'
import { concat, cut, describeBytes, isBytes } from './bytes.ts'
import type { Awaitable, Dh, DhKeyPair, Kem, KemKeyPair, KeyAlgorithm } from './primitives.ts'

type HybridKeyPair = DhKeyPair & KemKeyPair

/** The algorithm of `e` and `s` in the hybrid family. A key, public or secret, is the DH key and then the KEM key. */
export function hybridKeys (dh: Dh, kem: Kem): KeyAlgorithm<HybridKeyPair> {
  const publicKeyLength = dh.publicKeyLength + kem.publicKeyLength
  const dhPart = (key: Uint8Array): Uint8Array => isBytes(key, publicKeyLength) ? key.subarray(0, dh.publicKeyLength) : key

  async function join (dhPair: DhKeyPair, makeKemPair: () => Awaitable<KemKeyPair>): Promise<HybridKeyPair> {
    try {
      const kemPair = await makeKemPair()

      return {
        publicKey: concat(dhPair.publicKey, kemPair.publicKey),
        dh: publicKey => dhPair.dh(dhPart(publicKey)),
        decapsulate: ciphertext => kemPair.decapsulate(ciphertext),
        destroy () {
          try {
            dhPair.destroy()
          } finally {
            kemPair.destroy()
          }
        }
      }
    } catch (err) {
      dhPair.destroy()
      throw err
    }
  }

  const algorithm: KeyAlgorithm<HybridKeyPair> = {
    name: `${dh.name}+${kem.name}`,
    publicKeyLength,
    generateKeyPair: async () => join(await dh.generateKeyPair(), () => kem.generateKeyPair()),
    isValidPublicKey: key => dh.isValidPublicKey?.(dhPart(key)) !== false &&
      kem.isValidPublicKey?.(key.subarray(dh.publicKeyLength)) !== false
  }

  if (!canImport(dh) || !canImport(kem)) {
    return algorithm
  }

  const secretKeyLength = dh.secretKeyLength + kem.secretKeyLength

  return {
    ...algorithm,
    secretKeyLength,
    async importKeyPair (key) {
      refuseIf(!isBytes(key, secretKeyLength), `the secret key must be ${secretKeyLength} bytes, and is ${describeBytes(key)}`)

      // Both imports start from a copy, since the caller may wipe its key as soon as this call returns.
      const parts = cut(key, [dh.secretKeyLength, kem.secretKeyLength]).map(part => new Uint8Array(part))

      try {
        return await join(await dh.importKeyPair(parts[0]), () => kem.importKeyPair(parts[1]))
      } finally {
        parts.forEach(part => part.fill(0))
      }
    }
  }
}

function canImport <T extends Dh | Kem> (algorithm: T): algorithm is T & Required<Pick<T, 'secretKeyLength' | 'importKeyPair'>> {
  return algorithm.secretKeyLength != null && algorithm.importKeyPair != null
}
