// What is in the tarball, and what the packaging linters make of it.
import { readFileSync, readdirSync } from 'node:fs'
import path from 'node:path'
import { installInEmptyProject, pack, root } from '../pack.ts'
import { once } from './once.ts'
import { expectNoProblems } from './problems.ts'
import { importTool, runTool } from './tools.ts'

export const PACKAGE = 'libp2p-noise-hfs'

const DOCUMENTS = ['package.json', 'README.md', 'NOISE_HFS_SPEC.md', 'LICENSE-APACHE', 'LICENSE-MIT']

/** The tarball of the working tree. */
export const tarball = once(pack)

/** A project with nothing else installed that could make up for a missing dependency. */
export const bareProject = once(async () => installInEmptyProject([await tarball()]))

export async function checkContents (): Promise<string> {
  const count = expectContents(await bareProject(), root)

  return `${count} files in ${(readFileSync(await tarball()).length / 1000).toFixed(0)} kB`
}

/**
 * The package in `project` must be the documents, and the code and types of each source file in `checkout`.
 */
export function expectContents (project: string, checkout: string): number {
  const found = filesIn(path.join(project, 'node_modules', PACKAGE)).filter(file => !file.startsWith('node_modules/'))
  const built = filesIn(path.join(checkout, 'src')).filter(file => file.endsWith('.ts') && !file.endsWith('.d.ts'))
    .flatMap(file => ['.js', '.d.ts'].map(extension => `dist/src/${file.replace(/\.ts$/, extension)}`))
  const wanted = [...DOCUMENTS, ...built]

  expectNoProblems([
    ...wanted.filter(file => !found.includes(file)).map(file => `${file} is missing.`),
    ...found.filter(file => !wanted.includes(file)).map(file => `${file} is not needed.${file.startsWith('dist/') ? ' If an older build left it, delete dist/.' : ''}`)
  ])

  return found.length
}

export async function checkPublint (): Promise<string> {
  const { publint } = await importTool('publint')
  const { formatMessage } = await importTool('publint/utils')
  const { messages, pkg } = await publint({ pack: { tarball: new Uint8Array(readFileSync(await tarball())).buffer }, level: 'warning', strict: true })

  expectNoProblems(messages.map((message: unknown) => formatMessage(message, pkg, { color: false })))

  return 'no error or warning'
}

export async function checkTypeResolution (): Promise<string> {
  // Like libp2p, the package is ES modules only. That one finding is left out, and every kind of resolution is tried.
  await runTool('@arethetypeswrong/cli', 'attw', [await tarball(), '--ignore-rules', 'cjs-resolves-to-esm', '--no-definitely-typed', '--no-color', '--format', 'ascii'])
    .then(({ stdout }) => expectNoProblems(stdout.includes('does not contain types') ? [stdout] : []))

  return 'types resolve under node10, node16 and bundler'
}

function filesIn (folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter(entry => !entry.isDirectory())
    .map(entry => path.relative(folder, path.join(entry.parentPath, entry.name)).replaceAll(path.sep, '/'))
}
