// All that the encrypter knows of the ML-DSA proof. Its code is in src/identity, which only those who use it bundle.
import type { CryptoInit } from '../../crypto/standard-suite.ts'
import type { PayloadExtension } from '../handshake/extension.ts'
import type { PrivateKey } from '@libp2p/interface'

/** What `mlDsaIdentity()` gives, for the `identity` option. */
export interface MlDsaIdentity {
  /** The signature scheme of its proofs. */
  readonly algorithm: 'ML-DSA-65'

  /**
   * Gives the node its identity, or throws if it can't have this one.
   *
   * @internal
   */
  attach(node: { identity: NodeIdentity | undefined }, privateKey: PrivateKey, config: { postQuantum: boolean, crypto: CryptoInit }): void
}

/** A node's ML-DSA key. It is an extension of every post-quantum handshake of that node. */
export interface NodeIdentity extends PayloadExtension {
  /** Rejects if the node can't make proofs, or if one of its encrypters would give the key away. */
  start(encrypters: Array<{ own?: { config: { staticNoiseKey?: Uint8Array } } }>): Promise<void>
  fingerprint(): Promise<string>
}
