import { x25519 } from '@noble/curves/ed25519.js'
import { bytesToNumberLE } from '@noble/curves/utils.js'
import { nodeDh, sodiumX25519 } from './providers/native.ts'
import { nobleDh } from './providers/noble.ts'
import { webDh } from './providers/webcrypto.ts'
import { firstWorking } from './select.ts'
import { testDh } from './self-tests.ts'
import type { DhParameters } from './parameters.ts'

const P = 2n ** 255n - 19n
const TOP_BIT = 2n ** 255n

// The u-coordinates of order 1, 2, 4 and 8, on the curve and its twist.
const LOW_ORDER = [
  0n,
  1n,
  P - 1n,
  325606250916557431795983626356110631294008115727848805560023387167927233504n,
  39382357235489614581723060781553021112529911719440698176882885853963445705823n
]

export const X25519: DhParameters = {
  name: '25519',
  standardName: 'X25519',
  publicKeyLength: 32,
  secretKeyLength: 32,
  basePoint: 9,
  pkcs8Prefix: '302e020100300506032b656e04220420',

  // RFC 7748, 5: the top bit is ignored, and values past the prime are reduced.
  isValidPublicKey: publicKey => !LOW_ORDER.includes(bytesToNumberLE(publicKey) % TOP_BIT % P)
}

export const loadX25519 = firstWorking(X25519.name, [
  ['sodium-native', () => sodiumX25519(X25519)],
  ['node:crypto', () => nodeDh(X25519)],
  ['webcrypto', () => webDh(X25519)],
  ['noble', () => nobleDh(X25519, x25519)]
], testDh('07a37cbc142093c8b755dc1b10e86cb4'))
