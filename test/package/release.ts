// Holds today's package to the promises of the released ones, whose tarballs are in the folder that NOISE_RELEASES names.
import { cpSync, readFileSync, readdirSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import ts from 'typescript'
import { compile, copyPrograms, runTests } from './compile.ts'
import { installInEmptyProject, root, specOf } from './pack.ts'
import { Skipped, expectNoProblems } from './problems.ts'
import { ENTRIES, PACKAGE, tarball } from './tarball.ts'

interface DeclaredName {
  /** An export such as `Suite`, or a member such as `Suite.name`. */
  name: string
  entry: string
}

const PARTNERS = [
  'libp2p', '@libp2p/circuit-relay-v2', '@libp2p/identify', '@libp2p/mplex', '@libp2p/tcp', '@libp2p/tls', '@libp2p/webrtc', '@libp2p/yamux',
  'datastore-core', 'datastore-fs'
]

export async function checkReleases (): Promise<string> {
  const folder = process.env.NOISE_RELEASES ?? ''

  if (folder === '') {
    throw new Skipped('NOISE_RELEASES does not name a folder of released tarballs')
  }

  const files = readdirSync(folder).filter(file => file.endsWith('.tgz')).sort()

  if (files.length === 0) {
    throw new Error(`NOISE_RELEASES names ${folder}, which holds no .tgz file.`)
  }

  const findings: string[] = []
  const problems: string[] = []

  await Promise.all(files.map(async file => {
    try {
      findings.push(`${file}: ${await checkRelease(path.resolve(folder, file))}`)
    } catch (err) {
      problems.push(`Against ${file}:\n${(err as Error).message}`)
    }
  }))

  expectNoProblems(problems)

  return findings.sort().join('; ')
}

async function checkRelease (release: string): Promise<string> {
  const changelog = readFileSync(path.join(root, 'CHANGELOG.md'), 'utf8')
  // @libp2p/webrtc would otherwise bring the whole of React Native.
  const project = await installInEmptyProject([await tarball(), `released@file:${release}`, ...PARTNERS.map(specOf), '--legacy-peer-deps'])

  copyPrograms(project)

  // The WebRTC program shares fixtures with the other tests, so it keeps its place among them.
  for (const folder of ['test/package/programs', 'test/fixtures']) {
    cpSync(path.join(root, folder), path.join(project, folder), { recursive: true })
  }

  // The same program is compiled against the release, to show that it was one that users could write.
  const program = readFileSync(path.join(project, 'released-types.ts'), 'utf8')

  writeFileSync(path.join(project, 'control.ts'), program.replaceAll(`'${PACKAGE}`, "'released"))
  compile(project, ['control.ts', 'released-types.ts'])

  const [before, now] = ['released', PACKAGE].map(name => declaredNames(project, name))
  const gone = before.filter(old => !now.some(({ name, entry }) => name === old.name && entry === old.entry))
  const unannounced = gone.filter(({ name }) => !changelog.includes(`\`${name}\``))

  expectNoProblems(unannounced.map(({ name, entry }) => `\`${name}\` of ${entry} is gone, and CHANGELOG.md does not name it.`))

  const passed = await runTests(project, 'with-release.ts') + await runTests(project, 'test/package/programs/webrtc-with-release.ts')

  return `${before.length - gone.length} of ${before.length} names and members are kept, its program compiles, ${passed} tests pass`
}

/** Every export of every entry, types included, and the public members of each. */
function declaredNames (project: string, name: string): DeclaredName[] {
  const home = path.join(project, 'node_modules', name)
  const { exports } = JSON.parse(readFileSync(path.join(home, 'package.json'), 'utf8'))
  const entries = ENTRIES.filter(entry => `.${entry}` in exports)
  const files = entries.map(entry => path.join(home, exports[`.${entry}`].types))
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [] })
  const checker = program.getTypeChecker()

  return files.flatMap((file, index) => {
    const entry = checker.getSymbolAtLocation(program.getSourceFile(file) as ts.SourceFile) as ts.Symbol

    return checker.getExportsOfModule(entry).flatMap(symbol => {
      // The compiler's names for private and symbol-keyed members differ from one program to the next.
      const members = checker.getDeclaredTypeOfSymbol(symbol).getProperties().filter(member => !/^(#|__)/.test(member.name))
      const names = [symbol.name, ...members.map(member => `${symbol.name}.${member.name}`)]

      return names.map(found => ({ name: found, entry: PACKAGE + entries[index] }))
    })
  })
}
