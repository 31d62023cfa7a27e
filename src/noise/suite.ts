import { MAX_MESSAGE_LENGTH, TAG_LENGTH } from './cipher-state.ts'
import { InvalidConfigError } from './errors.ts'
import { hasKemKeys, hasToken } from './pattern.ts'
import { validatePattern } from './validate-pattern.ts'
import type { Pattern } from './pattern.ts'
import type { Cipher, Dh, Hash, Kem, KeyAlgorithm, Primitive } from './primitives.ts'

/** What a suite is made from. */
export interface SuiteParts {
  /** The handshake pattern. */
  readonly pattern: Pattern

  /** For classical and hfs patterns. */
  readonly dh?: Dh

  /** For PQNoise and hfs patterns. */
  readonly kem?: Kem

  /** The cipher. */
  readonly cipher: Cipher

  /** The hash. */
  readonly hash: Hash
}

/** A pattern and algorithms that fit it. It holds no secret, and serves any number of handshakes. */
export interface Suite extends SuiteParts {
  /** The protocol name, which the handshake hashes. */
  readonly name: string

  /** The algorithm of `e` and `s`: the KEM in PQNoise patterns, and otherwise the DH function. */
  readonly keyAlgorithm: KeyAlgorithm

  /** The length of each handshake message with an empty payload. */
  readonly messageLengths: readonly number[]
}

const checkedSuites = /* @__PURE__ */ new WeakSet<Suite>()

/** Makes a suite from parts, after checking the pattern and that the algorithms fit it. */
export function createSuite (parts: SuiteParts): Suite {
  const pattern = validatePattern(parts?.pattern)

  checkFit(pattern, parts.dh?.name, parts.kem?.name)
  checkPrimitives(parts)

  const suite = assembleSuite({ ...parts, pattern })

  if (suite.name.length > 255) {
    throw new InvalidConfigError(`a protocol name has at most 255 bytes (8), and ${suite.name} has ${suite.name.length}`)
  }

  if (suite.messageLengths.some(length => length > MAX_MESSAGE_LENGTH)) {
    throw new InvalidConfigError(`the keys of ${suite.name} don't fit in messages of ${MAX_MESSAGE_LENGTH} bytes`)
  }

  checkedSuites.add(suite)

  return suite
}

/** For parts that are known to fit. The encrypter's are, so its bundle does without the checks. */
export function assembleSuite ({ pattern, dh, kem, cipher, hash }: SuiteParts): Suite {
  const name = `Noise_${pattern.name}_${[dh?.name, kem?.name].filter(Boolean).join('+')}_${cipher.name}_${hash.name}`
  const keyAlgorithm = (dh ?? kem) as KeyAlgorithm

  return Object.freeze({ name, pattern, dh, kem, cipher, hash, keyAlgorithm, messageLengths: Object.freeze(measureMessages(pattern, keyAlgorithm, kem as Kem)) })
}

export function checkSuite (suite: Suite): void {
  if (!checkedSuites.has(suite)) {
    throw new InvalidConfigError('a suite must come from createSuite(parts) or from await suiteFromName(name)')
  }
}

/** Refuses a missing or surplus DH function or KEM. */
export function checkFit (pattern: Pattern, dh: string | undefined, kem: string | undefined): void {
  const needsDh = !hasKemKeys(pattern)
  const needsKem = !needsDh || hasToken(pattern, 'e1')

  if (needsDh !== (dh != null) || needsKem !== (kem != null)) {
    const kinds = [needsDh && 'a DH function', needsKem && 'a KEM'].filter(Boolean).join(' and ')
    const right = [needsDh && (dh ?? '25519'), needsKem && (kem ?? 'MLKEM768')].filter(Boolean).join('+')

    throw new InvalidConfigError(`pattern ${pattern.name} takes ${kinds}${needsDh && needsKem ? '' : ' alone'}, as in ${right}`)
  }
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

  if (hash.hashLength !== 32 && hash.hashLength !== 64) {
    throw new InvalidConfigError('hash.hashLength must be 32 or 64 (4.3)')
  }
}

function checkPrimitive <T extends Primitive> (kind: string, primitive: T, lengths: Array<keyof T>, methods: Array<keyof T>): void {
  if (typeof primitive?.name !== 'string' || !/^[A-Za-z0-9/]+$/.test(primitive.name)) {
    throw new InvalidConfigError(`${kind} needs a name of letters, digits and "/" (8.2)`)
  }

  const missing = lengths.find(key => !Number.isInteger(primitive[key]) || Number(primitive[key]) < 1) ??
    methods.find(key => typeof primitive[key] !== 'function')

  if (missing != null) {
    throw new InvalidConfigError(`${kind} ${primitive.name} has no valid ${String(missing)}`)
  }
}

function measureMessages (pattern: Pattern, keys: KeyAlgorithm, kem: Kem): number[] {
  const pskMode = hasToken(pattern, 'psk')
  const { initiator, responder } = pattern.preMessages
  let tag = pskMode && [...initiator, ...responder].includes('e') ? TAG_LENGTH : 0

  return pattern.messages.map(message => {
    let length = 0

    for (const token of message) {
      if (token === 'e' || token === 's') {
        length += keys.publicKeyLength
      } else if (token === 'e1') {
        length += kem.publicKeyLength
      } else if (token.includes('kem')) {
        length += kem.ciphertextLength
      }

      if (['s', 'e1', 'ekem1', 'skem'].includes(token)) {
        length += tag
      }

      if (token === 'e' ? pskMode : token !== 's' && token !== 'e1') {
        tag = TAG_LENGTH
      }
    }

    return length + tag
  })
}
