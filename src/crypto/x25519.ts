import { x25519 } from '@noble/curves/ed25519.js'
import { P, compare255, encode } from './curve-encoding.ts'
import { firstWorking } from './select.ts'
import { testDh } from './self-tests.ts'
import type { DhParameters } from './parameters.ts'

// The u-coordinates of order 1, 2, 4 and 8, on the curve and its twist. RFC 7748
// reduces values past the prime, so two of them have a second encoding.
const LOW_ORDER = [
  0n,
  1n,
  P - 1n,
  P,
  P + 1n,
  325606250916557431795983626356110631294008115727848805560023387167927233504n,
  39382357235489614581723060781553021112529911719440698176882885853963445705823n
].map(encode)

export const X25519: DhParameters = {
  name: '25519',
  standardName: 'X25519',
  publicKeyLength: 32,
  secretKeyLength: 32,
  basePoint: 9,
  pkcs8Prefix: '302e020100300506032b656e04220420',
  isValidPublicKey: publicKey => LOW_ORDER.every(u => compare255(publicKey, u) !== 0),
  noble: x25519
}

export const loadX25519 = firstWorking(X25519.name, provider => provider.dh?.(X25519), testDh('07a37cbc142093c8b755dc1b10e86cb4'))
