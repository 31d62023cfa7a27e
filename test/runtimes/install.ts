// Finds each runtime, and installs it under tools/ on first use.
import { existsSync, globSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { NotInstalledError } from '../browsers/launch-browser.ts'
import { npm, run } from '../package/pack.ts'

const TOOLS = path.join(import.meta.dirname, 'tools')
const WINDOWS = process.platform === 'win32'

// The makers' install scripts only copy these, so they need not run.
const PROGRAMS = {
  bun: '@oven/bun-*/bin/bun',
  deno: '@deno/*/deno',
  workerd: '@cloudflare/workerd-*/bin/workerd'
}

/**
 * The program from its maker's npm package, at the version in tools/package.json.
 */
export async function findRuntime (name: keyof typeof PROGRAMS): Promise<string> {
  const modules = path.join(TOOLS, 'node_modules')
  const stamp = path.join(modules, '.installed')
  const lock = readFileSync(path.join(TOOLS, 'package-lock.json'), 'utf8')

  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== lock) {
    await npm(['ci', '--ignore-scripts', '--include=dev'], { cwd: TOOLS })
    writeFileSync(stamp, lock)
  }

  const [program] = globSync(`${PROGRAMS[name]}${WINDOWS ? '.exe' : ''}`, { cwd: modules }).sort((a, b) => a.length - b.length)

  if (program == null) {
    throw new NotInstalledError(`npm has no ${name} for ${process.platform} on ${process.arch}.`)
  }

  return path.join(modules, program)
}

/**
 * A Node of this major version: the one that `NODE_22_PATH` or its like names, this one, or conda-forge's.
 */
export async function findNode (major: number): Promise<string> {
  const variable = `NODE_${major}_PATH`
  const isThis = process.versions.node.startsWith(`${major}.`)
  const program = process.env[variable] ?? (isThis ? process.execPath : await nodeFromCondaForge(major, variable))
  const { stdout } = await run(program, ['--version'])

  if (!stdout.startsWith(`v${major}.`)) {
    throw new Error(`${program} is Node ${stdout.trim()}, not ${major}.`)
  }

  return program
}

async function nodeFromCondaForge (major: number, variable: string): Promise<string> {
  const prefix = path.join(TOOLS, '.node', String(major))
  const finished = path.join(prefix, 'finished')

  if (!existsSync(finished)) {
    await run('micromamba', ['--version']).catch(() => {
      throw new NotInstalledError(`Could not find Node ${major}. Set ${variable} to its path, or install micromamba to have it fetched.`)
    })
    await run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', `nodejs=${major}`])
    writeFileSync(finished, '')
  }

  return path.join(prefix, WINDOWS ? 'node.exe' : 'bin/node')
}
