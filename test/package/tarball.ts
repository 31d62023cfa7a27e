// What is in the tarball, and what the packaging linters make of it.
import { readFileSync, readdirSync } from 'node:fs'
import path from 'node:path'
import { followLinks } from './links.ts'
import { once } from './once.ts'
import { installInEmptyProject, pack, root } from './pack.ts'
import { expectNoProblems } from './problems.ts'
import { importTool, runTool } from './tools.ts'

export const PACKAGE = 'libp2p-noise-hfs'
export const ENTRIES = ['', '/noise', '/crypto', '/channel', '/identity']

const ESSENTIALS = ['package.json', 'README.md', 'NOISE_HFS_SPEC.md', 'LICENSE-APACHE', 'LICENSE-MIT']
const MAX_BYTES = 400_000

/** No entry's types lead to these folders, so their declarations are left out. */
const INTERNAL_TYPES = /^dist\/src\/(cli|probe|vectors|libp2p\/(stream|upgrader|policy\/marks))\/.*\.d\.ts$/

/** The tarball of the working tree. */
export const tarball = once(pack)

/** A project with nothing else installed that could make up for a missing dependency. */
export const bareProject = once(async () => installInEmptyProject([await tarball()]))

export async function checkContents (): Promise<string> {
  const found = await expectContents(await bareProject(), root)
  const { length } = readFileSync(await tarball())

  expectNoProblems(length > MAX_BYTES ? [`The tarball has ${length} bytes, and the limit is ${MAX_BYTES}.`] : [])

  return `${found}, in ${(length / 1000).toFixed(0)} kB`
}

/**
 * The package in `project` must be the code and types of each source file in `checkout`, and the README with all
 * that it leads to. No link may be dead there.
 */
export async function expectContents (project: string, checkout: string): Promise<string> {
  const installed = path.join(project, 'node_modules', PACKAGE)
  const found = filesIn(installed).filter(file => !file.startsWith('node_modules/'))
  const built = filesIn(path.join(checkout, 'src')).filter(file => file.endsWith('.ts') && !file.endsWith('.d.ts'))
    .flatMap(file => ['.js', '.d.ts'].map(extension => `dist/src/${file.replace(/\.ts$/, extension)}`))
    .filter(file => !INTERNAL_TYPES.test(file))
  const links = await followLinks(installed, found)
  const wanted = [...ESSENTIALS, ...built]
  const unneeded = found.filter(file => !wanted.includes(file) && !links.includes(file) && !file.startsWith('examples/'))

  expectNoProblems([
    ...wanted.filter(file => !found.includes(file)).map(file => `${file} is missing.`),
    ...unneeded.map(file => `${file} is not needed: ${file.startsWith('dist/') ? 'delete dist/' : 'nothing links to it'}.`)
  ])

  return `${found.length} files, with ${links.length} links among them`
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
