// Compiles the documents' examples in a user's project. `aegir doc-check` lets a missing module pass.
import { readFileSync, writeFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import path from 'node:path'
import ts from 'typescript'
import { installInEmptyProject, root, specOf } from '../pack.ts'
import { readDocument, repositoryFiles } from './markdown.ts'
import { expectNoProblems } from './problems.ts'
import { PACKAGE, tarball } from './tarball.ts'
import type { Example } from './markdown.ts'

const EVERY_ENTRY: Example = {
  file: 'an import of every entry',
  line: 1,
  code: ['', '/noise', '/crypto', '/channel'].map((entry, index) => `export * as entry${index} from '${PACKAGE}${entry}'`).join('\n')
}

export async function checkExamples (): Promise<string> {
  const files = (await repositoryFiles()).filter(file => /\.md$|^src\/.*\.ts$/.test(file))
  const examples = (await Promise.all(files.map(readDocument))).flatMap(document => document.examples)
  const nodeTypes = JSON.parse(readFileSync(path.join(root, 'node_modules/@types/node/package.json'), 'utf8'))

  expectNoProblems(examples.length === 0 ? ['Found no example to check.'] : [])

  const project = await installInEmptyProject([await tarball(), `@types/node@${nodeTypes.version}`, ...importedPackages(examples)])

  compile(project, examples, { types: ['node'] })

  // Our declarations must also do with only a browser's types, and with only Node's.
  compile(project, [EVERY_ENTRY], { types: [] })
  compile(project, [EVERY_ENTRY], { types: ['node'], lib: ['lib.es2024.d.ts'] })

  return `${examples.length} examples in ${new Set(examples.map(({ file }) => file)).size} files`
}

/**
 * The specs of the other packages that the examples import.
 */
export function importedPackages (examples: Example[]): string[] {
  const specs = examples.flatMap(({ file, line, code }) => ts.preProcessFile(code).importedFiles.flatMap(({ fileName }) => {
    const name = fileName.split('/').slice(0, fileName.startsWith('@') ? 2 : 1).join('/')

    try {
      return name === PACKAGE || isBuiltin(fileName) ? [] : [specOf(name)]
    } catch (cause) {
      throw new Error(`${file}:${line}: the example imports ${fileName}, which is not among the packages in package.json.`, { cause })
    }
  }))

  return [...new Set(specs)]
}

/**
 * Compiles each example as a module of its own in `project`, and gives the paths of the JavaScript.
 *
 * @param project - where the package and what the examples import are installed
 * @param examples - the code
 * @param globals - the global types that the examples may rely on
 */
export function compile (project: string, examples: Example[], globals: Pick<ts.CompilerOptions, 'types' | 'lib'>): string[] {
  const names = examples.map((_, index) => `example-${index}.ts`)

  names.forEach((name, index) => writeFileSync(path.join(project, name), examples[index].code))

  const program = ts.createProgram(names.map(name => path.join(project, name)), {
    strict: true,
    target: ts.ScriptTarget.ES2024,
    module: ts.ModuleKind.NodeNext,
    moduleDetection: ts.ModuleDetectionKind.Force,
    verbatimModuleSyntax: true,
    typeRoots: [path.join(project, 'node_modules/@types')],
    ...globals
  })

  // Our declarations are checked too, or a type that they can't find would quietly be `any`.
  const checked = program.getSourceFiles().filter(({ fileName }) => !fileName.includes('/node_modules/') || fileName.includes(`/node_modules/${PACKAGE}/dist/`))
  const diagnostics = [
    ...program.getOptionsDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...checked.flatMap(file => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
  ]

  expectNoProblems(diagnostics.map(({ file, start = 0, messageText }) => {
    const message = ts.flattenDiagnosticMessageText(messageText, '\n')

    if (file == null) {
      return message
    }

    const name = path.relative(project, file.fileName)
    const origin = examples[names.indexOf(name)] ?? { file: name, line: 1 }

    return `${origin.file}:${origin.line + file.getLineAndCharacterOfPosition(start).line}: ${message}`
  }))

  program.emit()

  return names.map(name => path.join(project, name.replace(/\.ts$/, '.js')))
}
