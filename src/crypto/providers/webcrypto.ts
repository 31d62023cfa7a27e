import { DhHandle, KemHandle, copySecretKey } from '../key-handle.ts'
import { shapeOf, toPkcs8 } from '../parameters.ts'
import type { Provider } from './provider.ts'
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
  sign(algorithm: string, key: CryptoKey, message: Uint8Array): Promise<ArrayBuffer>
  verify(algorithm: string, key: CryptoKey, signature: Uint8Array, message: Uint8Array): Promise<boolean>
}

/** WebKitGTK fails one key generation in 256, so eight attempts all fail once in 2^64. */
const GENERATE_ATTEMPTS = 8

/** It has no ciphers or hashes to offer, because those must be synchronous. */
export const webCrypto: Provider<'webcrypto'> = {
  name: 'webcrypto',
  dh: algorithm => [webDh(subtleCrypto(), algorithm)],
  kem: algorithm => [webKem(subtleCrypto(), algorithm)],
  verifier: () => [webEd25519(subtleCrypto())]
}

export function subtleCrypto (): Subtle {
  if (globalThis.crypto?.subtle == null) {
    throw new Error('crypto.subtle needs a secure context')
  }

  return globalThis.crypto.subtle as unknown as Subtle
}

function webDh (subtle: Subtle, algorithm: DhParameters): Dh {
  const name = algorithm.standardName

  async function agree (privateKey: CryptoKey, publicKey: Uint8Array): Promise<Uint8Array> {
    const peer = await subtle.importKey('raw', publicKey, name, true, [])

    return new Uint8Array(await subtle.deriveBits({ name, public: peer }, privateKey, 8 * algorithm.publicKeyLength))
  }

  return {
    ...shapeOf(algorithm),
    async generateKeyPair () {
      const { publicKey, privateKey } = await generateKey(subtle, name, ['deriveBits'])

      return new DhHandle(new Uint8Array(await subtle.exportKey('raw', publicKey)), privateKey, agree)
    },
    async importKeyPair (secretKey) {
      const scalar = copySecretKey(secretKey, algorithm.secretKeyLength)

      // WebKitGTK refuses a key whose first byte is zero. The curve ignores this bit (RFC 7748, 5), so the key is the same.
      scalar[0] |= 1

      const privateKey = await importSecret(subtle, 'pkcs8', toPkcs8(algorithm.pkcs8Prefix, scalar), name, 'deriveBits')

      // A public key is the agreement with the base point (RFC 7748, 6).
      const basePoint = new Uint8Array(algorithm.publicKeyLength)
      basePoint[0] = algorithm.basePoint

      return new DhHandle(await agree(privateKey, basePoint), privateKey, agree)
    }
  }
}

function webKem (subtle: Subtle, algorithm: KemParameters): Kem {
  const name = algorithm.standardName

  const decapsulate = async (privateKey: CryptoKey, ciphertext: Uint8Array): Promise<Uint8Array> =>
    new Uint8Array(await subtle.decapsulateBits(name, privateKey, ciphertext))
  const pair = async ({ publicKey, privateKey }: CryptoKeyPair): Promise<KemKeyPair> =>
    new KemHandle(new Uint8Array(await subtle.exportKey('raw-public', publicKey)), privateKey, decapsulate)

  return {
    ...shapeOf(algorithm),
    generateKeyPair: async () => pair(await generateKey(subtle, name, ['encapsulateBits', 'decapsulateBits'])),
    async importKeyPair (seed) {
      const privateKey = await importSecret(subtle, 'raw-seed', copySecretKey(seed, algorithm.secretKeyLength), name, 'decapsulateBits')

      return pair({ privateKey, publicKey: await subtle.getPublicKey(privateKey, ['encapsulateBits']) })
    },
    async encapsulate (publicKey) {
      const key = await subtle.importKey('raw-public', publicKey, name, true, ['encapsulateBits'])
      const { ciphertext, sharedKey } = await subtle.encapsulateBits(name, key)

      return { ciphertext: new Uint8Array(ciphertext), sharedSecret: new Uint8Array(sharedKey) }
    }
  }
}

function webEd25519 (subtle: Subtle): Verifier {
  const name = 'Ed25519'

  return {
    name,
    async verify (...given) {
      // WebCrypto refuses memory that is shared between threads.
      const [publicKey, message, signature] = given.map(bytes => new Uint8Array(bytes))

      return subtle.verify(name, await subtle.importKey('raw', publicKey, name, true, ['verify']), signature, message)
    }
  }
}

/** WebKitGTK throws away a new X25519 key whose first byte is zero, with an OperationError (WebKit bug 307095). */
async function generateKey (subtle: Subtle, name: string, usages: string[]): Promise<CryptoKeyPair> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await subtle.generateKey(name, false, usages)
    } catch (err) {
      if ((err as Error | undefined)?.name !== 'OperationError' || attempt === GENERATE_ATTEMPTS) {
        throw err
      }
    }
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
