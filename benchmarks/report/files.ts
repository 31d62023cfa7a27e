import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { describeMachine } from './machine.ts'
import { sideBySide } from './result.ts'
import { formatProviders, formatResults, formatTable } from './text.ts'
import type { Machine } from './machine.ts'
import type { Result } from './result.ts'

const ROOT = path.join(import.meta.dirname, '..', '..')

export const RESULTS = path.join(ROOT, 'benchmarks', 'RESULTS.md')

/** The other pages that show tables, each with the names of its benchmarks. */
export const PAGES = new Map([
  [path.join(ROOT, 'README.md'), ['nodes']],
  [path.join(ROOT, 'docs', 'performance.md'), ['nodes', 'channels', 'handshake']]
])

/** Writes every sample to a JSON file of that name, whose path it returns. */
export function saveRun (name: string, machine: Machine, results: Result[]): string {
  const file = path.join(ROOT, 'benchmarks', 'results', `${name}.json`)

  mkdirSync(path.dirname(file), { recursive: true })
  writeFileSync(file, `${JSON.stringify({ machine, results }, null, 2)}\n`)

  return path.relative(process.cwd(), file)
}

/** Rewrites the sections of RESULTS.md, the README and the manual that these results belong in. */
export function writeDocs (machine: Machine, results: Result[]): void {
  for (const [name, parts] of Map.groupBy(results, ({ benchmark }) => benchmark)) {
    const providers = name === 'handshake' ? [formatProviders(parts)] : []

    rewrite(RESULTS, name, [formatResults(parts), ...providers, describeMachine(machine, parts)].join('\n\n'))

    for (const [page, shown] of PAGES) {
      if (shown.includes(name)) {
        rewrite(page, name, name === 'handshake' ? formatTable(sideBySide(parts)) : formatResults(parts))
      }
    }
  }
}

/** Replaces what is between `<!-- begin NAME -->` and `<!-- end NAME -->`. */
export function replaceSection (page: string, name: string, content: string): string {
  const [begin, end] = [`<!-- begin ${name} -->`, `<!-- end ${name} -->`]
  const [from, to] = [page.indexOf(begin), page.indexOf(end)]

  if (from < 0 || to < from) {
    throw new Error(`the page needs the lines ${begin} and ${end}`)
  }

  return `${page.slice(0, from)}${begin}\n\n${content}\n\n${page.slice(to)}`
}

function rewrite (file: string, name: string, content: string): void {
  writeFileSync(file, replaceSection(readFileSync(file, 'utf8'), name, content))
}
