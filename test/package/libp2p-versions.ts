// Adds the package to applications on several releases of libp2p. `npm install --before` gives each one the
// packages of its time, as the lock file of an application that was set up then would.
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { compile, copyPrograms, runTests, writeExample } from './compile.ts'
import { importedPackages } from './examples.ts'
import { readDocument } from './markdown.ts'
import { installInEmptyProject, npm, run } from './pack.ts'
import { expectNoProblems } from './problems.ts'
import { tarball } from './tarball.ts'

/** What programs/ imports besides libp2p and its own dependencies. */
const PARTNERS = ['@chainsafe/libp2p-noise', '@libp2p/mplex', '@libp2p/tcp', '@libp2p/tls', '@libp2p/websockets', '@libp2p/yamux']

/** The packages whose types pass between an application, its muxers and its datastore. */
const SHARED = /(^|\/)node_modules\/(libp2p|@libp2p\/[^/]+|@multiformats\/multiaddr|interface-datastore)$/

/** `level` is the range of datastore-level that has this libp2p's interface-datastore. The newest of its time may not. */
export async function checkOnLibp2p (version: string, before?: string, level = 'latest'): Promise<string> {
  const documents = await Promise.all(['README.md', 'docs/downgrade.md'].map(async file => readDocument(file)))
  const examples = documents.flatMap(document => document.examples)
  const others = [...PARTNERS, ...importedPackages(examples).filter(name => !['libp2p', 'datastore-level'].includes(name))]
  const project = await installInEmptyProject([`libp2p@${version}`, `datastore-level@${level}`, ...others, ...before == null ? [] : ['--before', before]])
  const own = sharedPackages(project)

  await npm(['install', await tarball()], { cwd: project })

  const now = sharedPackages(project)

  expectNoProblems([...new Set([...own.keys(), ...now.keys()])]
    .filter(place => own.get(place) !== now.get(place))
    .map(place => `Adding the package changed ${place} from ${own.get(place) ?? 'nothing'} to ${now.get(place) ?? 'nothing'}.`))

  copyPrograms(project)
  compile(project, ['on-libp2p-3.ts', ...examples.map(example => writeExample(project, example))])

  // An example may leave its node running. One that declares what its reader supplies can only be compiled.
  const runnable = examples.filter(({ code }) => !/^declare /m.test(code))

  expectNoProblems(runnable.some(({ code }) => code.includes('postQuantumPolicy(')) ? [] : ['No example of the policy can be run.'])

  for (const example of runnable) {
    await run(process.execPath, [writeExample(project, { ...example, code: `${example.code};process.exit()` })], { cwd: project })
  }

  const tests = await runTests(project, 'on-libp2p-3.ts')

  return `libp2p ${own.get('node_modules/libp2p')} keeps @libp2p/interface ${own.get('node_modules/@libp2p/interface')}; ` +
    `${examples.length} examples compile, ${runnable.length} run, ${tests} tests pass`
}

export async function checkOnLibp2p2 (): Promise<string> {
  const project = await installInEmptyProject(['libp2p@2.10.0', await tarball()])

  copyPrograms(project)

  return `${await runTests(project, 'on-libp2p-2.ts')} set-ups fail to start, and name the version needed`
}

function sharedPackages (project: string): Map<string, string> {
  const lock: { packages: Record<string, { version: string }> } = JSON.parse(readFileSync(path.join(project, 'package-lock.json'), 'utf8'))

  return new Map(Object.entries(lock.packages).filter(([place]) => SHARED.test(place)).map(([place, { version }]) => [place, version]))
}
