// Compiles the documents' examples in a user's project. `aegir doc-check` lets a missing module pass.
import { isBuiltin } from 'node:module'
import ts from 'typescript'
import { compile, writeExample } from './compile.ts'
import { readDocument, repositoryFiles } from './markdown.ts'
import { once } from './once.ts'
import { installInEmptyProject, run, specOf } from './pack.ts'
import { expectNoProblems } from './problems.ts'
import { ENTRIES, PACKAGE, tarball } from './tarball.ts'
import type { Example } from './markdown.ts'

const EVERY_ENTRY: Example = {
  file: 'every-entry',
  line: 1,
  code: ENTRIES.map((entry, index) => `export * as entry${index} from '${PACKAGE}${entry}'`).join('\n')
}

const RUN_HERE = ['docs/channels.md', 'docs/configuration.md', 'docs/engine.md', 'docs/pins.md']

/** What the applications that are bundled and weighed import. */
const FOR_BUNDLES = ['@libp2p/crypto', '@libp2p/noise', '@libp2p/peer-id', '@libp2p/utils']

const allExamples = once(async () => {
  const files = (await repositoryFiles()).filter(file => /\.md$|^src\/.*\.ts$/.test(file))

  return (await Promise.all(files.map(async file => readDocument(file)))).flatMap(document => document.examples)
})

/** A project with the package and everything that the examples and the bundles import. */
export const fullProject = once(async () => {
  const names = [...importedPackages(await allExamples()), ...FOR_BUNDLES]

  return installInEmptyProject([await tarball(), ...names.map(specOf)])
})

export async function checkExamples (): Promise<string> {
  const examples = await allExamples()
  const project = await fullProject()

  expectNoProblems(examples.length === 0 ? ['Found no example to check.'] : [])
  compile(project, examples.map(example => writeExample(project, example)))

  // checkOnLibp2p runs the README's and the policy's, and the fleet runs the migration guide's.
  const runnable = examples.filter(({ file, code }) => RUN_HERE.includes(file) && !/^declare /m.test(code))

  for (const example of runnable) {
    await runExample(project, example)
  }

  // Our declarations must also do with only a browser's types, and with only Node's.
  compile(project, [writeExample(project, EVERY_ENTRY)], { types: [] })
  compile(project, [writeExample(project, EVERY_ENTRY)], { lib: ['lib.es2024.d.ts'] })

  return `${examples.length} examples in ${new Set(examples.map(({ file }) => file)).size} files, ${runnable.length} of them run here`
}

/**
 * Runs an example. If it has comments such as `// prints "one", "two"`, those must be the lines of its output.
 */
async function runExample (project: string, example: Example): Promise<void> {
  const { stdout } = await run(process.execPath, [writeExample(project, example)], { cwd: project, timeout: 60_000 })
  const promised = [...example.code.matchAll(/\/\/ prints (".*")$/gm)].flatMap(([, lines]) => JSON.parse(`[${lines}]`)).join('\n')

  if (promised !== '' && stdout.trimEnd() !== promised) {
    throw new Error(`${example.file}:${example.line} should print:\n${promised}\nIt printed:\n${stdout}`)
  }
}

/**
 * The names of the other packages that the examples import.
 */
export function importedPackages (examples: Example[]): string[] {
  const names = examples.flatMap(({ code }) => ts.preProcessFile(code).importedFiles)
    .filter(({ fileName }) => !isBuiltin(fileName))
    .map(({ fileName }) => fileName.split('/').slice(0, fileName.startsWith('@') ? 2 : 1).join('/'))

  return [...new Set(names)].filter(name => name !== PACKAGE)
}
