import { readFile, stat } from 'node:fs/promises'
import { listAlgorithms } from '../crypto/algorithms.ts'
import { MAX_FILE_LENGTH, algorithmOfStaticKey, importStaticKey } from '../crypto/static-keys.ts'
import { suiteFromName } from '../crypto/suite-from-name.ts'
import { systemReason } from './terminal.ts'
import type { Suite } from '../noise/suite.ts'

export interface PublicKey {
  algorithm: string
  publicKey: Uint8Array
}

/** The public key of a file that `keygen` wrote. */
export async function readKeyFile (path: string): Promise<PublicKey> {
  return read(path, fromExportedKey)
}

/** The same, or the key in a file with the hex that `keygen` printed. */
export async function readKeyOrHexFile (path: string): Promise<PublicKey> {
  return read(path, async file => {
    // `>` in Windows PowerShell writes UTF-16.
    const text = file.toString(file[0] === 0xff ? 'utf16le' : 'utf8').trim()

    return text.length % 2 === 0 && /^[0-9a-f]+$/i.test(text) ? fromHex(text) : fromExportedKey(file)
  })
}

async function read (path: string, decode: (file: Buffer) => Promise<PublicKey>): Promise<PublicKey> {
  try {
    return await decode(await readSmallFile(path))
  } catch (cause) {
    throw new Error(`${path}: ${systemReason(cause as Error)}`, { cause })
  }
}

/** A pipe or a device might never end. */
async function readSmallFile (path: string): Promise<Buffer> {
  const stats = await stat(path)

  if (!stats.isFile() || stats.size > MAX_FILE_LENGTH) {
    throw new Error(`a key is a regular file of at most ${MAX_FILE_LENGTH} bytes, and this is not one`)
  }

  return readFile(path)
}

/** The key is imported, so that a damaged one is refused. */
async function fromExportedKey (file: Uint8Array): Promise<PublicKey> {
  const algorithm = algorithmOfStaticKey(file)

  if (!keyAlgorithms().includes(algorithm)) {
    throw new Error(`the key is for ${algorithm}, which is not a built-in algorithm`)
  }

  const keyPair = await importStaticKey(await suiteFor(algorithm), file)
  const publicKey = new Uint8Array(keyPair.publicKey)

  keyPair.destroy()

  return { algorithm, publicKey }
}

/** No two built-in algorithms have keys of the same length. */
async function fromHex (hex: string): Promise<PublicKey> {
  const publicKey = Buffer.from(hex, 'hex')

  for (const algorithm of keyAlgorithms()) {
    if ((await suiteFor(algorithm)).keyAlgorithm.publicKeyLength === publicKey.length) {
      return { algorithm, publicKey }
    }
  }

  throw new Error(`no built-in algorithm has a public key of ${publicKey.length} bytes`)
}

function keyAlgorithms (): string[] {
  const { dh, kem } = listAlgorithms()

  return [...dh, ...kem, ...dh.flatMap(first => kem.map(second => `${first}+${second}`))]
}

async function suiteFor (algorithm: string): Promise<Suite> {
  const family = listAlgorithms().kem.includes(algorithm) ? 'pq' : ''

  return suiteFromName(`Noise_${algorithm.includes('+') ? 'hybrid' : family}XX_${algorithm}_ChaChaPoly_SHA256`)
}
