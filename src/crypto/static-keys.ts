import { bytesToHex, hexToBytes, randomBytes } from '@noble/hashes/utils.js'
import { InvalidConfigError, InvalidUsageError, providerError, reasonOf } from '../errors.ts'
import { describeBytes, isBytes } from '../noise/bytes.ts'
import { longKeyName } from '../noise/kem-names.ts'
import { checkSuite } from '../noise/suite.ts'
import type { KeyPair } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

const FORMAT = 'noise-static-key'
const VERSION = 1

export const MAX_FILE_LENGTH = 1_000_000

// Kept beside the handles, so that nothing but `exportStaticKey` can reach them.
const exportable = new WeakMap<KeyPair, { algorithm: string, secretKey: Uint8Array, publicKey: Uint8Array }>()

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
    publicKey: bytesToHex(entry.publicKey)
  }, null, 2) + '\n'
}

/**
 * Reads what `exportStaticKey` wrote, as text or as a file's bytes. A damaged key, or one of another algorithm, is refused.
 * Damage to the second half of an ML-KEM seed (`z`) goes unnoticed, since the public key doesn't depend on it.
 */
export async function importStaticKey (suite: Suite, text: string | Uint8Array): Promise<KeyPair> {
  const length = secretKeyLengthOf(suite)
  const { version, algorithm, secretKey, publicKey } = parse(text)
  const wanted = longKeyName(suite.keyAlgorithm.name)

  if (version !== VERSION) {
    throw new InvalidConfigError(`the key's format version is not the number ${VERSION}, the only one that this release reads`)
  }

  if (algorithm !== wanted) {
    throw new InvalidConfigError(`${suite.name} needs a ${wanted} key, and this one is for ${quotable(algorithm)}`)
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

/** The algorithm that an exported key says that it is for. */
export function algorithmOfStaticKey (text: string | Uint8Array): string {
  return quotable(parse(text).algorithm)
}

function quotable (algorithm: unknown): string {
  return typeof algorithm === 'string' && /^[\w/+]{1,24}$/.test(algorithm) ? algorithm : 'something else'
}

function parse (file: string | Uint8Array): Record<string, unknown> {
  if (typeof file !== 'string' && !isBytes(file)) {
    throw new InvalidConfigError(`an exported key is given as its text or its bytes, and this is ${describeBytes(file)}`)
  }

  if (file.length > MAX_FILE_LENGTH) {
    throw new InvalidConfigError(`an exported key has at most ${MAX_FILE_LENGTH} bytes, and this has ${file.length}`)
  }

  // `trim` also drops a byte-order mark.
  const text = (typeof file === 'string' ? file : new TextDecoder().decode(file)).trim()
  let parsed

  try {
    parsed = JSON.parse(text)
  } catch (err) {
    throw new InvalidConfigError(`the exported key ${whyNotJson(text, err)}`)
  }

  if (parsed?.format !== FORMAT) {
    throw new InvalidConfigError(`an exported key is JSON with "format": "${FORMAT}", and this is not one`)
  }

  return parsed
}

/** The parser's own message may quote the text, which holds a secret, so only a position is taken from it. */
function whyNotJson (text: string, err: unknown): string {
  const position = /line \d+ column \d+(?=\)$| of the JSON data$)/.exec(reasonOf(err))?.[0]

  if (text === '') {
    return 'is empty'
  }

  if (text.includes('\0')) {
    return 'is not UTF-8 text: it may be a raw key, or have been saved as UTF-16'
  }

  if (!text.startsWith('{')) {
    return 'is not valid JSON: it must be the whole text from exportStaticKey, which starts with "{"'
  }

  return `is not valid JSON${position == null ? '' : ` at ${position}`}: look for a missing end, a stray comma or a changed quote`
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
async function fromSecretKey (suite: Suite, secretKey: Uint8Array): Promise<KeyPair> {
  const { keyAlgorithm } = suite
  let inner: KeyPair

  try {
    inner = await keyAlgorithm.importKeyPair?.(secretKey) as KeyPair
  } catch (err) {
    secretKey.fill(0)
    throw providerError(keyAlgorithm.name, err)
  }

  const keyPair = {
    publicKey: new Uint8Array(inner.publicKey),
    ...('dh' in inner && { dh: inner.dh.bind(inner) }),
    ...('decapsulate' in inner && { decapsulate: inner.decapsulate.bind(inner) }),
    destroy () {
      exportable.delete(keyPair)
      secretKey.fill(0)
      inner.destroy()
    }
  } as KeyPair

  exportable.set(keyPair, { algorithm: longKeyName(keyAlgorithm.name), secretKey, publicKey: new Uint8Array(inner.publicKey) })

  return keyPair
}
