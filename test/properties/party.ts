import { HandshakeState, requiredKeys } from '../../src/noise.ts'
import type { HandshakeInit, KeyPair, Role, Suite } from '../../src/noise.ts'

export type StaticKeys = Record<Role, KeyPair>

export async function staticKeysFor ({ keyAlgorithm }: Suite): Promise<StaticKeys> {
  return { initiator: await keyAlgorithm.generateKeyPair(), responder: await keyAlgorithm.generateKeyPair() }
}

/** One side of any pattern, given just the keys that the pattern asks of it. */
export function party (suite: Suite, role: Role, keys: StaticKeys, init: Partial<HandshakeInit> = {}): HandshakeState {
  const required = requiredKeys(suite.pattern, role)

  return new HandshakeState(suite, {
    role,
    staticKeyPair: required.staticKeyPair ? keys[role] : undefined,
    remoteStaticKey: required.remoteStaticKey ? keys[role === 'initiator' ? 'responder' : 'initiator'].publicKey : undefined,
    psks: Array.from({ length: required.psks }, (_, i) => new Uint8Array(32).fill(i + 1)),
    ...init
  })
}
