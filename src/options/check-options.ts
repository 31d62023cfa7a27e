import { InvalidConfigError } from '../errors.ts'
import { KNOWN_OPTIONS, SYNONYMS } from './known-options.ts'
import { isNearMiss } from './near-miss.ts'
import { printWarningOnce, printable } from './warn.ts'
import type { KnownOptions, OptionsKind } from './known-options.ts'

/**
 * Looks for keys that would be ignored. A near miss of an option, or an option of another API,
 * was probably meant to keep someone out, so it is refused. Any other gets a warning.
 */
export function checkOptions (kind: OptionsKind, options: unknown, warn: (message: string) => void = printWarningOnce): void {
  const known: KnownOptions = KNOWN_OPTIONS[kind]
  const given: Record<string, unknown> = Object(options || 0)

  // A promise, a Map, a string or bytes would pass for an object with no option set.
  if ('then' in given || Symbol.iterator in given) {
    throw new InvalidConfigError(`a promise, string or list would be ignored ${known.place}: write an object`)
  }

  for (const key in given) {
    if (known.keys.includes(key) || known.harmless?.includes(key) === true || given[key] === undefined) {
      continue
    }

    const shown = printable(key)
    const stem = stemOf(key, given)
    const meant = known.keys.find(option => SYNONYMS.get(key) === option || isNearMiss(stem, option))

    if (known.onlyRefuses?.test(key) === false && (meant == null || meant in given)) {
      continue
    }

    if (meant != null) {
      throw new InvalidConfigError(`${shown} would be ignored ${known.place}: write ${meant}`)
    }

    const elsewhere = findElsewhere(stem)

    if (elsewhere != null) {
      throw new InvalidConfigError(`${elsewhere.option} belongs ${elsewhere.place}, so ${shown} would be ignored ${known.place}`)
    }

    warn(`${shown} is unknown ${known.place}, and is ignored`)
  }
}

/** A longer name asks for the same protection, as `requirePostQuantum` does. Beside a real prologue, it is the program's own. */
function stemOf (key: string, options: object): string {
  const stem = key
    .replace(/^(psk|preSharedKey)s?$/i, 'psks')
    .replace(/^(require(?=.*(quantum|pq|hybrid|binding))|prologue(?!Bytes)|transcriptBinding).+/i, '$1')

  return stem === 'prologue' && (stem in options || 'prologueBytes' in options) ? key : stem
}

/** Short names must match exactly, since many words are near them. */
function findElsewhere (key: string): { option: string, place: string } | undefined {
  const candidates = Object.values(KNOWN_OPTIONS).flatMap(({ keys, place }) => keys.map(option => ({ option, place })))

  return candidates.find(({ option }) => option === key) ??
    candidates.find(({ option }) => option.length > 6 && isNearMiss(key, option))
}
