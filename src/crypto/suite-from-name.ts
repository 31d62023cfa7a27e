import { InvalidConfigError, NoiseError, inContext } from '../errors.ts'
import { checkFit, createSuite } from '../noise/create-suite.ts'
import { longKemName } from '../noise/kem-names.ts'
import { checkOptions } from '../noise/known-options.ts'
import { patternFromName } from '../noise/patterns/pattern-names.ts'
import { hasDhKeys } from '../noise/patterns/pattern.ts'
import { joinNames } from '../noise/suite.ts'
import { loadCipher, loadDh, loadHash, loadKem, resembles } from './algorithms.ts'
import type { ProviderOptions } from './select.ts'
import type { Pattern } from '../noise/patterns/pattern.ts'
import type { Cipher, Dh, Hash, Kem, Primitive } from '../noise/primitives.ts'
import type { Suite } from '../noise/suite.ts'

/** Parts of one's own. Each is used where the protocol name has its name, before a built-in one. */
export interface SuiteOptions extends ProviderOptions {
  /** Base patterns, which take modifiers as the built-in ones do. */
  patterns?: readonly Pattern[]

  /** A DH function. */
  dh?: Dh

  /** A KEM. */
  kem?: Kem

  /** A cipher. */
  cipher?: Cipher

  /** A hash. */
  hash?: Hash
}

/**
 * The suite for a protocol name such as `Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256` (8).
 * A name that is wrong is refused with the cause and, where there is one, the right spelling.
 */
export async function suiteFromName (name: string, options: SuiteOptions = {}): Promise<Suite> {
  if (typeof name !== 'string' || name.length > 255) {
    throw new InvalidConfigError('a protocol name must be a string of at most 255 characters (8)')
  }

  try {
    checkOptions('suiteFromName', options)

    const sections = name.split('_')

    if (sections[0] === 'NoisePSK') {
      throw new InvalidConfigError('"NoisePSK" is of an older revision of Noise, which mixed psks in another way. ' +
        'Today a psk is a modifier, as in Noise_XXpsk3_25519_ChaChaPoly_SHA256')
    }

    if (sections.length !== 5 || sections[0] !== 'Noise') {
      throw new InvalidConfigError('a protocol name is "Noise", a pattern, the key algorithms, a cipher and a hash, joined by "_", ' +
        'as in Noise_XX_25519_ChaChaPoly_SHA256')
    }

    const pattern = patternFromName(sections[1], options.patterns)
    const { dh, kem } = await keyAlgorithms(pattern, sections[2], options)

    return createSuite({
      pattern,
      dh,
      kem,
      cipher: named(options.cipher, sections[3]) ?? await loadCipher(sections[3], { providers: options.providers }),
      hash: named(options.hash, sections[4]) ?? await loadHash(sections[4], { providers: options.providers })
    })
  } catch (err) {
    throw err instanceof NoiseError ? inContext(err, JSON.stringify(name)) : err
  }
}

async function keyAlgorithms (pattern: Pattern, section: string, options: SuiteOptions): Promise<{ dh?: Dh, kem?: Kem }> {
  const names = section.split('+')
  let dh: Dh | undefined
  let kem: Kem | undefined

  for (const [position, name] of names.entries()) {
    const knownDh = options.dh?.name === name || resembles('dh', name)
    const knownKem = options.kem?.name === name || resembles('kem', name)

    // An unknown name is taken for the kind that belongs in its place.
    if (knownKem || (!knownDh && (position > 0 || !hasDhKeys(pattern)))) {
      kem = respelled(options.kem, name) ?? await loadKem(name, { providers: options.providers })
    } else {
      dh = named(options.dh, name) ?? await loadDh(name, { providers: options.providers })
    }
  }

  checkFit(pattern, dh?.name, kem?.name)

  const right = joinNames(dh?.name, kem?.name)

  if (right !== section) {
    throw new InvalidConfigError(`a name has at most one DH function and then one KEM: write ${right}`)
  }

  return { dh, kem }
}

function named <T extends Primitive> (own: T | undefined, name: string): T | undefined {
  return own?.name === name ? own : undefined
}

/** `M768` and `MLKEM768` are one KEM. The suite keeps the spelling that was asked for, since its name is hashed. */
function respelled (own: Kem | undefined, name: string): Kem | undefined {
  if (own == null || own.name === name || longKemName(own.name) !== longKemName(name)) {
    return named(own, name)
  }

  return {
    name,
    provider: own.provider,
    publicKeyLength: own.publicKeyLength,
    ciphertextLength: own.ciphertextLength,
    secretKeyLength: own.secretKeyLength,
    generateKeyPair: own.generateKeyPair.bind(own),
    importKeyPair: own.importKeyPair?.bind(own),
    isValidPublicKey: own.isValidPublicKey?.bind(own),
    encapsulate: own.encapsulate.bind(own)
  }
}
