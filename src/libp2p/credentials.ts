import { InvalidConfigError, providerError } from '../noise/errors.ts'
import { loadVerifier, standardSuite } from './crypto-option.ts'
import { LocalIdentity } from './identity.ts'
import type { Config } from './config.ts'
import type { Verifier } from '../crypto/parameters.ts'
import type { KeyPair } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'
import type { PrivateKey } from '@libp2p/interface'

/** What an encrypter sets up once, for all of its handshakes. */
export interface Credentials {
  suite: Suite
  verifier: Verifier
  staticKeyPair: KeyPair
  identity: LocalIdentity
  /** Payloads without a binding, which hold nothing of a handshake. They go by the muxer offered: one of ours, or none. */
  payloads: Map<string | undefined, Uint8Array>
}

export async function loadCredentials (config: Config, privateKey: PrivateKey): Promise<Credentials> {
  const suite = config.suite ?? await standardSuite(config.postQuantum, config.crypto)
  const verifier = await loadVerifier(config.crypto)
  const staticKeyPair = await makeStaticKey(suite, config.staticNoiseKey)

  return { suite, verifier, staticKeyPair, identity: await LocalIdentity.create(privateKey, staticKeyPair.publicKey), payloads: new Map() }
}

async function makeStaticKey ({ keyAlgorithm }: Suite, secretKey: Uint8Array | undefined): Promise<KeyPair> {
  try {
    if (secretKey == null) {
      return await keyAlgorithm.generateKeyPair()
    }

    if (keyAlgorithm.importKeyPair == null) {
      throw new InvalidConfigError(`staticNoiseKey needs a ${keyAlgorithm.name} provider that has importKeyPair`)
    }

    return await keyAlgorithm.importKeyPair(secretKey)
  } catch (err) {
    throw providerError(keyAlgorithm.name, err)
  }
}
