// Builds the foreign peers, runs every check, and prints the tables. See README.md.
import { existsSync } from 'node:fs'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { BUILD_FOLDER, INTEROP, make } from './runner/builds.ts'
import { readPeersFile } from './runner/peers-file.ts'
import { count, formatSection, formatTotals } from './runner/report.ts'
import { Results } from './runner/results.ts'
import { runSection } from './runner/section.ts'
import { controls } from './runner/sections/controls.ts'
import { BUILT_IN_PEERS, binding, handshakes, identityBinding, npmCommands } from './runner/sections/handshakes.ts'
import { hybridFamily } from './runner/sections/hybrid-family.ts'
import { draftId, muxers, nodes } from './runner/sections/nodes.ts'
import { pipelining } from './runner/sections/pipelining.ts'
import { probe } from './runner/sections/probe.ts'
import { proofs } from './runner/sections/proofs.ts'
import { tls } from './runner/sections/tls.ts'
import { vectors } from './runner/sections/vectors.ts'
import { describeOurSide, recordOurVersions } from './runner/versions.ts'
import type { Build, BuildOutcome } from './runner/builds.ts'
import type { Peer } from './runner/peers.ts'
import type { Outcome, Section } from './runner/section.ts'

const SECTIONS: Record<string, (extraPeers: Peer[]) => Section> = {
  handshakes,
  binding,
  identity: identityBinding,
  npm: npmCommands,
  controls,
  nodes,
  muxers,
  draft: draftId,
  tls,
  proofs,
  pipelining,
  probe,
  vectors,
  clatter: hybridFamily
}

const USAGE = `Usage: npm run interop -- [options]

  --only A,B      run these sections: ${Object.keys(SECTIONS).join(', ')}
  --peers FILE    add your own peers (default: interop/peers.json, if it exists)
  --no-skip       count a missing toolchain as a failure
  --results DIR   keep logs and versions here (default: a new folder in interop/results)
`

// Most of a run's time is Node loading the same modules again, and this halves it.
process.env.NODE_COMPILE_CACHE ??= path.join(BUILD_FOLDER, 'node-cache')

// Leaving through exit() is what stops the programs that are still running.
process.on('SIGINT', () => process.exit(130))
process.on('SIGTERM', () => process.exit(143))

try {
  process.exitCode = await main() ? 0 : 1
} catch (err) {
  process.stderr.write(`${(err as Error).message}\n`)
  process.exit(2)
}

async function main (): Promise<boolean> {
  const { values: options } = parseArgs({
    options: {
      only: { type: 'string' },
      peers: { type: 'string' },
      'no-skip': { type: 'boolean', default: false },
      results: { type: 'string' },
      help: { type: 'boolean', default: false }
    }
  })

  if (options.help) {
    process.stdout.write(USAGE)
    return true
  }

  const sections = chooseSections(options.only, extraPeers(options.peers))
  const results = new Results(options.results == null ? newResultsFolder() : fromCaller(options.results))
  const outcomes = await runAll(sections, results)

  if (options['no-skip'] && count(outcomes, 'skipped') > 0) {
    process.stderr.write('Some checks were skipped, and --no-skip forbids that.\n')
    return false
  }

  return count(outcomes, 'failed') === 0
}

async function runAll (sections: Map<string, Section>, results: Results): Promise<Outcome[]> {
  const built = new Map<Build, BuildOutcome>()
  const outcomes: Outcome[] = []
  let report = ''

  function print (text: string): void {
    process.stdout.write(text)
    report += text
    results.write('report.md', report)
  }

  await recordOurVersions(results)

  for (const build of new Set([...sections.values()].flatMap(({ checks }) => checks.flatMap(({ needs }) => needs)))) {
    process.stderr.write(`Building ${build.name}...\n`)
    built.set(build, await make(build, results))
  }

  print(await describeOurSide())

  for (const [name, section] of sections) {
    const ofSection = await runSection(name, section, built, results)

    print(formatSection(section, ofSection))
    outcomes.push(...ofSection)
  }

  print(formatTotals(outcomes))
  process.stderr.write(`Logs and versions are in ${results.folder}\n`)

  return outcomes
}

function chooseSections (only: string | undefined, peers: Peer[]): Map<string, Section> {
  return new Map((only?.split(',') ?? Object.keys(SECTIONS)).map(name => {
    if (!Object.hasOwn(SECTIONS, name)) {
      throw new Error(`There is no section "${name}".\n\n${USAGE}`)
    }

    return [name, SECTIONS[name](peers)]
  }))
}

function extraPeers (given?: string): Peer[] {
  const file = given == null ? path.join(INTEROP, 'peers.json') : fromCaller(given)

  return given != null || existsSync(file) ? readPeersFile(file, BUILT_IN_PEERS.map(({ name }) => name)) : []
}

/**
 * npm runs scripts in the package's root, but the user typed the path somewhere else
 */
function fromCaller (file: string): string {
  return path.resolve(process.env.INIT_CWD ?? '.', file)
}

function newResultsFolder (): string {
  return path.join(INTEROP, 'results', new Date().toISOString().replaceAll(':', '-'))
}
