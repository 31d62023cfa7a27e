// Takes the code and the queries out of the migration guide, so that the tests run what a reader copies.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'

const guide = readFileSync(new URL('../../docs/migration.md', import.meta.url), 'utf8')
const folder = path.join(import.meta.dirname, '.guide')

/** Each PromQL query, under the question in its comment. */
export const QUERIES = new Map([...guide.matchAll(/^# (.*\?)\n((?:[^`\n].*\n)+)/gm)].map(([, question, query]) => [question, query]))

/** Writes each block of code to the file that its first line names. */
export function extractRecipes (): void {
  mkdirSync(folder, { recursive: true })

  for (const [, file, code] of guide.matchAll(/^```[jt]s\n\/\/ (\S+)\n(.*?)^```/gms)) {
    writeFileSync(path.join(folder, file), code.replaceAll("'libp2p-noise-hfs'", "'../../../src/index.ts'"))
  }
}

export async function recipe (file: string): Promise<any> {
  return import(`./.guide/${file}`)
}
