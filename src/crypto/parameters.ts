import { hexToBytes } from '@noble/hashes/utils.js'
import { concat } from '../noise/bytes.ts'
import type { Awaitable } from '../noise/primitives.ts'
import type { x25519 } from '@noble/curves/ed25519.js'
import type { CHash } from '@noble/hashes/utils.js'
import type { ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'

export type NobleKem = typeof mlKem768

export type NobleAead = (key: Uint8Array, nonce: Uint8Array, ad: Uint8Array) => {
  encrypt(plaintext: Uint8Array, out?: Uint8Array): Uint8Array
  decrypt(ciphertext: Uint8Array): Uint8Array
}

/** What every provider needs to know of a DH function or a KEM. */
export interface KeyParameters {
  name: string
  /** Its name in WebCrypto, and in lower case its name in node:crypto. */
  standardName: string
  publicKeyLength: number
  secretKeyLength: number
  isValidPublicKey(publicKey: Uint8Array): boolean
}

export interface DhParameters extends KeyParameters {
  /** The u-coordinate of the base point. */
  basePoint: number
  /** The DER before the secret key in a PKCS #8 structure, in hex. */
  pkcs8Prefix: string
  noble: typeof x25519
}

export interface KemParameters extends KeyParameters {
  ciphertextLength: number
  noble(): Awaitable<NobleKem>
}

export interface CipherParameters {
  name: string
  /** Its name in OpenSSL. */
  standardName: string
  /** Noise writes the nonce's counter in a different order for each cipher (12.3, 12.4). */
  littleEndian: boolean
  noble(): Awaitable<NobleAead>
}

export interface HashParameters {
  name: string
  /** Its name in OpenSSL. */
  standardName: string
  noble: CHash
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

/** An algorithm's name, lengths and key check, which every provider's implementation of it carries. */
export function shapeOf <T extends DhParameters | KemParameters> ({ noble, ...shape }: T): Omit<T, 'noble'> {
  return shape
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
export function toPkcs8 (prefix: string, secretKey: Uint8Array): Uint8Array<ArrayBuffer> {
  const der = concat(hexToBytes(prefix), secretKey)
  secretKey.fill(0)

  return der as Uint8Array<ArrayBuffer>
}
