import { nodeCipher, sodiumChaChaPoly } from './providers/native.ts'
import { importChaChaPoly } from './providers/noble-modules.ts'
import { nobleCipher } from './providers/noble.ts'
import { firstWorking, loadAmong } from './select.ts'
import { testCipher } from './self-tests.ts'
import type { CipherParameters } from './parameters.ts'
import type { ProviderOptions } from './select.ts'
import type { Cipher } from '../noise/primitives.ts'

export const CHACHA_POLY: CipherParameters = { name: 'ChaChaPoly', littleEndian: true }

// node:crypto has the fastest loop and the slowest set-up. It wins from these
// plaintext lengths on, as `npm run bench -- --all` measures.
const NODE_WINS_FROM: Record<string, number | undefined> = { 'sodium-native': 12_288, noble: 2048 }

const load = firstWorking(CHACHA_POLY.name, [
  ['sodium-native', () => sodiumChaChaPoly(CHACHA_POLY)],
  ['noble', async () => nobleCipher(CHACHA_POLY, await importChaChaPoly(), true)],
  ['node:crypto', () => nodeCipher(CHACHA_POLY, 'chacha20-poly1305')]
], testCipher('58a24673135977590b816c32a1168a1c'))

export async function loadChaChaPoly (options?: ProviderOptions): Promise<Cipher> {
  const small = await load(options)
  const limit = NODE_WINS_FROM[small.provider as string]
  const large = await loadAmong(load, ['node:crypto'], options)

  if (limit == null || large == null) {
    return small
  }

  return {
    name: small.name,
    provider: `${small.provider} + ${large.provider}`,
    encrypt: (key, nonce, ad, plaintext, out) => (plaintext.length < limit ? small : large).encrypt(key, nonce, ad, plaintext, out),
    decrypt: (key, nonce, ad, ciphertext) => (ciphertext.length - 16 < limit ? small : large).decrypt(key, nonce, ad, ciphertext)
  }
}
