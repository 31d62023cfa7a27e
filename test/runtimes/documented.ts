// The first table in docs/runtimes.md is what the tests expect, so it can't go stale.
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { root } from '../package/pack.ts'

export interface Documented {
  version: string
  providers: Record<string, string>
}

export function documented (runtime: string): Documented {
  const [heading, ...rows] = readFileSync(path.join(root, 'docs/runtimes.md'), 'utf8')
    .split('\n')
    .filter(line => line.startsWith('|'))
    .map(line => line.split('|').slice(1, -1).map(cell => cell.replaceAll('`', '').trim()))
  const row = rows.find(([name]) => name === runtime)

  if (row == null) {
    throw new Error(`The table in docs/runtimes.md has no row "${runtime}".`)
  }

  const [, version, ...providers] = row

  return { version, providers: Object.fromEntries(providers.map((provider, index) => [heading[index + 2], provider])) }
}
