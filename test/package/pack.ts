// Packs the package and installs it as a user would. Nothing here uses a shell.
import { execFile } from 'node:child_process'
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'

export interface RunOptions {
  cwd?: string
  env?: NodeJS.ProcessEnv
  /** Milliseconds until the program is ended. */
  timeout?: number
}

export interface Output {
  stdout: string
  stderr: string
}

export const root = path.resolve(import.meta.dirname, '../..')

/**
 * Packs what is in dist/ now, without building it again, and gives the tarball's path.
 */
export async function pack (): Promise<string> {
  if (!existsSync(path.join(root, 'dist/src/index.js'))) {
    throw new Error('There is nothing to pack. Run `npm run build` first.')
  }

  const destination = temporaryDirectory('tarball')
  const { stdout } = await npm(['pack', '--ignore-scripts', '--json', '--pack-destination', destination])

  return path.join(destination, JSON.parse(stdout)[0].filename)
}

/**
 * Runs `npm install` in a new, empty project and gives its path.
 *
 * @param args - package specs, such as a tarball's path or a git URL, and any flags
 */
export async function installInEmptyProject (args: string[]): Promise<string> {
  const project = temporaryDirectory('project')

  writeFileSync(path.join(project, 'package.json'), JSON.stringify({ name: 'user', private: true, type: 'module' }))
  await npm(['install', ...args], { cwd: project })

  return project
}

/**
 * The spec of a package at the version that our package.json asks for.
 */
export function specOf (name: string): string {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'))
  const range: string | undefined = dependencies[name] ?? devDependencies[name]

  if (range == null) {
    throw new Error(`package.json does not name ${name}.`)
  }

  return `${name}@${range}`
}

/**
 * Runs npm on this Node. Its script is run directly, since on Windows `npm` is a batch file.
 */
export async function npm (args: string[], options: RunOptions = {}): Promise<Output> {
  const bundled = path.join(path.dirname(process.execPath), process.platform === 'win32' ? '.' : '../lib', 'node_modules/npm/bin/npm-cli.js')
  const script = [bundled, process.env.npm_execpath].find(file => file != null && existsSync(file))

  if (script == null) {
    throw new Error('Could not find npm. Run this through an npm script.')
  }

  // The log level is given because `npm run --silent` hands its own down, which would hide a failure's cause.
  const flags = ['--loglevel=warn', '--no-audit', '--no-fund', '--no-update-notifier']

  return run(process.execPath, [script, ...flags, ...args], { timeout: 900_000, env: userEnvironment(), ...options })
}

/**
 * An npm script has our own tools on its PATH, where they would stand in for one that an install left out.
 */
function userEnvironment (): NodeJS.ProcessEnv {
  const name = Object.keys(process.env).find(key => key.toUpperCase() === 'PATH') ?? 'PATH'
  const folders = (process.env[name] ?? '').split(path.delimiter).filter(folder => !folder.endsWith(path.join('node_modules', '.bin')))

  // Vite sets NODE_ENV in this process, and `production` makes npm leave out the development packages.
  return { ...process.env, NODE_ENV: undefined, [name]: [path.dirname(process.execPath), ...folders].join(path.delimiter) }
}

/**
 * Runs a program to its end. If it fails, the error holds what it printed.
 */
export async function run (file: string, args: string[], { cwd = root, env, timeout = 300_000 }: RunOptions = {}): Promise<Output> {
  return new Promise((resolve, reject) => {
    const child = execFile(file, args, { cwd, env, timeout, maxBuffer: 64 * 1024 * 1024 }, (err, stdout, stderr) => {
      if (err == null) {
        resolve({ stdout, stderr })
      } else {
        const cause = err.killed === true ? `no end after ${timeout / 1000} s` : err.code ?? err.signal

        reject(new Error(`${[path.basename(file), ...args].join(' ')} failed (${cause})\n${stdout}${stderr}`.trimEnd()))
      }
    })

    child.stdin?.end()
  })
}

let scratch: string | undefined

/**
 * Makes a directory outside the repository, so that nothing in it finds our
 * node_modules. It is removed when this process exits.
 */
export function temporaryDirectory (name: string): string {
  if (scratch == null) {
    const directory = realpathSync(mkdtempSync(path.join(tmpdir(), 'noise-hfs-')))

    process.once('exit', () => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }))
    scratch = directory
  }

  return mkdtempSync(path.join(scratch, `${name}-`))
}
