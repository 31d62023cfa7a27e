import { gcm } from '@noble/ciphers/aes.js'
import { abytes } from '@noble/ciphers/utils.js'
import { firstWorking } from './select.ts'
import { testCipher } from './self-tests.ts'
import type { CipherParameters } from './parameters.ts'

const AES_GCM: CipherParameters = {
  name: 'AESGCM',
  standardName: 'aes-256-gcm',
  littleEndian: false,

  // noble would take a shorter key for AES-128 or AES-192.
  noble: () => (key, nonce, ad) => gcm(abytes(key, 32), nonce, ad)
}

export const loadAesGcm = firstWorking(
  AES_GCM.name,
  provider => provider.cipher?.(AES_GCM),
  testCipher('f2f3b1ebee2a2380e4c5be4ab80fba72')
)
