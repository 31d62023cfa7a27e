import { existsSync } from 'node:fs'
import path from 'node:path'
import { Program, formatTranscript } from './program.ts'
import type { Results } from './results.ts'

const BUILD_TIME_LIMIT_MS = 20 * 60_000

const windows = process.platform === 'win32'

export const INTEROP = path.dirname(import.meta.dirname)

export const BUILD_FOLDER = path.join(INTEROP, '.build')

const CARGO_TARGET = path.join(INTEROP, 'rust', 'target')
const VENV = path.join(BUILD_FOLDER, 'venv')
const VENV_PYTHON = path.join(VENV, windows ? 'Scripts/python.exe' : 'bin/python')
const PYTHON = windows ? 'python' : 'python3'

/**
 * A foreign program, and how to get it from its locked sources
 */
export interface Build {
  name: string

  /** The folder under interop/ that the commands run in */
  folder: string

  /** Prints the toolchain's version. If it can't, whatever needs the build is skipped. */
  toolchain: string[]
  steps: string[][]

  /** Prints the versions of what went into it */
  contents: string[]
  program: string[]
}

export type BuildOutcome =
  { status: 'built' } |
  { status: 'skipped' | 'failed', reason: string }

export const BUILDS = {
  rustPeer: cargo('peer', 'rust', 'release'),
  snowVectors: cargo('snow-vectors', 'rust', 'release'),
  // Optimising these four would take far longer than they run.
  clatter: cargo('clatter-driver', 'rust/clatter-driver', 'dev'),
  rustStock: cargo('stock', 'rust', 'dev', 'nodes'),
  rustHost: cargo('host', 'rust', 'dev', 'nodes'),
  rustTls: cargo('tls', 'rust', 'dev', 'nodes'),
  goPeer: go('peer'),
  goHost: go('host'),
  goStock: go('stock'),
  goTls: go('tls'),
  pythonStock: {
    name: 'python-stock',
    folder: 'python',
    toolchain: [PYTHON, '--version'],
    steps: [
      ...existsSync(VENV_PYTHON) ? [] : [[PYTHON, '-m', 'venv', VENV]],
      [VENV_PYTHON, '-m', 'pip', 'install', '--requirement', 'requirements.txt']
    ],
    contents: [VENV_PYTHON, '-m', 'pip', 'freeze'],
    program: [VENV_PYTHON, path.join(INTEROP, 'python', 'stock.py')]
  }
} satisfies Record<string, Build>

/**
 * Builds it, or lets the toolchain find that it is up to date, and records its versions
 */
export async function make (build: Build, results: Results): Promise<BuildOutcome> {
  const cwd = path.join(INTEROP, build.folder)
  const toolchain = await new Program({ argv: build.toolchain, cwd }, BUILD_TIME_LIMIT_MS).ended

  if (toolchain.failure != null) {
    return { status: 'skipped', reason: `${build.toolchain[0]} ${toolchain.failure}` }
  }

  let log = ''
  let contents = ''

  for (const argv of [...build.steps, build.contents]) {
    const transcript = await new Program({ argv, cwd }, BUILD_TIME_LIMIT_MS).ended

    log += formatTranscript(transcript)
    contents = transcript.stdout
    const file = results.write(`builds/${build.name}.log`, log)

    if (transcript.failure != null) {
      return { status: 'failed', reason: `${build.name} did not build, see ${file}` }
    }
  }

  results.addVersions(build.name, `${toolchain.stdout}${contents}`)

  return { status: 'built' }
}

function cargo (name: string, folder: string, profile: 'release' | 'dev', crate: string = name): Build {
  return {
    name: `rust-${name}`,
    folder,
    toolchain: ['cargo', '--version'],
    steps: [['cargo', 'build', '--locked', '--package', crate, '--profile', profile, '--target-dir', CARGO_TARGET]],
    contents: ['cargo', 'tree', '--locked', '--package', crate, '--depth', '1', '--edges', 'normal'],
    program: [executable(CARGO_TARGET, profile === 'dev' ? 'debug' : profile, name)]
  }
}

function go (name: string): Build {
  const program = executable(BUILD_FOLDER, 'go', name)

  return {
    name: `go-${name}`,
    folder: 'go',
    toolchain: ['go', 'version'],
    steps: [['go', 'build', '-o', program, `./cmd/${name}`]],
    contents: ['go', 'version', '-m', program],
    program: [program]
  }
}

function executable (...parts: string[]): string {
  return `${path.join(...parts)}${windows ? '.exe' : ''}`
}
