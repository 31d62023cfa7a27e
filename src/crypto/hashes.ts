// These are apart from SHA-256, to keep them out of the encrypter's bundle.
import { blake2b, blake2s } from '@noble/hashes/blake2.js'
import { sha512 } from '@noble/hashes/sha2.js'
import { firstWorking } from './select.ts'
import { testHash } from './self-tests.ts'
import type { HashParameters } from './parameters.ts'
import type { Loader } from './select.ts'
import type { Hash } from '../noise/primitives.ts'

export const loadSha512 = hashLoader({ name: 'SHA512', standardName: 'sha512', noble: sha512 }, '5b915a2305d6e9f56d4f4b670d3c174b')
export const loadBlake2s = hashLoader({ name: 'BLAKE2s', standardName: 'blake2s256', noble: blake2s }, '72366fc0c4edcc88fe2564b806de99f5')
export const loadBlake2b = hashLoader({ name: 'BLAKE2b', standardName: 'blake2b512', noble: blake2b }, '2f80fe7eadd3cffeb6495553d2a912d1')

function hashLoader (algorithm: HashParameters, answer: string): Loader<Hash> {
  return firstWorking(algorithm.name, provider => provider.hash?.(algorithm), testHash(answer))
}
