import { InvalidConfigError } from '../errors.ts'
import { isNearMiss } from './near-miss.ts'
import { printWarningOnce, printable } from './warn.ts'

/** Describes one kind of options object. Add each new option to `keys`, or the check takes it for a mistake. */
export interface KnownOptions {
  /** Completes the sentence "It belongs ...". */
  place: string
  keys: readonly string[]

  /** Keys that are ignored without a warning, since programs often pass an object of a related type that has them. */
  harmless?: readonly string[]

  /** Maps a likely wrong name to the right option, where the two are spelled too differently for `isNearMiss`. */
  synonyms?: Record<string, string>

  /** Set this if other code adds its own keys to the object. Only near misses and keys that match this are then checked. */
  onlyRefuses?: RegExp
}

/** Patterns of names that a user may guess for an option, such as `requirePostQuantum` for `require`. */
export type Aliases = ReadonlyArray<[alias: RegExp, option: string]>

export type OptionsCheck<Kind> = (kind: Kind, options: unknown, warn?: (message: string) => void) => void

/**
 * Makes a function that finds unknown keys in an options object. It throws for a misspelled option, and for an option of another
 * of the `kinds`. The user may be relying on such an option to keep someone out. Any other key gets a warning.
 */
export function optionsCheck <Kind extends string> (kinds: Record<Kind, KnownOptions>, aliases: Aliases): OptionsCheck<Kind> {
  const all = Object.values<KnownOptions>(kinds).flatMap(({ keys, place }) => keys.map(option => ({ option, place })))

  function checkUnknownKey (key: string, known: KnownOptions, given: Record<string, unknown>, warn: (message: string) => void): void {
    // If the real option is given too, the alias is not a mistake for it.
    const name = aliases.find(([alias, option]) => alias.test(key) && given[option] === undefined)?.[1] ?? key
    const meant = known.keys.find(option => known.synonyms?.[key] === option || isNearMiss(name, option))

    if (known.onlyRefuses?.test(key) === false && (meant == null || meant in given)) {
      return
    }

    const ignored = `${printable(key)} would be ignored ${known.place}`

    if (meant != null) {
      throw new InvalidConfigError(`${ignored}: write ${meant}`)
    }

    // Look for the option in the other kinds. A short name must match exactly, since many words resemble it.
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
