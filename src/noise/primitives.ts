// The engine's view of cryptography (Noise, section 4). For every method here:
// arguments are borrowed and must not be changed or kept, and results are new
// arrays that the engine owns and may wipe.

/** The bytes that every cipher adds to a plaintext (4.2). */
export const TAG_LENGTH = 16

/** A value, or a promise of it. */
export type Awaitable<T> = T | Promise<T>

/** What all algorithms have. */
export interface Primitive {
  /** Its spelling in a protocol name, such as `25519` or `SHA256`. */
  readonly name: string

  /** Who implements it, for reports. */
  readonly provider?: string
}

/** A handle to a key pair. The secret stays inside it. */
export interface KeyHandle {
  /** The public key as it goes on the wire. */
  readonly publicKey: Uint8Array

  /** Wipes or releases the secret. The pair can't be used afterwards. */
  destroy(): void
}

/** A Diffie-Hellman key pair. */
export interface DhKeyPair extends KeyHandle {
  /** The secret shared with the owner of `publicKey`. */
  dh(publicKey: Uint8Array): Awaitable<Uint8Array>
}

/** A KEM key pair. */
export interface KemKeyPair extends KeyHandle {
  /** The secret that `ciphertext` carries. */
  decapsulate(ciphertext: Uint8Array): Awaitable<Uint8Array>
}

/** A key pair of either kind. One of the hybrid family is both. */
export type KeyPair = DhKeyPair | KemKeyPair

/** What DH functions and KEMs share. */
export interface KeyAlgorithm<Pair extends KeyHandle = KeyPair> extends Primitive {
  /** In bytes. */
  readonly publicKeyLength: number

  /** The length of what `importKeyPair` takes. */
  readonly secretKeyLength?: number

  /** Makes a key pair from fresh randomness. */
  generateKeyPair(): Awaitable<Pair>

  /**
   * Makes a key pair from a private key or, for ML-KEM, the 64-byte seed. Any
   * bytes of that length must be a valid key. Only stored keys need it.
   */
  importKeyPair?(secretKey: Uint8Array): Awaitable<Pair>

  /** Checks a peer's key, which has the right length, before it is used. Throwing refuses it too. */
  isValidPublicKey?(publicKey: Uint8Array): boolean
}

/** A Diffie-Hellman function. */
export interface Dh extends KeyAlgorithm<DhKeyPair> {}

/** The result of encapsulating to a public key. */
export interface Encapsulation {
  /** For the key's owner. */
  ciphertext: Uint8Array

  /** What the owner gets by decapsulating. */
  sharedSecret: Uint8Array
}

/** A key encapsulation mechanism. */
export interface Kem extends KeyAlgorithm<KemKeyPair> {
  /** In bytes. */
  readonly ciphertextLength: number

  /** Makes a fresh secret for the owner of `publicKey`. */
  encapsulate(publicKey: Uint8Array): Awaitable<Encapsulation>
}

/** An AEAD with a 32-byte key and a 16-byte tag. It must be synchronous. */
export interface Cipher extends Primitive {
  /**
   * Returns the ciphertext and its tag. It may write them to `out` and return
   * that: `out` has the right length, and may start where `plaintext` starts.
   */
  encrypt(key: Uint8Array, nonce: bigint, ad: Uint8Array, plaintext: Uint8Array, out: Uint8Array): Uint8Array

  /** Returns the plaintext, or `undefined` if the tag is wrong. */
  decrypt(key: Uint8Array, nonce: bigint, ad: Uint8Array, ciphertext: Uint8Array): Uint8Array | undefined
}

/** A hash function and the HKDF built on it. Both must be synchronous. */
export interface Hash extends Primitive {
  /** 32 or 64. */
  readonly hashLength: number

  /** The digest of `data`. */
  hash(data: Uint8Array): Uint8Array

  /** RFC 5869 with `chainingKey` as the salt and no info, cut into `outputs` pieces of `hashLength`. */
  hkdf(chainingKey: Uint8Array, inputKeyMaterial: Uint8Array, outputs: 2 | 3): Uint8Array[]
}
