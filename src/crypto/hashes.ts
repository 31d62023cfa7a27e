// Apart from SHA-256, to keep them out of the encrypter's bundle.
import { blake2b, blake2s } from '@noble/hashes/blake2.js'
import { sha512 } from '@noble/hashes/sha2.js'
import { nodeHash } from './providers/native.ts'
import { nobleHash } from './providers/noble.ts'
import { firstWorking } from './select.ts'
import { testHash } from './self-tests.ts'
import type { Loader } from './select.ts'
import type { Hash } from '../noise/primitives.ts'
import type { CHash } from '@noble/hashes/utils.js'

export const loadSha512 = hashLoader('SHA512', 'sha512', sha512, '5b915a2305d6e9f56d4f4b670d3c174b')
export const loadBlake2s = hashLoader('BLAKE2s', 'blake2s256', blake2s, '72366fc0c4edcc88fe2564b806de99f5')
export const loadBlake2b = hashLoader('BLAKE2b', 'blake2b512', blake2b, '2f80fe7eadd3cffeb6495553d2a912d1')

function hashLoader (name: string, nodeName: string, noble: CHash, answer: string): Loader<Hash> {
  return firstWorking(name, [
    ['node:crypto', () => nodeHash(name, nodeName, noble.outputLen)],
    ['noble', () => nobleHash(name, noble)]
  ], testHash(answer))
}
