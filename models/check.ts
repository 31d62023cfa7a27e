// Runs Verifpal on each case, or on those that are named, and compares every verdict with the expected one.
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { CASES } from './cases.ts'
import type { Case } from './cases.ts'

const VERSION = '1.6.7'
const TIME_LIMIT_MS = 300_000
const OUTPUT = path.join(import.meta.dirname, 'output')

/** The part of Verifpal's JSON report that is used here. */
interface Verdict {
  query: string
  /** Whether an attack was found. */
  resolved: boolean
  /** The attack's trace. */
  summary: string
  envelope: { exhausted: boolean, summary: string }
}

const names = process.argv.slice(2)
const unknown = names.filter(name => !CASES.some(known => known.name === name))

if (unknown.length > 0) {
  fail(`No case is named ${unknown.join(' or ')}. The cases are ${CASES.map(({ name }) => name).join(', ')}.`)
}

if (!verifpal('--version').includes(VERSION)) {
  fail(`The verdicts are those of Verifpal ${VERSION}, and another release is on the PATH.`)
}

mkdirSync(OUTPUT, { recursive: true })

for (const chosen of CASES.filter(({ name }) => names.length === 0 || names.includes(name))) {
  const file = path.join(OUTPUT, `${chosen.name}.vp`)

  writeFileSync(file, modelOf(chosen))

  const [{ analysis }] = JSON.parse(verifpal('verify', file, `--sessions=${chosen.runs ?? 1}`, '--format=json')).models
  const verdicts: Verdict[] = analysis.queries
  const faults = chosen.queries.flatMap((query, index) => faultsOf(chosen, verdicts[index]).map(fault => `  ${query}: ${fault}`))
  const expected = chosen.attack == null ? 'no attack' : 'an attack'

  writeFileSync(path.join(OUTPUT, `${chosen.name}.txt`), verdicts.map(({ query, summary }) => query + summary).join('\n\n'))
  process.stdout.write([
    `${faults.length === 0 ? 'ok  ' : 'FAIL'} ${chosen.name}: expected ${expected} (${analysis.code}, ${analysis.elapsedMs} ms)`,
    ...faults,
    ''
  ].join('\n'))

  if (faults.length > 0) {
    process.exitCode = 1
  }
}

/** Keeps the lines whose `@` conditions the case meets, and adds its queries. */
function modelOf ({ name, model = 'libp2p.vp', set, queries }: Case): string {
  const source = readFileSync(path.join(import.meta.dirname, model), 'utf8')
  const unused = set.find(flag => !new RegExp(`@!?${flag}\\s`).test(source))

  if (unused != null) {
    fail(`The case ${name} sets "${unused}", which no line of ${model} depends on.`)
  }

  const selected = source.replace(/^((?:@\S+ ?)+)(.*\n)/gm, (_, conditions: string, line: string) => {
    const met = [...conditions.matchAll(/@(!?)(\S+)/g)].every(([, not, flag]) => set.includes(flag) === (not === ''))

    return met ? line : ''
  })

  return `${selected}\nqueries[\n${queries.map(query => `\t${query}\n`).join('')}]\n`
}

function faultsOf ({ attack }: Case, { resolved, summary, envelope }: Verdict): string[] {
  if (attack == null) {
    if (resolved) {
      return [`an attack was found${summary}`]
    }

    return envelope.exhausted ? [] : [`the search was cut short (${envelope.summary})`]
  }

  if (!resolved) {
    return ['the attack was not found']
  }

  return attack.filter(step => !step.test(summary)).map(step => `the attack has no step ${step}${summary}`)
}

/** Its output goes to a pipe, since on a terminal Verifpal asks the network for updates. */
function verifpal (...args: string[]): string {
  try {
    return execFileSync('verifpal', args, { encoding: 'utf8', timeout: TIME_LIMIT_MS })
  } catch (err: any) {
    fail(err.code === 'ENOENT'
      ? `Verifpal is not on the PATH. Install it with: cargo install verifpal@${VERSION} --ignore-rust-version`
      : `verifpal ${args.join(' ')} failed: ${err.message}\n${err.stdout}`)
  }
}

function fail (message: string): never {
  process.stderr.write(`${message}\n`)
  process.exit(1)
}
