// The encrypter knows the ML-DSA proof only through these types. So src/identity is bundled only by programs that use it.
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
  attach(node: IdentityHolder, privateKey: PrivateKey, config: { postQuantum: boolean, crypto: CryptoInit }): void
}

/** A node's ML-DSA key. It is an extension of every post-quantum handshake of that node. */
export interface NodeIdentity extends PayloadExtension {
  /**
   * Each encrypter calls it before its first handshake. It rejects if the node can't make proofs, or if `staticNoiseKey` is the
   * ML-DSA secret.
   */
  start(staticNoiseKey: Uint8Array | undefined): Promise<void>
}

/** The part of a node that its identity needs. */
export interface IdentityHolder {
  identity: NodeIdentity | undefined

  /** The node's policies that have started. */
  policies: unknown[]
}
