// Checks the package as users get it.
//
//   npm run test:package [-- CHECK...]
import { parseArgs } from 'node:util'
import { checkBundleSize, checkTreeShaking } from './package/bundle-size.ts'
import { checkBundler } from './package/bundlers.ts'
import { checkExamples } from './package/examples.ts'
import { checkFreshClone, checkGitUrl, checkTarball } from './package/install.ts'
import { checkLinks } from './package/links.ts'
import { checkContents, checkPublint, checkTypeResolution } from './package/tarball.ts'

/** A check resolves with what it found, or rejects with what is wrong. */
const CHECKS = new Map<string, [about: string, check: () => Promise<string>]>([
  ['contents', ['the tarball holds what users need, and no more', checkContents]],
  ['publint', ['publint has nothing to say about the tarball', checkPublint]],
  ['attw', ['@arethetypeswrong/cli finds the types of every entry', checkTypeResolution]],
  ['size', ['the encrypters add at most 15 kB to what @libp2p/noise weighs', checkBundleSize]],
  ['tree-shaking', ["the plugin's bundle has no algorithm or pattern that it doesn't use", checkTreeShaking]],
  ['esbuild', ['esbuild bundles every entry, and the result runs in Chromium', async () => checkBundler('esbuild')]],
  ['vite', ['Vite bundles every entry, and the result runs in Chromium', async () => checkBundler('vite')]],
  ['webpack', ['webpack bundles every entry, and the result runs in Chromium', async () => checkBundler('webpack')]],
  ['examples', ['every example in the docs and in TSDoc compiles', checkExamples]],
  ['links', ['every relative link in the docs leads somewhere', checkLinks]],
  ['tarball', ["the tarball installs, and runs the README's example and the command", checkTarball]],
  ['clone', ['`npm ci && npm pack` on the last commit makes such a tarball', checkFreshClone]],
  ['git', ['the last commit installs from a git URL, and runs both too', checkGitUrl]]
])

const { positionals, values } = parseArgs({ strict: false, options: { help: { type: 'boolean', short: 'h' } } })
const unknown = [...positionals.filter(name => !CHECKS.has(name)), ...Object.keys(values).filter(name => name !== 'help').map(name => `--${name}`)]

if (unknown.length > 0) {
  process.stderr.write(`There is no check called ${unknown[0]}. There are: ${[...CHECKS.keys()].join(', ')}.\n`)
  process.exit(2)
}

if (values.help === true) {
  print('Usage: npm run test:package [-- CHECK...]\n')
  CHECKS.forEach(([about], name) => print(`  ${name.padEnd(14)}${about}`))
  process.exit(0)
}

// Leaving by `exit` removes the temporary directories, which a signal's own ending doesn't.
process.on('SIGINT', () => process.exit(130))
process.on('SIGTERM', () => process.exit(143))

const chosen = [...CHECKS].filter(([name]) => positionals.length === 0 || positionals.includes(name))
const failed: string[] = []

for (const [name, [about, check]] of chosen) {
  const start = performance.now()
  const line = (verdict: string, text: string): void => print(`${verdict.padEnd(6)}${name.padEnd(14)}${text} (${((performance.now() - start) / 1000).toFixed(0)} s)`)

  try {
    line('ok', await check())
  } catch (err) {
    failed.push(name)
    line('FAIL', `expected that ${about}`)
    print((err instanceof Error ? err.message : String(err)).replace(/^/gm, '      '))
  }
}

print(failed.length === 0 ? `\n${chosen.length} of ${CHECKS.size} checks were run, and all passed.` : `\nFailed: ${failed.join(', ')}.`)
process.exitCode = failed.length === 0 ? 0 : 1

function print (text: string): void {
  process.stdout.write(`${text}\n`)
}
