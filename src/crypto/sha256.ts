import { sha256 } from '@noble/hashes/sha2.js'
import { node } from './providers/node.ts'
import { firstWorking } from './select.ts'
import { testHash } from './self-tests.ts'
import type { HashParameters } from './parameters.ts'

const SHA_256: HashParameters = { name: 'SHA256', standardName: 'sha256', noble: sha256 }

export const loadSha256 = firstWorking(
  SHA_256.name,
  provider => provider.hash?.(SHA_256),
  testHash('2c6db5976a15977af3f05967e360c4d7'),
  node.shareSha256
)
