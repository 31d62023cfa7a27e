import { sha256 } from '@noble/hashes/sha2.js'
import { nodeHash, sodiumSha256 } from './providers/native.ts'
import { nobleHash } from './providers/noble.ts'
import { firstWorking, loadAmong } from './select.ts'
import { testHash } from './self-tests.ts'
import type { ProviderOptions } from './select.ts'
import type { Hash } from '../noise/primitives.ts'

const NAME = 'SHA256'

const load = firstWorking(NAME, [
  ['node:crypto', () => nodeHash(NAME, 'sha256', sha256.outputLen)],
  ['sodium-native', () => sodiumSha256(NAME)],
  ['noble', () => nobleHash(NAME, sha256)]
], testHash('2c6db5976a15977af3f05967e360c4d7'))

/** node:crypto has the fastest digest and the slowest HKDF. */
export async function loadSha256 (options?: ProviderOptions): Promise<Hash> {
  const hash = await load(options)
  const other = hash.provider === 'node:crypto' ? await loadAmong(load, ['sodium-native', 'noble'], options) : undefined

  return other == null ? hash : Object.freeze({ ...hash, provider: `${hash.provider} + ${other.provider}`, hkdf: other.hkdf })
}
