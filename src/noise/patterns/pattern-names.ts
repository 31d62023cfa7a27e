import { InvalidConfigError, refuseIf } from '../../errors.ts'
import { basePatterns } from './base-patterns.ts'
import { MODIFIER, applyModifier } from './modifiers.ts'
import { hasDhKeys, hasKemKeys, isOneWay } from './pattern.ts'
import { validatePattern } from './validate-pattern.ts'
import type { Pattern } from './pattern.ts'

/** The names of the built-in patterns, without `psk` and `fallback` modifiers. */
export interface PatternNames {
  /** The 38 of the Noise specification. */
  classical: string[]

  /** The 13 of PQNoise. */
  postQuantum: string[]

  /** `hfs` on the 35 interactive classical ones. */
  hybrid: string[]

  /** The 12 from `hybridNN` to `hybridIX`, in which authentication is hybrid too. */
  hybridAuth: string[]
}

/** Lists the built-in patterns by family. */
export function listPatterns (): PatternNames {
  const all = basePatterns()
  const classical = all.filter(pattern => !hasKemKeys(pattern))

  return {
    classical: classical.map(({ name }) => name),
    postQuantum: all.filter(pattern => !hasDhKeys(pattern)).map(({ name }) => name),
    hybrid: classical.filter(pattern => !isOneWay(pattern)).map(({ name }) => `${name}hfs`),
    hybridAuth: all.filter(pattern => hasDhKeys(pattern) && hasKemKeys(pattern)).map(({ name }) => name)
  }
}

/**
 * The pattern for a name such as `XXhfs+psk3` (8.1). Patterns in `custom` take
 * modifiers too, and come before built-in ones of the same name.
 */
export function patternFromName (name: string, custom: readonly Pattern[] = []): Pattern {
  refuseIf(typeof name !== 'string' || name.length > 255, 'a pattern name must be a string of at most 255 characters')

  const bases = [...custom.map(validatePattern), ...basePatterns()]
  const parsed = splitName(name, bases)

  if (parsed == null) {
    throw new InvalidConfigError(`"${name}" is not a known pattern${hint(name, bases)}`)
  }

  const { base, modifiers } = parsed
  const right = spell(base, modifiers)

  refuseIf(right !== name, `the modifiers of "${name}" must be in alphabetical order, once each (8.1): write ${right}`)

  return validatePattern(modifiers.reduce(applyModifier, { ...base, name }))
}

function splitName (name: string, bases: Pattern[]): { base: Pattern, modifiers: string[] } | undefined {
  for (const base of bases.filter(base => name.startsWith(base.name))) {
    const rest = name.slice(base.name.length)
    const modifiers = rest === '' ? [] : rest.slice(separatorAfter(base).length).split('+')

    if (rest === '' || (rest.startsWith(separatorAfter(base)) && modifiers.every(modifier => MODIFIER.test(modifier)))) {
      return { base, modifiers }
    }
  }

  return undefined
}

/** The first modifier joins the base directly, so a base whose name ends in one takes a "+". */
function separatorAfter (base: Pattern): string {
  return /(fallback|hfs|psk\d+)$/.test(base.name) ? '+' : ''
}

/** Modifiers are sorted only where order doesn't matter (8.1). It does across `fallback`, which renumbers the messages. */
function spell (base: Pattern, modifiers: string[]): string {
  const runs = modifiers.join('+').split(/\+?(fallback)\+?/).filter(run => run !== '')
  const sorted = runs.flatMap(run => [...new Set(run.split('+'))].sort())

  return base.name + (sorted.length > 0 ? separatorAfter(base) : '') + sorted.join('+')
}

/** Finds the name that differs only in case, punctuation or the order of its modifiers. */
function hint (name: string, bases: Pattern[]): string {
  const letters = name.toLowerCase().replace(/[^a-z0-9]/g, '')

  for (const base of bases.filter(base => letters.startsWith(base.name.toLowerCase()))) {
    const rest = letters.slice(base.name.length)
    const modifiers: string[] = rest.match(/fallback|hfs|psk\d+/g) ?? []

    if (modifiers.join('') === rest && modifiers.every(modifier => MODIFIER.test(modifier))) {
      return `: write ${spell(base, modifiers)}`
    }
  }

  return ': a name is a base such as XX, IK, pqXX or hybridXX, ' +
    'then any of the modifiers fallback, hfs and psk0, psk1 and so on, joined by "+"'
}
