// Takes the code and the queries out of the manual's guides, so that the tests run what a reader copies.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'

const PAGES = ['setup', 'checking', 'migration', 'browsers', 'pins']

const guide = PAGES.map(page => readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), 'utf8')).join('\n')
const folder = path.join(import.meta.dirname, '.guide')

/** Each PromQL query, under the question in its comment. */
export const QUERIES = new Map([...guide.matchAll(/^# (.*\?)\n((?:[^`\n].*\n)+)/gm)].map(([, question, query]) => [question, query]))

/** Writes each block of code to the file that its first line names. */
export function extractRecipes (): void {
  mkdirSync(folder, { recursive: true })

  for (const [, file, code] of guide.matchAll(/^```[jt]s\n\/\/ (\S+)\n(.*?)^```/gms)) {
    writeFileSync(path.join(folder, file), code
      .replaceAll("'libp2p-noise-hfs'", "'../../../src/index.ts'")
      .replaceAll("'libp2p-noise-hfs/identity'", "'../../../src/identity/index.ts'"))
  }
}

export async function recipe (file: string): Promise<any> {
  return import(`./.guide/${file}`)
}
