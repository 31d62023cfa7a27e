// Checks the package as users get it.
//
//   npm run test:package [-- --quick | CHECK...]
import { parseArgs } from 'node:util'
import { checkBundleSize, checkTreeShaking } from './bundle-size.ts'
import { checkBundler } from './bundlers.ts'
import { checkExamples } from './examples.ts'
import { checkFreshClone, checkGitUrl, checkTarball } from './install.ts'
import { checkInJsdom } from './jsdom.ts'
import { checkOnLibp2p, checkOnLibp2p2 } from './libp2p-versions.ts'
import { checkLinks } from './links.ts'
import { checkProbe } from './probe.ts'
import { Skipped } from './problems.ts'
import { checkReleases } from './release.ts'
import { checkContents, checkPublint, checkTypeResolution } from './tarball.ts'

/** A check resolves with what it found, or rejects with what is wrong. */
const CHECKS = new Map<string, [about: string, check: () => Promise<string>]>([
  ['contents', ['the tarball holds what users need and no more, and its links lead somewhere', checkContents]],
  ['publint', ['publint has nothing to say about the tarball', checkPublint]],
  ['attw', ['@arethetypeswrong/cli finds the types of every entry', checkTypeResolution]],
  ['size', ['the encrypters add at most 24 kB to what @libp2p/noise weighs', checkBundleSize]],
  ['tree-shaking', ["the plugin's bundle has no algorithm or pattern that it doesn't use", checkTreeShaking]],
  ['esbuild', ['esbuild bundles every entry, and the result runs in Chromium', async () => checkBundler('esbuild')]],
  ['vite', ['Vite bundles every entry, and the result runs in Chromium', async () => checkBundler('vite')]],
  ['webpack', ['webpack bundles every entry, and the result runs in Chromium', async () => checkBundler('webpack')]],
  ['jsdom', ['it takes Buffers in Vitest with jsdom', checkInJsdom]],
  ['examples', ['every example in the docs and in TSDoc compiles, and those that stand alone run', checkExamples]],
  ['links', ['every relative link in the docs leads somewhere', checkLinks]],
  ['tarball', ["the tarball installs, and runs the README's example and the command", checkTarball]],
  ['probe', ['the installed `probe` says what it lacks, and judges each kind of listener', checkProbe]],
  ['libp2p-2', ['a node on libp2p 2 fails to start, and says why', checkOnLibp2p2]],
  ['libp2p-3.0.0', ['it fits an application on the oldest libp2p 3', async () => checkOnLibp2p('3.0.0', '2025-10-04', '11')]],
  ['libp2p-3.1.6', ["it fits an application on Lodestar's libp2p", async () => checkOnLibp2p('3.1.6', '2026-03-14')]],
  ['libp2p-3.3.2', ['it fits an application on libp2p 3.3.2', async () => checkOnLibp2p('3.3.2', '2026-05-28', '12')]],
  ['libp2p-newest', ['it fits an application on the newest libp2p 3', async () => checkOnLibp2p('3')]],
  ['release', ['it connects to each release in NOISE_RELEASES, opens what that stored, and keeps its types', checkReleases]],
  ['clone', ['`npm ci && npm pack` on the last commit makes such a tarball', checkFreshClone]],
  ['git', ['the last commit installs from a git URL, and runs both too', checkGitUrl]]
])

/** Each installs all the development packages again, which takes minutes. */
const SLOW = ['clone', 'git']

const options = { help: { type: 'boolean', short: 'h' }, quick: { type: 'boolean' } } as const
const { positionals, values } = parseArgs({ strict: false, options })
const unknown = [...positionals.filter(name => !CHECKS.has(name)), ...Object.keys(values).filter(name => !(name in options)).map(name => `--${name}`)]

if (unknown.length > 0) {
  process.stderr.write(`There is no check called ${unknown[0]}. There are: ${[...CHECKS.keys()].join(', ')}.\n`)
  process.exit(2)
}

if (values.help === true) {
  print(`Usage: npm run test:package [-- --quick | CHECK...]\n\n--quick leaves out ${SLOW.join(' and ')}.\n`)
  CHECKS.forEach(([about], name) => print(`  ${name.padEnd(15)}${about}`))
  process.exit(0)
}

// Leaving by `exit` removes the temporary directories, which a signal's own ending doesn't.
process.on('SIGINT', () => process.exit(130))
process.on('SIGTERM', () => process.exit(143))

const leftOut = values.quick === true ? SLOW : []
const chosen = [...CHECKS].filter(([name]) => positionals.length === 0 ? !leftOut.includes(name) : positionals.includes(name))
const failed: string[] = []
const skipped: string[] = []

for (const [name, [about, check]] of chosen) {
  const start = performance.now()
  const line = (verdict: string, text: string): void => print(`${verdict.padEnd(6)}${name.padEnd(15)}${text} (${((performance.now() - start) / 1000).toFixed(0)} s)`)

  try {
    line('ok', await check())
  } catch (err) {
    if (err instanceof Skipped) {
      skipped.push(name)
      line('skip', err.message)
      continue
    }

    failed.push(name)
    line('FAIL', `expected that ${about}`)
    print((err instanceof Error ? err.message : String(err)).replace(/^/gm, '      '))
  }
}

print(`\n${chosen.length - failed.length - skipped.length} of ${chosen.length} checks passed.`)
print(`Failed: ${failed.join(', ') || 'none'}. Skipped: ${skipped.join(', ') || 'none'}.`)
process.exitCode = failed.length === 0 ? 0 : 1

function print (text: string): void {
  process.stdout.write(`${text}\n`)
}
