import { generateKeyPair, generateKeyPairFromSeed } from '@libp2p/crypto/keys'
import { fingerprintOf, mlDsaIdentity } from '../../src/identity/index.ts'
import { say } from './command.ts'
import type { NoiseInit } from '../../src/index.ts'
import type { PrivateKey } from '@libp2p/interface'

export const IDENTITY_OPTIONS = {
  seed: { type: 'string' },
  proof: { type: 'boolean' }
} as const

/**
 * The Ed25519 key of `--seed` or a fresh one, and the hybrid's `identity` option if `--proof` asks for it
 */
export async function identityOf ({ seed, proof }: Record<string, unknown>): Promise<{ privateKey: PrivateKey, identity?: NoiseInit['identity'] }> {
  const privateKey = await (typeof seed === 'string' ? generateKeyPairFromSeed('Ed25519', Buffer.from(seed, 'hex')) : generateKeyPair('Ed25519'))

  if (proof !== true) {
    return { privateKey }
  }

  say('LOCAL_FINGERPRINT', await fingerprintOf(privateKey))

  return { privateKey, identity: mlDsaIdentity() }
}
