import { describeBytes, isBytes } from './bytes.ts'
import { InvalidConfigError } from './errors.ts'
import { isValidKey } from './handshake-keys.ts'
import { requiredKeys } from './pattern.ts'
import type { HandshakeKeysInit } from './handshake-keys.ts'
import type { Role } from './pattern.ts'
import type { KeyPair } from './primitives.ts'
import type { Suite } from './suite.ts'

const PSK_LENGTH = 32

/** Refuses a key that is missing, surplus or of the wrong kind or size. */
export function checkKeys (suite: Suite, role: Role, init: HandshakeKeysInit): void {
  const required = requiredKeys(suite.pattern, role)

  checkStaticKeyPair(suite, required.staticKeyPair, init.staticKeyPair)
  checkRemoteStaticKey(suite, required.remoteStaticKey, init.remoteStaticKey)
  checkPsks(required.psks, init.psks ?? [])
}

function checkStaticKeyPair ({ keyAlgorithm, dh }: Suite, required: boolean, pair: KeyPair | undefined): void {
  if (required !== (pair != null)) {
    throw new InvalidConfigError(pair == null ? 'staticKeyPair is missing' : 'staticKeyPair is surplus: this side has no static key in this pattern')
  }

  if (pair != null && !(isBytes(pair.publicKey, keyAlgorithm.publicKeyLength) && (dh == null ? 'decapsulate' : 'dh') in pair)) {
    throw new InvalidConfigError(`staticKeyPair is not a ${keyAlgorithm.name} key pair`)
  }
}

function checkRemoteStaticKey ({ keyAlgorithm }: Suite, required: boolean, key: Uint8Array | undefined): void {
  // A surplus key would look pinned and never be compared.
  if (required !== (key != null)) {
    throw new InvalidConfigError(key == null ? 'remoteStaticKey is missing' : 'remoteStaticKey is surplus: this pattern takes none in advance, so check the key that the peer sends')
  }

  if (key != null && !isBytes(key, keyAlgorithm.publicKeyLength)) {
    throw new InvalidConfigError(`remoteStaticKey must be ${keyAlgorithm.publicKeyLength} bytes, and is ${describeBytes(key)}`)
  }

  if (key != null && !isValidKey(keyAlgorithm, key)) {
    throw new InvalidConfigError(`remoteStaticKey is not a valid ${keyAlgorithm.name} public key`)
  }
}

function checkPsks (count: number, psks: readonly Uint8Array[]): void {
  if (!Array.isArray(psks) || psks.length !== count) {
    throw new InvalidConfigError(`psks must be an array of ${count} for this pattern${Array.isArray(psks) ? `, and has ${psks.length}` : ''}`)
  }

  for (const psk of psks) {
    if (!isBytes(psk, PSK_LENGTH)) {
      throw new InvalidConfigError(`a psk must be ${PSK_LENGTH} bytes, and one is ${describeBytes(psk)}`)
    }
  }
}
