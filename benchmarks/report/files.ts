import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { chartsOf, drawChart } from './chart.ts'
import { describeMachine } from './machine.ts'
import { formatProviders, formatResults, formatShortfalls } from './text.ts'
import type { Machine } from './machine.ts'
import type { Result } from './result.ts'

const ROOT = path.join(import.meta.dirname, '..', '..')

export const PAGE = path.join(ROOT, 'docs', 'performance.md')

/** Writes the JSON and the charts to a folder of that name, which it returns. */
export function saveRun (name: string, machine: Machine, results: Result[]): string {
  const folder = path.join(ROOT, 'benchmarks', 'results', name)

  writeCharts(folder, results)
  writeFileSync(path.join(folder, 'results.json'), `${JSON.stringify({ machine, results }, null, 2)}\n`)

  return path.relative(process.cwd(), folder)
}

/** Rewrites one platform's sections of docs/performance.md, and their charts. */
export function writeDocs (platform: 'node' | 'browser', machine: Machine, results: Result[]): void {
  const sections = new Map([
    [`${platform}-machine`, `${describeMachine(machine, results)}\n\n${formatProviders(results)}`],
    [`${platform}-shortfalls`, formatShortfalls(results)]
  ])

  for (const [name, parts] of Map.groupBy(results, ({ benchmark }) => benchmark)) {
    sections.set(name, [formatResults(parts), ...chartsOf(parts).map(chart => `![${chart.title}](images/${chart.name}.svg)`)].join('\n\n'))
  }

  writeFileSync(PAGE, replaceSections(readFileSync(PAGE, 'utf8'), sections))
  writeCharts(path.join(ROOT, 'docs', 'images'), results)
}

/** Replaces what is between `<!-- begin NAME -->` and `<!-- end NAME -->`. */
export function replaceSections (page: string, sections: Map<string, string>): string {
  for (const [name, content] of sections) {
    const [begin, end] = [`<!-- begin ${name} -->`, `<!-- end ${name} -->`]
    const [from, to] = [page.indexOf(begin), page.indexOf(end)]

    if (from < 0 || to < from) {
      throw new Error(`docs/performance.md needs the lines ${begin} and ${end}`)
    }

    page = `${page.slice(0, from)}${begin}\n\n${content}\n\n${page.slice(to)}`
  }

  return page
}

function writeCharts (folder: string, results: Result[]): void {
  mkdirSync(folder, { recursive: true })

  for (const chart of chartsOf(results)) {
    writeFileSync(path.join(folder, `${chart.name}.svg`), drawChart(chart))
  }
}
