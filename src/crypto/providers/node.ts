import { hexToBytes } from '@noble/hashes/utils.js'
import { concat, freeNow, isBytes, outsideHeap } from '../../noise/bytes.ts'
import { hkdfFrom } from '../hkdf.ts'
import { DhHandle, KemHandle, copySecretKey } from '../key-handle.ts'
import { encodeNonce, shapeOf, toPkcs8 } from '../parameters.ts'
import { rethrowUnlessBadTag } from './provider.ts'
import type { Provider } from './provider.ts'
import type { Cipher, Dh, Hash, Kem } from '../../noise/primitives.ts'
import type { CipherParameters, DhParameters, HashParameters, KemParameters, KeyParameters, Verifier } from '../parameters.ts'
import type * as NodeCrypto from 'node:crypto'

type KeyObject = NodeCrypto.KeyObject

/** Raw keys are the faster, and JWK is the fastest form that every release has. */
type CurveKeyFormat = 'raw-public' | 'jwk'

/** The DER before an ML-KEM seed in PKCS #8, and before a public key in a SubjectPublicKeyInfo, in hex. */
const KEM_PREFIXES: Record<string, { pkcs8: string, spki: string }> = {
  MLKEM512: { pkcs8: '3054020100300b060960864801650304040104428040', spki: '30820332300b06096086480165030404010382032100' },
  MLKEM768: { pkcs8: '3054020100300b060960864801650304040204428040', spki: '308204b2300b0609608648016503040402038204a100' },
  MLKEM1024: { pkcs8: '3054020100300b060960864801650304040304428040', spki: '30820632300b06096086480165030404030382062100' }
}

export const node: Provider<'node:crypto'> = {
  name: 'node:crypto',
  dh: algorithm => [nodeDh(algorithm, 'raw-public'), nodeDh(algorithm, 'jwk')],
  kem: algorithm => [nodeKem(algorithm, 'raw-public'), nodeKem(algorithm, 'der')],
  cipher: algorithm => [nodeCipher(algorithm)],
  hash: algorithm => [nodeHash(algorithm)],
  verifier: () => [nodeEd25519('raw-public'), nodeEd25519('jwk')],
  shareChaChaPoly,
  shareSha256
}

/** node:crypto has the fastest loop and the slowest set-up. It wins from these plaintext lengths on, as the benchmarks measure. */
function shareChaChaPoly (own: Cipher, other: Cipher): Cipher {
  const limit = other.provider === 'noble' ? 2048 : 12_288

  return {
    name: own.name,
    provider: `${other.provider} + ${own.provider}`,
    encrypt: (key, nonce, ad, plaintext, out) => (plaintext.length < limit ? other : own).encrypt(key, nonce, ad, plaintext, out),
    decrypt: (key, nonce, ad, ciphertext) => (ciphertext.length - 16 < limit ? other : own).decrypt(key, nonce, ad, ciphertext)
  }
}

/** node:crypto has the fastest digest and the slowest HMAC. */
function shareSha256 (own: Hash, other: Hash): Hash {
  return Object.freeze({ ...own, provider: `${own.provider} + ${other.provider}`, hkdf: other.hkdf })
}

/** The module is not imported, so that bundlers and runtimes without the module are not troubled by it. */
export function nodeCrypto (): typeof NodeCrypto {
  if (globalThis.process?.getBuiltinModule == null) {
    throw new Error('there is no process.getBuiltinModule, which came in Node 22.3')
  }

  return globalThis.process.getBuiltinModule('node:crypto')
}

function nodeDh (parameters: DhParameters, format: CurveKeyFormat): Dh {
  const crypto = nodeCrypto()
  const encoding = { format } as { format: 'jwk' }

  const importPeer = (publicKey: Uint8Array): KeyObject =>
    untraced(() => crypto.createPublicKey(curveKey(parameters.standardName, format, publicKey)))
  const agree = (privateKey: KeyObject, publicKey: Uint8Array): Uint8Array =>
    adopt(crypto.diffieHellman({ privateKey, publicKey: importPeer(publicKey) }))
  const publicKeyOf = (encoded: JsonWebKey | Uint8Array): Uint8Array =>
    new Uint8Array(isBytes(encoded) ? encoded : Buffer.from(encoded.x as string, 'base64url'))

  return {
    ...shapeOf(parameters),
    generateKeyPair () {
      const { publicKey, privateKey } = generate<JsonWebKey | Uint8Array>(crypto, parameters, encoding)

      return new DhHandle(publicKeyOf(publicKey), privateKey, agree)
    },
    importKeyPair (secretKey) {
      const privateKey = importSecret(crypto, parameters.pkcs8Prefix, copySecretKey(secretKey, parameters.secretKeyLength))

      return new DhHandle(publicKeyOf(crypto.createPublicKey(privateKey).export(encoding)), privateKey, agree)
    }
  }
}

/** Raw keys are the faster, and the first releases with ML-KEM have only DER. */
function nodeKem (parameters: KemParameters, format: 'raw-public' | 'der'): Kem {
  const crypto = nodeCrypto()

  if (typeof crypto.encapsulate !== 'function') {
    throw new Error('it has no ML-KEM, which came in Node 24.7')
  }

  const { pkcs8, spki } = KEM_PREFIXES[parameters.name]
  const prefix = hexToBytes(format === 'der' ? spki : '')
  const encoding = (format === 'der' ? { format, type: 'spki' } : { format }) as { format: 'der', type: 'spki' }
  const asymmetricKeyType = parameters.standardName.toLowerCase()

  const decapsulate = (privateKey: KeyObject, ciphertext: Uint8Array): Uint8Array => adopt(crypto.decapsulate(privateKey, ciphertext))
  const publicKeyOf = (encoded: Uint8Array): Uint8Array => adopt(encoded.subarray(prefix.length))

  return {
    ...shapeOf(parameters),
    generateKeyPair () {
      const { publicKey, privateKey } = generate<Uint8Array>(crypto, parameters, encoding)

      return new KemHandle(publicKeyOf(publicKey), privateKey, decapsulate)
    },
    importKeyPair (seed) {
      const privateKey = importSecret(crypto, pkcs8, copySecretKey(seed, parameters.secretKeyLength))

      return new KemHandle(publicKeyOf(crypto.createPublicKey(privateKey).export(encoding)), privateKey, decapsulate)
    },
    encapsulate (publicKey) {
      // The DER parser would ignore bytes past the key's end.
      if (!isBytes(publicKey, parameters.publicKeyLength)) {
        throw new RangeError(`a public key must be ${parameters.publicKeyLength} bytes`)
      }

      const input = { ...encoding, asymmetricKeyType, key: (format === 'der' ? concat(prefix, publicKey) : publicKey) as Buffer }
      const { ciphertext, sharedKey } = untraced(() => crypto.encapsulate(input))

      return { ciphertext: adopt(ciphertext), sharedSecret: adopt(sharedKey) }
    }
  }
}

function nodeCipher ({ name, standardName, littleEndian }: CipherParameters): Cipher {
  const crypto = nodeCrypto()
  const algorithm = standardName as NodeCrypto.CipherGCMTypes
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

      // A ciphertext that is too short to free is wiped, since REKEY uses one as the next key (4.2).
      if (!freeNow(ciphertext)) {
        ciphertext.fill(0)
      }

      cipher.final()
      out.set(cipher.getAuthTag(), plaintext.length)

      return out
    },
    decrypt (key, nonce, ad, ciphertext) {
      if (ciphertext.length < 16) {
        return undefined
      }

      const decipher = untraced(() => crypto.createDecipheriv(algorithm, key, encodeNonce(nonce, littleEndian), options))

      if (ad.length > 0) {
        decipher.setAAD(ad)
      }

      decipher.setAuthTag(ciphertext.subarray(-16))
      const plaintext = decipher.update(ciphertext.subarray(0, -16))

      try {
        decipher.final()
      } catch (err) {
        plaintext.fill(0)

        return rethrowUnlessBadTag(err, /authenticate/)
      }

      return adopt(plaintext)
    }
  }
}

function nodeHash ({ name, standardName, noble }: HashParameters): Hash {
  const hashLength = noble.outputLen
  const crypto = nodeCrypto()

  return {
    name,
    hashLength,
    // SPEED: a digest costs twice as much as a Buffer. A string can't be wiped, but only the public `h` is a digest.
    hash (data) {
      const text = crypto.hash(standardName, data, 'binary')
      const digest = new Uint8Array(hashLength)

      for (let i = 0; i < hashLength; i++) {
        digest[i] = text.charCodeAt(i)
      }

      return digest
    },
    hkdf: hkdfFrom((key, data, out) => {
      const mac = untraced(() => crypto.createHmac(standardName, key)).update(data).digest()

      out.set(mac)
      mac.fill(0)
    }, hashLength)
  }
}

function nodeEd25519 (format: CurveKeyFormat): Verifier {
  const crypto = nodeCrypto()

  return {
    name: 'Ed25519',
    verify: (publicKey, message, signature) =>
      untraced(() => crypto.verify(null, message, curveKey('Ed25519', format, publicKey), signature))
  }
}

/** Encodes the public key in the same call, which saves an export and a key object. */
function generate <Encoded> (
  crypto: typeof NodeCrypto, parameters: KeyParameters, publicKeyEncoding: object
): { publicKey: Encoded, privateKey: KeyObject } {
  const generateKeyPair = crypto.generateKeyPairSync as (type: string, options: object) => unknown

  return generateKeyPair(parameters.standardName.toLowerCase(), { publicKeyEncoding }) as { publicKey: Encoded, privateKey: KeyObject }
}

/** Wipes `secretKey`. */
function importSecret (crypto: typeof NodeCrypto, pkcs8Prefix: string, secretKey: Uint8Array): KeyObject {
  const der = toPkcs8(pkcs8Prefix, secretKey)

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
 * SPEED: some releases, such as 24.21, find out that bytes aren't a key object by throwing and catching errors.
 * Turning stack traces off for this one synchronous call makes 16 KiB messages 1.6 times as fast there.
 */
export function untraced <T> (call: () => T): T {
  const { stackTraceLimit } = Error

  // Unlike an assignment, this doesn't throw where `Error` is frozen.
  Reflect.set(Error, 'stackTraceLimit', 0)

  try {
    return call()
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit)
  }
}

/** Takes over one of Node's results as a plain array. One that lies in a larger buffer, such as the pool, is moved out of it. */
export function adopt (buffer: Uint8Array): Uint8Array {
  if (buffer.length === buffer.buffer.byteLength) {
    return new Uint8Array(buffer.buffer)
  }

  const copy = outsideHeap(buffer.length)
  copy.set(buffer)
  buffer.fill(0)

  return copy
}
