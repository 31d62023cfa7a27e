import { DhHandle, KemHandle, copySecretKey, importingOnce } from '../key-handle.ts'
import { toPkcs8 } from '../parameters.ts'
import type { Dh, Kem, KemKeyPair } from '../../noise/primitives.ts'
import type { DhParameters, KemParameters, Verifier } from '../parameters.ts'

/** WebCrypto with its "modern algorithms" draft, which TypeScript's DOM types lack. */
interface Subtle {
  generateKey(algorithm: string, extractable: boolean, usages: string[]): Promise<CryptoKeyPair>
  importKey(format: string, key: Uint8Array, algorithm: string, extractable: boolean, usages: string[]): Promise<CryptoKey>
  exportKey(format: string, key: CryptoKey): Promise<ArrayBuffer>
  getPublicKey(key: CryptoKey, usages: string[]): Promise<CryptoKey>
  deriveBits(algorithm: EcdhKeyDeriveParams, key: CryptoKey, length: number): Promise<ArrayBuffer>
  encapsulateBits(algorithm: string, key: CryptoKey): Promise<{ sharedKey: ArrayBuffer, ciphertext: ArrayBuffer }>
  decapsulateBits(algorithm: string, key: CryptoKey, ciphertext: Uint8Array): Promise<ArrayBuffer>
  verify(algorithm: string, key: CryptoKey, signature: Uint8Array, message: Uint8Array): Promise<boolean>
}

/** A page served over plain HTTP has none, which the self-tests find. */
function webCrypto (): Subtle {
  return globalThis.crypto.subtle as unknown as Subtle
}

export function webDh (parameters: DhParameters): Dh {
  const subtle = webCrypto()
  const name = parameters.standardName
  const importPeer = importingOnce(async publicKey => subtle.importKey('raw', publicKey, name, true, []))

  async function agree (privateKey: CryptoKey, publicKey: Uint8Array): Promise<Uint8Array> {
    return new Uint8Array(await subtle.deriveBits({ name, public: await importPeer(publicKey) }, privateKey, 8 * parameters.publicKeyLength))
  }

  return {
    ...parameters,
    async generateKeyPair () {
      const { publicKey, privateKey } = await subtle.generateKey(name, false, ['deriveBits'])

      return new DhHandle(new Uint8Array(await subtle.exportKey('raw', publicKey)), privateKey, agree)
    },
    async importKeyPair (secretKey) {
      const privateKey = await importSecret(subtle, 'pkcs8', toPkcs8(parameters, copySecretKey(secretKey, parameters.secretKeyLength)), name, 'deriveBits')

      // A public key is the agreement with the base point (RFC 7748, 6).
      const basePoint = new Uint8Array(parameters.publicKeyLength)
      basePoint[0] = parameters.basePoint

      return new DhHandle(await agree(privateKey, basePoint), privateKey, agree)
    }
  }
}

export function webKem (parameters: KemParameters): Kem {
  const subtle = webCrypto()
  const name = parameters.standardName

  const decapsulate = async (privateKey: CryptoKey, ciphertext: Uint8Array): Promise<Uint8Array> => new Uint8Array(await subtle.decapsulateBits(name, privateKey, ciphertext))
  const pair = async ({ publicKey, privateKey }: CryptoKeyPair): Promise<KemKeyPair> => new KemHandle(new Uint8Array(await subtle.exportKey('raw-public', publicKey)), privateKey, decapsulate)

  return {
    ...parameters,
    generateKeyPair: async () => pair(await subtle.generateKey(name, false, ['encapsulateBits', 'decapsulateBits'])),
    async importKeyPair (seed) {
      const privateKey = await importSecret(subtle, 'raw-seed', copySecretKey(seed, parameters.secretKeyLength), name, 'decapsulateBits')

      return pair({ privateKey, publicKey: await subtle.getPublicKey(privateKey, ['encapsulateBits']) })
    },
    async encapsulate (publicKey) {
      const { ciphertext, sharedKey } = await subtle.encapsulateBits(name, await subtle.importKey('raw-public', publicKey, name, true, ['encapsulateBits']))

      return { ciphertext: new Uint8Array(ciphertext), sharedSecret: new Uint8Array(sharedKey) }
    }
  }
}

export function webEd25519 (): Verifier {
  const subtle = webCrypto()
  const name = 'Ed25519'

  return {
    name,
    verify: async (publicKey, message, signature) => subtle.verify(name, await subtle.importKey('raw', publicKey, name, true, ['verify']), signature, message)
  }
}

/** Wipes `encoded`. */
async function importSecret (subtle: Subtle, format: string, encoded: Uint8Array, name: string, usage: string): Promise<CryptoKey> {
  try {
    return await subtle.importKey(format, encoded, name, false, [usage])
  } finally {
    encoded.fill(0)
  }
}
