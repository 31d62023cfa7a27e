import { publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { peerIdFromPublicKey } from '@libp2p/peer-id'
import { equalBytes } from '@noble/curves/utils.js'
import { mlDsaFor } from '../crypto/ml-dsa/load.ts'
import { deriveKeyPair, fingerprintOfKey } from './key.ts'
import { checkProof, writeProof } from './proof.ts'
import { checkIsNotStaticKey, checkIsSeedOf, chooseSecret } from './secret.ts'
import type { MlDsa, MlDsaKeyPair } from '../crypto/ml-dsa/interface.ts'
import type { CryptoInit } from '../crypto/standard-suite.ts'
import type { PayloadContext } from '../libp2p/handshake/extension.ts'
import type { LocalIdentity, RemoteIdentity } from '../libp2p/handshake/identity.ts'
import type { Field } from '../libp2p/handshake/payload.ts'
import type { NodeIdentity } from '../libp2p/options/identity-option.ts'
import type { PeerId, PrivateKey } from '@libp2p/interface'

interface Loaded {
  mlDsa: MlDsa
  keyPair: MlDsaKeyPair
}

/** Holds one node's ML-DSA key, makes its proofs, and checks those of its peers. */
export class Prover implements NodeIdentity {
  readonly #privateKey: PrivateKey
  readonly #identityKey: Uint8Array
  readonly #peerId: PeerId
  readonly #secret: Uint8Array
  readonly #hasOwnSeed: boolean
  readonly #crypto: CryptoInit
  #loading: Promise<Loaded> | undefined

  constructor (privateKey: PrivateKey, seed: Uint8Array | undefined, crypto: CryptoInit) {
    this.#secret = chooseSecret(privateKey, seed)
    this.#hasOwnSeed = seed != null
    this.#privateKey = privateKey
    this.#identityKey = publicKeyToProtobuf(privateKey.publicKey)
    this.#peerId = peerIdFromPublicKey(privateKey.publicKey)
    this.#crypto = crypto
  }

  hasSameKeyAs (other: NodeIdentity): boolean {
    return other instanceof Prover && equalBytes(this.#secret, other.#secret)
  }

  async start (staticNoiseKey: Uint8Array | undefined): Promise<void> {
    checkIsNotStaticKey(this.#secret, staticNoiseKey)
    await this.#load()
  }

  async fingerprint (): Promise<string> {
    const { keyPair } = await this.#load()

    return fingerprintOfKey(keyPair.publicKey)
  }

  async write (context: PayloadContext, local: LocalIdentity): Promise<Field[]> {
    // A service may run an encrypter under another libp2p key. A proof would link that key to this node, so none is sent.
    if (!equalBytes(local.identityKey, this.#identityKey)) {
      return []
    }

    const { keyPair } = await this.#load()

    return [await writeProof(keyPair, context, this.#peerId)]
  }

  async check (fields: Field[], context: PayloadContext, remote: RemoteIdentity): Promise<void> {
    const { mlDsa } = await this.#load()

    await checkProof(mlDsa, fields, context, remote.peerId)
  }

  async #load (): Promise<Loaded> {
    this.#loading ??= this.#derive().catch(err => {
      this.#loading = undefined
      throw err
    })

    return this.#loading
  }

  async #derive (): Promise<Loaded> {
    if (!this.#hasOwnSeed) {
      await checkIsSeedOf(this.#privateKey, this.#secret)
    }

    const mlDsa = await mlDsaFor(this.#crypto)

    return { mlDsa, keyPair: await deriveKeyPair(mlDsa, this.#secret) }
  }
}
