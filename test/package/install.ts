// The ways to install the package, each followed by what a new user does first.
import { readdirSync } from 'node:fs'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { compile, writeExample } from './compile.ts'
import { importedPackages } from './examples.ts'
import { readDocument } from './markdown.ts'
import { once } from './once.ts'
import { installInEmptyProject, npm, root, run, specOf, temporaryDirectory } from './pack.ts'
import { expectContents, tarball } from './tarball.ts'

const PROTOCOL = '/noise-mlkem768-hfs/0.2.0'
const SUITE = 'Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256'

const freshClone = once(async () => {
  const clone = temporaryDirectory('clone')

  await run('git', ['clone', '--quiet', root, clone])

  return { clone, commit: (await run('git', ['rev-parse', 'HEAD'], { cwd: clone })).stdout.trim() }
})

export async function checkTarball (): Promise<string> {
  await installAndUse(await tarball(), root)

  return `the working tree, on Node ${process.versions.node}`
}

export async function checkFreshClone (): Promise<string> {
  const { clone, commit } = await freshClone()

  await npm(['ci'], { cwd: clone })
  await npm(['pack'], { cwd: clone })

  const [packed] = readdirSync(clone).filter(file => file.endsWith('.tgz'))

  await installAndUse(path.join(clone, packed), clone)

  return `commit ${commit.slice(0, 7)}, on Node ${process.versions.node}`
}

export async function checkGitUrl (): Promise<string> {
  const { clone, commit } = await freshClone()

  await installAndUse(`git+${pathToFileURL(root).href}#${commit}`, clone)

  return `commit ${commit.slice(0, 7)}, on Node ${process.versions.node}`
}

async function installAndUse (spec: string, checkout: string): Promise<void> {
  const [example] = (await readDocument('README.md')).examples

  if (example == null) {
    throw new Error('README.md has no TypeScript example.')
  }

  const cwd = await installInEmptyProject([spec, ...importedPackages([example]).map(specOf)])
  const script = writeExample(cwd, example)

  await expectContents(cwd, checkout)
  compile(cwd, [script], { types: [] })

  const ran = await run(process.execPath, [script], { cwd, timeout: 60_000 })

  expectText("The README's example", ran.stdout, PROTOCOL)

  // With `--no`, npm fails if the command isn't installed, and doesn't look for a package of that name.
  const explained = await npm(['exec', '--no', '--offline', '--', 'noise-hfs', 'explain', SUITE], { cwd })

  expectText('noise-hfs explain', explained.stdout, 'ekem1')
}

function expectText (what: string, output: string, text: string): void {
  if (!output.includes(text)) {
    throw new Error(`${what} did not print ${text}. It printed:\n${output}`)
  }
}
