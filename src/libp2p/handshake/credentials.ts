import { loadVerifier, standardSuite } from '../../crypto/standard-suite.ts'
import { InvalidConfigError, providerError } from '../../errors.ts'
import { checkStaticKeyPair } from '../../noise/handshake-init.ts'
import { keyExchangeOf } from '../key-exchange.ts'
import { LocalIdentity } from './identity.ts'
import type { Verifier } from '../../crypto/parameters.ts'
import type { KeyPair } from '../../noise/primitives.ts'
import type { Suite } from '../../noise/suite.ts'
import type { KeyExchange } from '../key-exchange.ts'
import type { Config } from '../options/config.ts'
import type { PrivateKey } from '@libp2p/interface'

/** What an encrypter sets up once, for all of its handshakes. */
export interface Credentials {
  suite: Suite
  keyExchange: KeyExchange
  verifier: Verifier
  staticKeyPair: KeyPair
  identity: LocalIdentity
  prologue: Uint8Array
}

export async function loadCredentials (config: Config, privateKey: PrivateKey): Promise<Credentials> {
  const suite = config.suite ?? await standardSuite(config.postQuantum, config.crypto)
  const verifier = await loadVerifier(config.crypto)
  const staticKeyPair = await makeStaticKey(suite, config.staticNoiseKey)

  // The pair may come from a program's own provider.
  checkStaticKeyPair(suite, staticKeyPair)

  const identity = await LocalIdentity.create(privateKey, staticKeyPair.publicKey)

  return { suite, keyExchange: keyExchangeOf(suite), verifier, staticKeyPair, identity, prologue: config.prologue }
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
