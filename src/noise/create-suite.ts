import { refuseIf } from '../errors.ts'
import { MAX_MESSAGE_LENGTH } from './cipher-state.ts'
import { hybridKeys } from './hybrid-keys.ts'
import { checkOptions } from './known-options.ts'
import { algorithmsOf } from './layout.ts'
import { hasDhKeys, usesKem } from './patterns/pattern.ts'
import { validatePattern } from './patterns/validate-pattern.ts'
import { joinNames, suiteOf } from './suite.ts'
import type { SuiteParts } from './layout.ts'
import type { Pattern } from './patterns/pattern.ts'
import type { Dh, Kem, Primitive } from './primitives.ts'
import type { Suite } from './suite.ts'

/** Makes a suite from parts, after checking the pattern and that the algorithms fit it. */
export function createSuite (parts: SuiteParts): Suite {
  checkOptions('suiteParts', parts)

  const pattern = validatePattern(parts?.pattern)
  const { dh, kem, cipher, hash } = parts
  const checked = { pattern, dh, kem, cipher, hash }

  checkFit(pattern, dh?.name, kem?.name)
  checkPrimitives(checked)

  const [first, second] = algorithmsOf(checked, 's')
  const suite = suiteOf(checked, second == null ? first : hybridKeys(first as Dh, second as Kem))
  const { name, messageLengths } = suite

  refuseIf(name.length > 255, `a protocol name has at most 255 bytes (8), and ${name} has ${name.length}`)
  refuseIf(
    messageLengths.some(length => length > MAX_MESSAGE_LENGTH),
    `the keys of ${name} don't fit in messages of ${MAX_MESSAGE_LENGTH} bytes`
  )

  return suite
}

/** Refuses a missing or surplus DH function or KEM. */
export function checkFit (pattern: Pattern, dh: string | undefined, kem: string | undefined): void {
  const needsDh = hasDhKeys(pattern)
  const needsKem = usesKem(pattern)
  const kinds = needsDh && needsKem ? 'a DH function and a KEM' : `a ${needsDh ? 'DH function' : 'KEM'} alone`
  const right = joinNames(needsDh && (dh ?? '25519'), needsKem && (kem ?? 'MLKEM768'))

  refuseIf(needsDh !== (dh != null) || needsKem !== (kem != null), `pattern ${pattern.name} takes ${kinds}, as in ${right}`)
}

function checkPrimitives ({ dh, kem, cipher, hash }: SuiteParts): void {
  if (dh != null) {
    checkPrimitive('dh', dh, ['publicKeyLength'], ['generateKeyPair'])
  }

  if (kem != null) {
    checkPrimitive('kem', kem, ['publicKeyLength', 'ciphertextLength'], ['generateKeyPair', 'encapsulate'])
  }

  checkPrimitive('cipher', cipher, [], ['encrypt', 'decrypt'])
  checkPrimitive('hash', hash, [], ['hash', 'hkdf'])
  refuseIf(hash.hashLength !== 32 && hash.hashLength !== 64, 'hash.hashLength must be 32 or 64 (4.3)')
}

function checkPrimitive <T extends Primitive> (kind: string, part: T, lengths: Array<keyof T>, methods: Array<keyof T>): void {
  refuseIf(typeof part?.name !== 'string' || !/^[A-Za-z0-9/]+$/.test(part.name), `${kind} needs a name of letters, digits and "/" (8.2)`)

  const missing = lengths.find(key => !Number.isInteger(part[key]) || Number(part[key]) < 1) ??
    methods.find(key => typeof part[key] !== 'function')

  refuseIf(missing != null, `${kind} ${part.name} has no valid ${String(missing)}`)
}
