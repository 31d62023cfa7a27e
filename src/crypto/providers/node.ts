import { hexToBytes } from '@noble/hashes/utils.js'
import { concat, isBytes } from '../../noise/bytes.ts'
import { hkdfFrom } from '../hkdf.ts'
import { DhHandle, KemHandle, copySecretKey, importingOnce } from '../key-handle.ts'
import { encodeNonce, toPkcs8 } from '../parameters.ts'
import type { Cipher, Dh, Hash, Kem } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, KemParameters, KeyParameters, Verifier } from '../parameters.ts'
import type * as NodeCrypto from 'node:crypto'

type KeyObject = NodeCrypto.KeyObject

/** Raw keys are the faster, and JWK is the fastest form that every release has. */
type CurveKeyFormat = 'raw-public' | 'jwk'

/** Not imported, so that bundlers and runtimes without the module are not troubled by it. */
function nodeCrypto (): typeof NodeCrypto {
  return globalThis.process.getBuiltinModule('node:crypto')
}

export function nodeDh (parameters: DhParameters, format: CurveKeyFormat): Dh {
  const crypto = nodeCrypto()
  const encoding = { format } as { format: 'jwk' }

  const importPeer = importingOnce(publicKey => untraced(() => crypto.createPublicKey(curveKey(parameters.standardName, format, publicKey))))
  const agree = (privateKey: KeyObject, publicKey: Uint8Array): Uint8Array => view(crypto.diffieHellman({ privateKey, publicKey: importPeer(publicKey) }))
  const publicKeyOf = (encoded: JsonWebKey | Uint8Array): Uint8Array => new Uint8Array(isBytes(encoded) ? encoded : Buffer.from(encoded.x as string, 'base64url'))

  return {
    ...parameters,
    generateKeyPair () {
      const { publicKey, privateKey } = generate<JsonWebKey | Uint8Array>(crypto, parameters, encoding)

      return new DhHandle(publicKeyOf(publicKey), privateKey, agree)
    },
    importKeyPair (secretKey) {
      const privateKey = importSecret(crypto, parameters, secretKey)

      return new DhHandle(publicKeyOf(crypto.createPublicKey(privateKey).export(encoding)), privateKey, agree)
    }
  }
}

/** Raw keys are the faster, and the first releases with ML-KEM have only DER. */
export function nodeKem (parameters: KemParameters, format: 'raw-public' | 'der'): Kem {
  const crypto = nodeCrypto()
  const prefix = hexToBytes(format === 'der' ? parameters.spkiPrefix : '')
  const encoding = (format === 'der' ? { format, type: 'spki' } : { format }) as { format: 'der', type: 'spki' }
  const asymmetricKeyType = parameters.standardName.toLowerCase()

  const decapsulate = (privateKey: KeyObject, ciphertext: Uint8Array): Uint8Array => view(crypto.decapsulate(privateKey, ciphertext))
  const publicKeyOf = (encoded: Uint8Array): Uint8Array => view(encoded).subarray(prefix.length)

  return {
    ...parameters,
    generateKeyPair () {
      const { publicKey, privateKey } = generate<Uint8Array>(crypto, parameters, encoding)

      return new KemHandle(publicKeyOf(publicKey), privateKey, decapsulate)
    },
    importKeyPair (seed) {
      const privateKey = importSecret(crypto, parameters, seed)

      return new KemHandle(publicKeyOf(crypto.createPublicKey(privateKey).export(encoding)), privateKey, decapsulate)
    },
    encapsulate (publicKey) {
      const input = { ...encoding, asymmetricKeyType, key: (format === 'der' ? concat(prefix, publicKey) : publicKey) as Buffer }
      const { ciphertext, sharedKey } = untraced(() => crypto.encapsulate(input))

      return { ciphertext: view(ciphertext), sharedSecret: view(sharedKey) }
    }
  }
}

export function nodeCipher ({ name, littleEndian }: CipherParameters, nodeName: string): Cipher {
  const crypto = nodeCrypto()
  const algorithm = nodeName as NodeCrypto.CipherGCMTypes
  const options = { authTagLength: 16 }

  return {
    name,
    encrypt (key, nonce, ad, plaintext, out) {
      const cipher = untraced(() => crypto.createCipheriv(algorithm, key, encodeNonce(nonce, littleEndian), options))

      if (ad.length > 0) {
        cipher.setAAD(ad)
      }

      const ciphertext = cipher.update(plaintext)
      out.set(ciphertext)
      free(ciphertext)
      cipher.final()
      out.set(cipher.getAuthTag(), plaintext.length)

      return out
    },
    decrypt (key, nonce, ad, ciphertext) {
      const decipher = untraced(() => crypto.createDecipheriv(algorithm, key, encodeNonce(nonce, littleEndian), options))

      if (ad.length > 0) {
        decipher.setAAD(ad)
      }

      decipher.setAuthTag(ciphertext.subarray(-16))
      const plaintext = decipher.update(ciphertext.subarray(0, -16))

      try {
        decipher.final()
      } catch {
        plaintext.fill(0)

        return undefined
      }

      return view(plaintext)
    }
  }
}

export function nodeHash (name: string, nodeName: string, hashLength: number): Hash {
  const crypto = nodeCrypto()

  return {
    name,
    hashLength,

    // A digest as a Buffer costs three times as much. Strings can't be wiped, but only the handshake hash comes this way.
    hash (data) {
      const text = crypto.hash(nodeName, data, 'binary')
      const digest = new Uint8Array(hashLength)

      for (let i = 0; i < hashLength; i++) {
        digest[i] = text.charCodeAt(i)
      }

      return digest
    },
    hkdf: hkdfFrom(key => (data, out) => {
      const mac = untraced(() => crypto.createHmac(nodeName, key)).update(data).digest()

      out.set(mac)
      mac.fill(0)
    }, hashLength)
  }
}

export function nodeEd25519 (format: CurveKeyFormat): Verifier {
  const crypto = nodeCrypto()

  return {
    name: 'Ed25519',
    verify: (publicKey, message, signature) => untraced(() => crypto.verify(null, message, curveKey('Ed25519', format, publicKey), signature))
  }
}

/** Encodes the public key in the same call, which saves an export and a key object. */
function generate <Encoded> (crypto: typeof NodeCrypto, parameters: KeyParameters, publicKeyEncoding: object): { publicKey: Encoded, privateKey: KeyObject } {
  const generateKeyPair = crypto.generateKeyPairSync as (type: string, options: object) => unknown

  return generateKeyPair(parameters.standardName.toLowerCase(), { publicKeyEncoding }) as { publicKey: Encoded, privateKey: KeyObject }
}

function importSecret (crypto: typeof NodeCrypto, parameters: KeyParameters, secretKey: Uint8Array): KeyObject {
  const der = toPkcs8(parameters, copySecretKey(secretKey, parameters.secretKeyLength))

  try {
    return crypto.createPrivateKey({ key: Buffer.from(der.buffer), format: 'der', type: 'pkcs8' })
  } finally {
    der.fill(0)
  }
}

function curveKey (curve: string, format: CurveKeyFormat, publicKey: Uint8Array): NodeCrypto.JsonWebKeyInput {
  return format === 'jwk'
    ? { format, key: { kty: 'OKP', crv: curve, x: Buffer.from(publicKey).toString('base64url') } }
    : { format, asymmetricKeyType: curve.toLowerCase(), key: publicKey } as unknown as NodeCrypto.JsonWebKeyInput
}

/**
 * Some releases, such as 24.21, find out that bytes aren't a key object by throwing and catching
 * errors, whose stack traces take most of the call's time. They are off for this one synchronous call.
 */
function untraced <T> (call: () => T): T {
  const { stackTraceLimit } = Error

  // Unlike an assignment, this doesn't throw where `Error` is frozen.
  Reflect.set(Error, 'stackTraceLimit', 0)

  try {
    return call()
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit)
  }
}

/** A short temporary may be a rekeyed key (4.2). Long ones would otherwise pile up, and bring on full collections. */
function free (buffer: Uint8Array<ArrayBuffer>): void {
  // One that shares its memory with others can't be detached.
  if (buffer.length < 8192 || buffer.length !== buffer.buffer.byteLength) {
    buffer.fill(0)
  } else {
    try {
      buffer.buffer.transfer(0)
    } catch {
      // This runtime leaves it to the collector.
    }
  }
}

/** A Buffer's `slice` doesn't copy, so callers get plain arrays. */
function view (buffer: Uint8Array): Uint8Array {
  return new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.length)
}
