import { publicKeyFromProtobuf, publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { peerIdFromPublicKey } from '@libp2p/peer-id'
import { equalBytes } from '@noble/curves/utils.js'
import { AuthenticationError, MalformedMessageError, ProviderError, reasonOf } from '../../errors.ts'
import { concat, utf8 } from '../../noise/bytes.ts'
import { checkKeyEncoding } from './key-encoding.ts'
import type { Verifier } from '../../crypto/parameters.ts'
import type { PeerId, PrivateKey, PublicKey } from '@libp2p/interface'

const STATIC_KEY_PREFIX = utf8('noise-libp2p-static-key:')

/** What `identity_sig` covers. Only the `identity` variant of the binding adds more. */
export function staticKeyClaim (staticKey: Uint8Array, ...more: Uint8Array[]): Uint8Array {
  return concat(STATIC_KEY_PREFIX, staticKey, ...more)
}

/** This node's libp2p key, and its signature on the Noise static key. */
export class LocalIdentity {
  readonly identityKey: Uint8Array
  readonly staticKey: Uint8Array
  readonly identitySig: Uint8Array
  readonly #privateKey: PrivateKey

  /** The signature covers nothing of a handshake, so it is made once. */
  static async create (privateKey: PrivateKey, staticKey: Uint8Array): Promise<LocalIdentity> {
    return new LocalIdentity(privateKey, staticKey, await sign(privateKey, staticKeyClaim(staticKey)))
  }

  private constructor (privateKey: PrivateKey, staticKey: Uint8Array, identitySig: Uint8Array) {
    this.identityKey = publicKeyToProtobuf(privateKey.publicKey)
    this.staticKey = staticKey
    this.identitySig = identitySig
    this.#privateKey = privateKey
  }

  async sign (message: Uint8Array): Promise<Uint8Array> {
    return sign(this.#privateKey, message)
  }
}

/** The identity that a peer claims. */
export class RemoteIdentity {
  readonly peerId: PeerId
  readonly #publicKey: PublicKey
  readonly #ed25519: Verifier

  constructor (identityKey: Uint8Array, ed25519: Verifier, expected?: PeerId) {
    try {
      checkKeyEncoding(identityKey)

      // An Ed25519 peer id contains the encoded key. If that matches, the expected id is reused and need not be derived.
      if (expected?.type === 'Ed25519' && equalBytes(expected.toMultihash().digest, identityKey)) {
        this.#publicKey = expected.publicKey
        this.peerId = expected
      } else {
        // A copy, so that the peer id doesn't keep the whole message alive.
        this.#publicKey = publicKeyFromProtobuf(new Uint8Array(identityKey))
        this.peerId = peerIdFromPublicKey(this.#publicKey)
      }
    } catch (cause) {
      throw new MalformedMessageError('the peer\'s identity key is not a valid Ed25519, secp256k1 or RSA key', { cause })
    }

    this.#ed25519 = ed25519
  }

  async verify (message: Uint8Array, signature: Uint8Array, what: string): Promise<void> {
    const valid = this.#publicKey.type === 'Ed25519'
      ? await this.#ed25519.verify(this.#publicKey.raw, message, signature)
      : await this.#verifyOtherType(message, signature)

    if (valid !== true) {
      throw new AuthenticationError(`the signature on the ${what} is not from ${this.peerId}, whom the peer claims to be`)
    }
  }

  async #verifyOtherType (message: Uint8Array, signature: Uint8Array): Promise<boolean> {
    try {
      return await this.#publicKey.verify(message, signature)
    } catch (cause) {
      if (globalThis.crypto?.subtle == null) {
        throw new ProviderError(`a ${this.#publicKey.type} identity needs crypto.subtle, which needs a secure context`, { cause })
      }

      // secp256k1 and RSA throw for a key or a signature that they can't parse.
      return false
    }
  }
}

async function sign (privateKey: PrivateKey, message: Uint8Array): Promise<Uint8Array> {
  try {
    return await privateKey.sign(message)
  } catch (cause) {
    throw new ProviderError(`this node's identity key failed to sign: ${reasonOf(cause)}`, { cause })
  }
}
