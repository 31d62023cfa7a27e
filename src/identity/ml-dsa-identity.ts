import { refuseIf } from '../errors.ts'
import { Prover } from './prover.ts'
import { parseSeed } from './secret.ts'
import type { MlDsaIdentityInit } from './secret.ts'
import type { MlDsaIdentity } from '../libp2p/options/identity-option.ts'

/**
 * The value of the `identity` option of `noiseHFS`. The node then proves an ML-DSA-65 key in
 * every post-quantum Noise handshake, and checks each proof that it gets.
 */
export function mlDsaIdentity (init?: MlDsaIdentityInit): MlDsaIdentity {
  const seed = parseSeed(init)

  return {
    algorithm: 'ML-DSA-65',
    attach (node, privateKey, { postQuantum, crypto }) {
      refuseIf(!postQuantum, 'an ML-DSA proof protects nothing in a classical handshake: give identity to noiseHFS(), not noise()')
      refuseIf(
        node.identity == null && node.policies.length > 0,
        'the policy has started without an identity, and so ignores its pins: make this encrypter when the node is created'
      )

      const prover = new Prover(privateKey, seed, crypto)

      node.identity ??= prover
      refuseIf(!prover.hasSameKeyAs(node.identity), 'peers pin one ML-DSA key for a node, so its encrypters must all have the same seed')
    }
  }
}
