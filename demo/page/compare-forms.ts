import { InvalidConfigError, listPatterns, patternFromName, suiteFromName } from 'libp2p-noise-hfs/noise'
import { createRunner } from './handshake-runner.ts'
import type { Run } from './handshake-runner.ts'
import type { PatternNames, Suite } from 'libp2p-noise-hfs/noise'

/** `pattern` is a classical base name, and `modifier` may be empty. */
export type Choice = Record<'pattern' | 'modifier' | 'dh' | 'kem' | 'cipher' | 'hash', string>

export type Family = keyof PatternNames

export interface RanForm {
  family: Family
  suite: Suite
  run(): Promise<Run>
  /** It warms the code up, so its time is not counted. */
  first: Run
  times: number[]
}

export interface MissingForm {
  family: Family
  reason: string
}

export type Form = RanForm | MissingForm

const FAMILIES: Family[] = ['classical', 'postQuantum', 'hybrid', 'hybridAuth']
const MIN_ROUNDS = 5
const MAX_ROUNDS = 25
const BUDGET_MS = 300

/** The names that a classical pattern has in each family, where it has one. */
export function namesOf (pattern: string): Partial<Record<Family, string>> {
  const known = listPatterns()
  const names = { classical: pattern, postQuantum: `pq${pattern}`, hybrid: `${pattern}hfs`, hybridAuth: `hybrid${pattern}` }

  return Object.fromEntries(FAMILIES.filter(family => known[family].includes(names[family])).map(family => [family, names[family]]))
}

/** The modifiers that any of a classical pattern's forms takes. */
export function modifiersOf (pattern: string): string[] {
  const { messages } = patternFromName(pattern)
  const most = Math.max(...Object.values(namesOf(pattern)).map(name => patternFromName(name).messages.length))
  const canFallBack = messages.length > 1 && ['e', 'e,s'].includes(messages[0].join())

  return [...Array.from({ length: most + 1 }, (_, position) => `psk${position}`), ...(canFallBack ? ['fallback'] : [])]
}

/** Runs a pattern's forms in turn, so that a busy moment slows them alike. */
export async function compareForms (choice: Choice, signal: AbortSignal): Promise<Form[]> {
  const forms = await prepareForms(choice)
  const deadline = performance.now() + BUDGET_MS

  for (let round = 0; round < MIN_ROUNDS || (round < MAX_ROUNDS && performance.now() < deadline); round++) {
    // Lets the page paint and take input.
    await new Promise(resolve => setTimeout(resolve))
    signal.throwIfAborted()

    for (const form of forms.filter(form => 'run' in form)) {
      form.times.push((await form.run()).time)
    }
  }

  return forms
}

/** Runs each form once. */
export async function prepareForms (choice: Choice): Promise<Form[]> {
  return Promise.all(FAMILIES.map(async family => prepare(family, choice)))
}

async function prepare (family: Family, { pattern, modifier, dh, kem, cipher, hash }: Choice): Promise<Form> {
  const base = namesOf(pattern)[family]

  if (base == null) {
    const reasons = {
      classical: `${pattern} is not a classical pattern.`,
      postQuantum: `PQNoise defines no counterpart of ${pattern}. It covers N and the twelve fundamental patterns.`,
      hybrid: `${pattern} is one-way. The hybrid needs a reply to carry the KEM’s ciphertext.`,
      hybridAuth: `This family covers the twelve fundamental patterns, and ${pattern} is not among them.`
    }

    return { family, reason: reasons[family] }
  }

  if (modifier === 'fallback' && family !== 'classical') {
    return { family, reason: 'Fallback is defined for classical patterns only.' }
  }

  const name = [base, modifier].filter(Boolean).join(family === 'hybrid' ? '+' : '')
  const keys = { classical: dh, postQuantum: kem, hybrid: `${dh}+${kem}`, hybridAuth: `${dh}+${kem}` }[family]

  try {
    const suite = await suiteFromName(`Noise_${name}_${keys}_${cipher}_${hash}`)
    const run = await createRunner(suite)

    return { family, suite, run, first: await run(), times: [] }
  } catch (err) {
    if (!(err instanceof InvalidConfigError)) {
      throw err
    }

    // The reason names the pattern, so the protocol name before it adds nothing.
    return { family, reason: `The engine refuses it: ${err.message.replace(/^"Noise_\S+": /, '')}.` }
  }
}
