import { bytesToHex, hexToBytes, randomBytes } from '@noble/hashes/utils.js'
import { InvalidConfigError, InvalidUsageError, providerError } from '../noise/errors.ts'
import { checkSuite } from '../noise/suite.ts'
import { longKemName } from './algorithms.ts'
import type { KeyPair } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

const FORMAT = 'noise-static-key'
const VERSION = 1

// Kept beside the handles, so that nothing but `exportStaticKey` can reach them.
const exportable = new WeakMap<KeyPair, { algorithm: string, secretKey: Uint8Array }>()

/**
 * Makes a static key pair for `suite` that can be exported. For one whose secret
 * never leaves its provider, call `suite.keyAlgorithm.generateKeyPair()`.
 */
export async function generateStaticKey (suite: Suite): Promise<KeyPair> {
  return fromSecretKey(suite, randomBytes(secretKeyLengthOf(suite)))
}

/** Writes a key pair from `generateStaticKey` or `importStaticKey` as JSON. The text holds the secret in clear. */
export function exportStaticKey (keyPair: KeyPair): string {
  const entry = exportable.get(keyPair)

  if (entry == null) {
    throw new InvalidUsageError('only a key pair from generateStaticKey or importStaticKey can be exported, and not after destroy()')
  }

  return JSON.stringify({
    format: FORMAT,
    version: VERSION,
    algorithm: entry.algorithm,
    secretKey: bytesToHex(entry.secretKey),
    publicKey: bytesToHex(keyPair.publicKey)
  }, null, 2) + '\n'
}

/** Reads what `exportStaticKey` wrote. A damaged key, or one of another algorithm, is refused. */
export async function importStaticKey (suite: Suite, text: string): Promise<KeyPair> {
  const length = secretKeyLengthOf(suite)
  const { version, algorithm, secretKey, publicKey } = parse(text)
  const wanted = longKemName(suite.keyAlgorithm.name)

  if (version !== VERSION) {
    throw new InvalidConfigError(`the key's format version is not ${VERSION}, the only one that this release reads`)
  }

  if (algorithm !== wanted) {
    throw new InvalidConfigError(`${suite.name} needs a ${wanted} key, and this one is for ${typeof algorithm === 'string' && /^[\w/]{1,24}$/.test(algorithm) ? algorithm : 'something else'}`)
  }

  if (typeof secretKey !== 'string' || secretKey.length !== 2 * length || /[^0-9a-f]/i.test(secretKey)) {
    throw new InvalidConfigError(`the key is damaged: secretKey must be ${2 * length} hex digits`)
  }

  const keyPair = await fromSecretKey(suite, hexToBytes(secretKey))

  if (typeof publicKey !== 'string' || publicKey.toLowerCase() !== bytesToHex(keyPair.publicKey)) {
    keyPair.destroy()
    throw new InvalidConfigError('the key is damaged: publicKey does not belong to secretKey')
  }

  return keyPair
}

function parse (text: string): Record<string, unknown> {
  let parsed

  try {
    // `trim` also drops a byte-order mark.
    parsed = JSON.parse(text.trim())
  } catch {
    // The parser's own message quotes the text, which holds a secret.
  }

  if (parsed?.format !== FORMAT) {
    throw new InvalidConfigError(`an exported key is a string of JSON with "format": "${FORMAT}", and this is not one`)
  }

  return parsed
}

function secretKeyLengthOf (suite: Suite): number {
  checkSuite(suite)

  const { name, secretKeyLength, importKeyPair } = suite.keyAlgorithm

  if (secretKeyLength == null || importKeyPair == null) {
    throw new InvalidConfigError(`${name} has no importKeyPair and secretKeyLength, so its keys can't be stored`)
  }

  return secretKeyLength
}

/** Takes over `secretKey`. */
async function fromSecretKey ({ keyAlgorithm, dh }: Suite, secretKey: Uint8Array): Promise<KeyPair> {
  let inner: KeyPair

  try {
    inner = await keyAlgorithm.importKeyPair?.(secretKey) as KeyPair
  } catch (err) {
    secretKey.fill(0)
    throw providerError(keyAlgorithm.name, err)
  }

  const operation = dh == null ? 'decapsulate' : 'dh'
  const keyPair = {
    publicKey: inner.publicKey,
    [operation]: (input: Uint8Array) => 'dh' in inner ? inner.dh(input) : inner.decapsulate(input),
    destroy () {
      exportable.delete(keyPair)
      secretKey.fill(0)
      inner.destroy()
    }
  } as unknown as KeyPair

  exportable.set(keyPair, { algorithm: longKemName(keyAlgorithm.name), secretKey })

  return keyPair
}
