import { x448 } from '@noble/curves/ed448.js'
import { bytesToNumberLE } from '@noble/curves/utils.js'
import { inThisRealm } from '../noise/bytes.ts'
import { firstWorking } from './select.ts'
import { testDh } from './self-tests.ts'
import type { DhParameters } from './parameters.ts'

const P = 2n ** 448n - 2n ** 224n - 1n
const LOW_ORDER = [0n, 1n, P - 1n]

const X448: DhParameters = {
  name: '448',
  standardName: 'X448',
  publicKeyLength: 56,
  secretKeyLength: 56,
  basePoint: 5,
  pkcs8Prefix: '3046020100300506032b656f043a0438',
  isValidPublicKey: publicKey => !LOW_ORDER.includes(bytesToNumberLE(inThisRealm(publicKey)) % P),
  noble: x448
}

export const loadX448 = firstWorking(X448.name, provider => provider.dh?.(X448), testDh('bda7365ba1bd9a66f2ef38db6ec5ac5f'))
