import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { chartsOf, drawChart } from './chart.ts'
import { describeMachine } from './machine.ts'
import { SETTING_NAMES, sideBySide } from './result.ts'
import { formatProviders, formatResults, formatTable } from './text.ts'
import type { Machine } from './machine.ts'
import type { Result } from './result.ts'

const ROOT = path.join(import.meta.dirname, '..', '..')

export const RESULTS = path.join(ROOT, 'benchmarks', 'RESULTS.md')

const MANUAL = path.join(ROOT, 'docs', 'performance.md')

/** Writes the JSON and the charts to a folder of that name, which it returns. */
export function saveRun (name: string, machine: Machine, results: Result[]): string {
  const folder = path.join(ROOT, 'benchmarks', 'results', name)

  writeCharts(folder, results)
  writeFileSync(path.join(folder, 'results.json'), `${JSON.stringify({ machine, results }, null, 2)}\n`)

  return path.relative(process.cwd(), folder)
}

/** Rewrites the sections of RESULTS.md that these results belong in, their charts, and the manual's two tables. */
export function writeDocs (machine: Machine, results: Result[]): void {
  for (const [name, parts] of Map.groupBy(results, ({ benchmark }) => benchmark)) {
    rewrite(RESULTS, name, [
      formatResults(parts),
      ...name === 'headline' || name === 'browser' ? [formatProviders(parts)] : [],
      ...chartsOf(parts).map(chart => `![${chart.title}](../docs/images/${chart.name}.svg)`),
      describeMachine(machine, parts)
    ].join('\n\n'))

    if (name === 'round-trips') {
      rewrite(MANUAL, name, formatResults(parts))
    } else if (name === 'headline') {
      rewrite(MANUAL, name, formatTable(sideBySide(parts, parts.map(({ setting }) => SETTING_NAMES[setting]))))
    }
  }

  writeCharts(path.join(ROOT, 'docs', 'images'), results)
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

function writeCharts (folder: string, results: Result[]): void {
  mkdirSync(folder, { recursive: true })

  for (const chart of chartsOf(results)) {
    writeFileSync(path.join(folder, `${chart.name}.svg`), drawChart(chart))
  }
}
