import { WORKER, askChild } from '../measure/child.ts'
import { isComparison } from '../report/result.ts'
import type { Cell, Findings, Result, RunOptions } from '../report/result.ts'

/** The headline on other releases of Node. Each runs stock too, so its ratios stand alone. */
export async function releases ({ setting, quick, otherNodes = [] }: RunOptions): Promise<Findings> {
  if (otherNodes.length === 0) {
    return { tables: [], skipped: 'no other Node was given with --node' }
  }

  const results: Result[] = []

  for (const node of otherNodes) {
    results.push(await askChild(WORKER, { name: 'headline', setting, quick }, process.execArgv, node))
  }

  return sideBySide(results)
}

/** A column for each result. The targets are set for Node 24. */
export function sideBySide (results: Result[]): Findings {
  const names = results.map(({ runtime }) => runtime.replace(/ \(.*/, ''))
  const cell = (result: Result, column: number, row: number): Cell[] => result.tables[0].rows[row].filter(isComparison).map(comparison => ({
    ...comparison,
    what: `${comparison.what} on ${names[column]}`,
    target: names[column].startsWith('Node 24.') ? comparison.target : undefined
  }))

  return {
    tables: [{
      columns: ['Times as fast', ...names],
      rows: results[0].tables[0].rows.map(([what], row) => [what, ...results.flatMap((result, column) => cell(result, column, row))])
    }]
  }
}
