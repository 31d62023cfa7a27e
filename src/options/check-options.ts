import { InvalidConfigError } from '../errors.ts'
import { isNearMiss } from './near-miss.ts'
import { printWarningOnce, printable } from './warn.ts'

/** One kind of options object. A new option is added to its `keys`, or it is taken for a mistake. */
export interface KnownOptions {
  /** Completes the sentence "It belongs ...". */
  place: string
  keys: readonly string[]

  /** Keys that a value of a related type brings along, and that ask for nothing here. */
  harmless?: readonly string[]

  /** Other names for its options, which their spelling is too far from. */
  synonyms?: Record<string, string>

  /** For an object to which other code adds keys of its own: only a near miss or a key that matches this is a mistake. */
  onlyRefuses?: RegExp
}

/** Longer names that ask for the same protection as an option, as `requirePostQuantum` does for `require`. */
export type Aliases = ReadonlyArray<[alias: RegExp, option: string]>

export type OptionsCheck<Kind> = (kind: Kind, options: unknown, warn?: (message: string) => void) => void

/**
 * Makes the check for the options objects of one layer. It looks for keys that would be ignored.
 * A near miss, or an option of another of these objects, was probably meant to keep someone out,
 * so it is refused. Any other key gets a warning.
 */
export function optionsCheck <Kind extends string> (kinds: Record<Kind, KnownOptions>, aliases: Aliases): OptionsCheck<Kind> {
  const all = Object.values<KnownOptions>(kinds).flatMap(({ keys, place }) => keys.map(option => ({ option, place })))

  function checkUnknownKey (key: string, known: KnownOptions, given: Record<string, unknown>, warn: (message: string) => void): void {
    // Beside the real option, an alias is the program's own key.
    const name = aliases.find(([alias, option]) => alias.test(key) && given[option] === undefined)?.[1] ?? key
    const meant = known.keys.find(option => known.synonyms?.[key] === option || isNearMiss(name, option))

    if (known.onlyRefuses?.test(key) === false && (meant == null || meant in given)) {
      return
    }

    const ignored = `${printable(key)} would be ignored ${known.place}`

    if (meant != null) {
      throw new InvalidConfigError(`${ignored}: write ${meant}`)
    }

    // A short name must match exactly, since many words are near it.
    const home = all.find(({ option }) => option === name) ?? all.find(({ option }) => option.length > 6 && isNearMiss(name, option))

    if (home != null) {
      throw new InvalidConfigError(`${home.option} belongs ${home.place}, so ${ignored}`)
    }

    warn(`${printable(key)} is unknown ${known.place}, and is ignored`)
  }

  return (kind, options, warn = printWarningOnce) => {
    const known = kinds[kind]
    const given: Record<string, unknown> = Object(options || 0)

    // A promise, a Map, a string or bytes would pass for an object with no option set.
    if ('then' in given || Symbol.iterator in given) {
      throw new InvalidConfigError(`a promise, string or list would be ignored ${known.place}: write an object`)
    }

    for (const key in given) {
      if (!known.keys.includes(key) && known.harmless?.includes(key) !== true && given[key] !== undefined) {
        checkUnknownKey(key, known, given, warn)
      }
    }
  }
}
