import { importChaChaPoly } from './noble-modules.ts'
import { node } from './providers/node.ts'
import { firstWorking } from './select.ts'
import { testCipher } from './self-tests.ts'
import type { CipherParameters } from './parameters.ts'

export const CHACHA_POLY: CipherParameters = {
  name: 'ChaChaPoly',
  standardName: 'chacha20-poly1305',
  littleEndian: true,
  noble: importChaChaPoly
}

export const loadChaChaPoly = firstWorking(
  CHACHA_POLY.name,
  provider => provider.cipher?.(CHACHA_POLY),
  testCipher('58a24673135977590b816c32a1168a1c'),
  node.shareChaChaPoly
)
