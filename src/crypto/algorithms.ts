import { InvalidConfigError } from '../errors.ts'
import { longKemName } from '../noise/kem-names.ts'
import { checkOptions } from '../noise/known-options.ts'
import { loadAesGcm } from './aes-gcm.ts'
import { loadChaChaPoly } from './chacha-poly.ts'
import { loadBlake2b, loadBlake2s, loadSha512 } from './hashes.ts'
import { loadMlKem1024, loadMlKem512 } from './ml-kem-sizes.ts'
import { loadMlKem768 } from './ml-kem.ts'
import { loadSha256 } from './sha256.ts'
import { loadX25519 } from './x25519.ts'
import { loadX448 } from './x448.ts'
import type { Loader, ProviderOptions } from './select.ts'
import type { Cipher, Dh, Hash, Kem } from '../noise/primitives.ts'

/** The names of the built-in algorithms, by kind. */
export interface AlgorithmNames {
  /** Diffie-Hellman functions. */
  dh: string[]

  /** KEMs. `MLKEM768` may also be spelled `M768`, and so may the other sizes. */
  kem: string[]

  /** Ciphers. */
  cipher: string[]

  /** Hashes. */
  hash: string[]
}

const DH = new Map([['25519', loadX25519], ['448', loadX448]])
const KEM = new Map([['MLKEM512', loadMlKem512], ['MLKEM768', loadMlKem768], ['MLKEM1024', loadMlKem1024]])
const CIPHER = new Map([['ChaChaPoly', loadChaChaPoly], ['AESGCM', loadAesGcm]])
const HASH = new Map([['SHA256', loadSha256], ['SHA512', loadSha512], ['BLAKE2s', loadBlake2s], ['BLAKE2b', loadBlake2b]])

/** Lists the built-in algorithms. */
export function listAlgorithms (): AlgorithmNames {
  return { dh: [...DH.keys()], kem: [...KEM.keys()], cipher: [...CIPHER.keys()], hash: [...HASH.keys()] }
}

/** `25519` or `448`, from the fastest provider that works. */
export async function loadDh (name: string, options?: ProviderOptions): Promise<Dh> {
  return load('DH function', DH, name, options)
}

/** `MLKEM512`, `MLKEM768` or `MLKEM1024`, or `M768` and so on, from the fastest provider that works. */
export async function loadKem (name: string, options?: ProviderOptions): Promise<Kem> {
  const kem = await load('KEM', KEM, longKemName(name), options)

  // The handshake hashes the name as it was written.
  return kem.name === name ? kem : { ...kem, name }
}

/** `ChaChaPoly` or `AESGCM`, from the fastest provider that works. */
export async function loadCipher (name: string, options?: ProviderOptions): Promise<Cipher> {
  return load('cipher', CIPHER, name, options)
}

/** `SHA256`, `SHA512`, `BLAKE2s` or `BLAKE2b`, from the fastest provider that works. */
export async function loadHash (name: string, options?: ProviderOptions): Promise<Hash> {
  return load('hash', HASH, name, options)
}

/** Whether the name is, or is a misspelling of, a built-in algorithm of that kind. */
export function resembles (kind: 'dh' | 'kem', name: string): boolean {
  return rightSpelling(kind === 'dh' ? DH : KEM, name) != null
}

async function load <T> (kind: string, table: Map<string, Loader<T>>, name: string, options: ProviderOptions | undefined): Promise<T> {
  const loader = table.get(name)

  if (loader != null) {
    checkOptions('providers', options)

    return loader(options)
  }

  const right = rightSpelling(table, String(name))
  const kyber = /^kyber/i.test(name) ? 'Kyber is the draft that became ML-KEM, and they don\'t interoperate. For ML-KEM, ' : ''
  const advice = right == null ? `use one of ${[...table.keys()].join(', ')}` : `write ${right}`

  throw new InvalidConfigError(`"${name}" is not a known ${kind}: ${kyber}${advice}`)
}

function rightSpelling (table: Map<string, unknown>, name: string): string | undefined {
  const plain = name.toLowerCase().replace(/[^a-z0-9]/g, '')
    .replace(/^(x|curve)(?=\d)/, '')
    .replace(/^(kyber|m)(?=\d)/, 'mlkem')
    .replace(/^chacha20poly1305$/, 'chachapoly')
    .replace(/^aes256gcm$/, 'aesgcm')

  return [...table.keys()].find(known => known.toLowerCase() === plain)
}
