import { WORKER, askChild } from '../measure/child.ts'
import { sideBySide } from '../report/result.ts'
import type { Findings, Result, RunOptions } from '../report/result.ts'

/** The headline on other releases of Node. Each runs stock too, so its ratios stand alone. */
export async function releases ({ setting, quick, otherNodes = [] }: RunOptions): Promise<Findings> {
  if (otherNodes.length === 0) {
    return { tables: [], skipped: 'no other Node was given with --node' }
  }

  const results: Result[] = []

  for (const node of otherNodes) {
    results.push(await askChild(WORKER, { name: 'headline', setting, quick }, process.execArgv, node))
  }

  return byRelease(results)
}

/** A column for each result. The targets are set for Node 24 and, with the compiled provider, for Node 22 too. */
export function byRelease (results: Result[]): Findings {
  const names = results.map(({ runtime }) => runtime.replace(/ \(.*/, ''))
  const held = results[0].setting === 'native' ? /^Node 2[24]\./ : /^Node 24\./

  return {
    tables: [sideBySide(results, names, (cell, name) => ({ ...cell, what: `${cell.what} on ${name}`, target: held.test(name) ? cell.target : undefined }))]
  }
}
