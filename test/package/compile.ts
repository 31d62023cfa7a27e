// Compiles and runs TypeScript in a user's project.
import { cpSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import ts from 'typescript'
import { root, run } from './pack.ts'
import { expectNoProblems } from './problems.ts'
import { PACKAGE } from './tarball.ts'
import type { Example } from './markdown.ts'

/**
 * Writes an example to a file that is named for its document, on the lines that it has there, and gives the name.
 */
export function writeExample (project: string, { file, line, code }: Example): string {
  const name = `${file.replaceAll('/', '-')}-${line}.ts`

  writeFileSync(path.join(project, name), '\n'.repeat(line - 1) + code)

  return name
}

export function copyPrograms (project: string): void {
  cpSync(path.join(import.meta.dirname, 'programs'), project, { recursive: true })
}

/**
 * Type-checks `files` strictly, each as a module of its own.
 */
export function compile (project: string, files: string[], options: ts.CompilerOptions = {}): void {
  const program = ts.createProgram(files.map(file => path.join(project, file)), {
    strict: true,
    noEmit: true,
    target: ts.ScriptTarget.ES2024,
    module: ts.ModuleKind.NodeNext,
    moduleDetection: ts.ModuleDetectionKind.Force,
    verbatimModuleSyntax: true,
    allowImportingTsExtensions: true,
    typeRoots: [path.join(root, 'node_modules/@types')],
    types: ['node'],
    ...options
  })

  // Our declarations are checked too, or a type that they can't find would quietly be `any`.
  const checked = program.getSourceFiles()
    .filter(({ fileName }) => !fileName.includes('/node_modules/') || fileName.includes(`/node_modules/${PACKAGE}/dist/`))
  const diagnostics = [
    ...program.getOptionsDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...checked.flatMap(file => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
  ]
  const host = { getCurrentDirectory: () => project, getCanonicalFileName: String, getNewLine: () => '\n' }

  expectNoProblems(diagnostics.map(diagnostic => ts.formatDiagnostic(diagnostic, host).trimEnd()))
}

/**
 * Runs a file of programs/, and gives the number of its tests, which have all passed.
 */
export async function runTests (project: string, file: string): Promise<number> {
  const { stdout } = await run(process.execPath, ['--test-reporter=spec', file], { cwd: project })
  const passed = Number(/\bpass (\d+)/.exec(stdout)?.[1])

  expectNoProblems(passed > 0 ? [] : [`${file} ran no test.`, stdout])

  return passed
}
