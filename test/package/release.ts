// Holds today's package to the promises of the released one, whose tarball NOISE_RELEASE names.
import { readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import ts from 'typescript'
import { compile, copyPrograms, runTests } from './compile.ts'
import { installInEmptyProject, specOf } from './pack.ts'
import { Skipped, expectNoProblems } from './problems.ts'
import { ENTRIES, PACKAGE, tarball } from './tarball.ts'

const PARTNERS = ['libp2p', '@libp2p/mplex', '@libp2p/tcp', '@libp2p/yamux', 'datastore-core', 'datastore-fs']

export async function checkRelease (): Promise<string> {
  const release = process.env.NOISE_RELEASE ?? ''

  if (release === '') {
    throw new Skipped('NOISE_RELEASE does not name the tarball of the release')
  }

  const project = await installInEmptyProject([await tarball(), `released@file:${path.resolve(release)}`, ...PARTNERS.map(specOf)])

  copyPrograms(project)

  // The same program is compiled against the release, to show that it was one that users could write.
  const program = readFileSync(path.join(project, 'released-types.ts'), 'utf8')

  writeFileSync(path.join(project, 'control.ts'), program.replaceAll(`'${PACKAGE}`, "'released"))
  compile(project, ['control.ts', 'released-types.ts'])

  const [before, now] = ['released', PACKAGE].map(name => declaredNames(project, name))

  expectNoProblems(before.filter(name => !now.includes(name)).map(name => `${name} was released, and is gone.`))

  return `${before.length} names and members are kept, its program compiles, ${await runTests(project, 'with-release.ts')} tests pass`
}

/** Every export of every entry, types included, and the public members of each. */
function declaredNames (project: string, name: string): string[] {
  const home = path.join(project, 'node_modules', name)
  const { exports } = JSON.parse(readFileSync(path.join(home, 'package.json'), 'utf8'))
  const files = ENTRIES.map(entry => path.join(home, exports[`.${entry}`].types))
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [] })
  const checker = program.getTypeChecker()

  return files.flatMap((file, index) => {
    const entry = checker.getSymbolAtLocation(program.getSourceFile(file) as ts.SourceFile) as ts.Symbol

    return checker.getExportsOfModule(entry).flatMap(symbol => {
      // The compiler's names for private and symbol-keyed members differ from one program to the next.
      const members = checker.getDeclaredTypeOfSymbol(symbol).getProperties().filter(member => !/^(#|__)/.test(member.name))

      return [symbol.name, ...members.map(member => `${symbol.name}.${member.name}`)].map(found => `${found} of ${PACKAGE}${ENTRIES[index]}`)
    })
  })
}
