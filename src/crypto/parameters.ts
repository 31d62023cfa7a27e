import { hexToBytes } from '@noble/hashes/utils.js'
import { concat } from '../noise/bytes.ts'

/** What every provider needs to know of a DH function or a KEM. */
export interface KeyParameters {
  name: string
  /** Its name in WebCrypto, and in lower case its name in node:crypto. */
  standardName: string
  publicKeyLength: number
  secretKeyLength: number
  /** The DER before the secret key in a PKCS #8 structure, in hex. */
  pkcs8Prefix: string
  isValidPublicKey(publicKey: Uint8Array): boolean
}

export interface DhParameters extends KeyParameters {
  /** The u-coordinate of the base point. */
  basePoint: number
}

export interface KemParameters extends KeyParameters {
  ciphertextLength: number
  /** The DER before the public key in a SubjectPublicKeyInfo, in hex. */
  spkiPrefix: string
}

export interface CipherParameters {
  name: string
  /** Noise writes the nonce's counter in a different order for each cipher (12.3, 12.4). */
  littleEndian: boolean
}

/** Verifies signatures of one algorithm. */
export interface Verifier {
  /** The algorithm. */
  readonly name: string

  /** Who implements it, for reports. */
  readonly provider?: string

  /** Whether `signature` is the key's signature over `message`. Bad input gives `false`. */
  verify(publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean | Promise<boolean>
}

let nonceBytes: Uint8Array | undefined
let nonceView: DataView | undefined

/** The 12-byte nonce, in one shared array that is valid until the next call. */
export function encodeNonce (nonce: bigint, littleEndian: boolean): Uint8Array {
  nonceBytes ??= new Uint8Array(12)
  nonceView ??= new DataView(nonceBytes.buffer)
  nonceView.setBigUint64(4, nonce, littleEndian)

  return nonceBytes
}

/** Takes over `secretKey` and wipes it. The caller wipes the result. */
export function toPkcs8 (parameters: KeyParameters, secretKey: Uint8Array): Uint8Array<ArrayBuffer> {
  const der = concat(hexToBytes(parameters.pkcs8Prefix), secretKey)
  secretKey.fill(0)

  return der as Uint8Array<ArrayBuffer>
}
