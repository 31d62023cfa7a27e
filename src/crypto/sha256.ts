import { sha256 } from '@noble/hashes/sha2.js'
import { nodeHash } from './providers/native.ts'
import { nobleHash } from './providers/noble.ts'
import { firstWorking } from './select.ts'
import { testHash } from './self-tests.ts'
import type { Loader } from './select.ts'
import type { Hash } from '../noise/primitives.ts'
import type { CHash } from '@noble/hashes/utils.js'

export const loadSha256 = hashLoader('SHA256', 'sha256', sha256, '2c6db5976a15977af3f05967e360c4d7')

export function hashLoader (name: string, nodeName: string, noble: CHash, answer: string): Loader<Hash> {
  return firstWorking(name, [
    ['node:crypto', () => nodeHash(name, nodeName, noble.outputLen)],
    ['noble', () => nobleHash(name, noble)]
  ], testHash(answer))
}
