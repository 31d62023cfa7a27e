import { isPrivateKey } from '@libp2p/interface'
import { InvalidUsageError } from '../errors.ts'
import { NodeSecurity } from '../libp2p/node-security.ts'
import { Prover } from './prover.ts'
import { parseSeed } from './secret.ts'
import type { MlDsaIdentityInit } from './secret.ts'
import type { NoiseComponents } from '../libp2p/encrypter.ts'
import type { Libp2p, PrivateKey } from '@libp2p/interface'

/** The fingerprint of the ML-DSA key that `node` proves, which is what its peers put in `pins`. */
export function fingerprintOf (node: Libp2p): Promise<string>

/** The fingerprint that a node would have with this libp2p key and `mlDsaIdentity(init)`. */
export function fingerprintOf (privateKey: PrivateKey, init?: MlDsaIdentityInit): Promise<string>
export async function fingerprintOf (owner: Libp2p | PrivateKey, init?: MlDsaIdentityInit): Promise<string> {
  if (isPrivateKey(owner)) {
    return new Prover(owner, parseSeed(init), {}).fingerprint()
  }

  const { components } = Object(owner) as { components?: NoiseComponents }

  if (components == null || init != null) {
    throw new InvalidUsageError('fingerprintOf takes a libp2p node, or a private key and the options of mlDsaIdentity. A peer\'s fingerprint is in securityOf(connection)')
  }

  const { identity } = NodeSecurity.of(components)

  if (identity == null) {
    throw new InvalidUsageError('this node has no ML-DSA key: give it noiseHFS({ identity: mlDsaIdentity() })')
  }

  return identity.fingerprint()
}
