import { gcm } from '@noble/ciphers/aes.js'
import { nodeCipher } from './providers/native.ts'
import { nobleCipher } from './providers/noble.ts'
import { firstWorking } from './select.ts'
import { testCipher } from './self-tests.ts'
import type { CipherParameters } from './parameters.ts'

const AES_GCM: CipherParameters = { name: 'AESGCM', littleEndian: false }

export const loadAesGcm = firstWorking(AES_GCM.name, [
  ['node:crypto', () => nodeCipher(AES_GCM, 'aes-256-gcm')],
  ['noble', () => nobleCipher(AES_GCM, gcm, false)]
], testCipher('f2f3b1ebee2a2380e4c5be4ab80fba72'))
