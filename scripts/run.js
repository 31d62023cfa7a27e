// Runs a development command on a Node that can run it, with the packages installed.
//
//   node scripts/run.js aegir|eslint|tsc|npm [ARGS...]
//   node scripts/run.js [NODE FLAGS...] FILE [ARGS...]
//
// It has no dependencies and uses no shell, since it runs before anything is installed.
import { spawn, spawnSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { constants } from 'node:os'
import path from 'node:path'
import { fileURLToPath } from 'node:url'

const root = path.dirname(path.dirname(fileURLToPath(import.meta.url)))
const modules = path.join(root, 'node_modules')
const windows = process.platform === 'win32'

/** @type {Record<string, string | undefined>} */
const TOOL_PACKAGES = { aegir: 'aegir', eslint: 'eslint', tsc: 'typescript' }

const [command, ...args] = process.argv.slice(2)

if (command == null) {
  fail('Usage: node scripts/run.js aegir|eslint|tsc|npm|FILE [ARGS...]')
}

const node = runsTypeScript(process.versions.node) ? process.execPath : fetchNode()
const env = { ...process.env }
const pathName = Object.keys(env).find(name => name.toUpperCase() === 'PATH') ?? 'PATH'
env[pathName] = [path.dirname(node), env[pathName]].join(path.delimiter)

if (!hasPackages()) {
  setUp('Installing the packages', node, [npmScript(), 'ci', '--ignore-scripts', '--include=dev'])
}

const child = spawn(node, [scriptOf(command), ...args], { env, stdio: 'inherit' })

for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM'])) {
  process.on(signal, () => child.kill(signal))
}

child.on('error', err => fail(`Could not start ${node}: ${err.message}`))
child.on('exit', (code, signal) => process.exit(signal == null ? code : 128 + constants.signals[signal]))

/**
 * libp2p needs Node 22, and running TypeScript sources needs 22.18 or 23.6.
 *
 * @param {string} version
 */
function runsTypeScript (version) {
  const [major, minor] = version.split('.').map(Number)

  return major >= 24 || (major === 23 && minor >= 6) || (major === 22 && minor >= 18)
}

function fetchNode () {
  const prefix = path.join(root, '.node')
  const finished = path.join(prefix, 'finished')

  if (!existsSync(finished)) {
    if (spawnSync('micromamba', ['--version']).status !== 0) {
      fail(`This project needs Node 22.18 or later (24 is best), and this is Node ${process.versions.node}.`)
    }

    setUp('Getting Node 24 from conda-forge', 'micromamba', [
      'create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', 'nodejs=24'
    ], process.env)
    writeFileSync(finished, '')
  }

  return windows ? path.join(prefix, 'node.exe') : path.join(prefix, 'bin', 'node')
}

function hasPackages () {
  const { dependencies, devDependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'))

  // npm writes .package-lock.json last, so an interrupted install is made again. So is one without the development packages.
  return ['.package-lock.json', ...Object.keys({ ...dependencies, ...devDependencies })].every(name => existsSync(path.join(modules, name)))
}

function npmScript () {
  const bundled = path.join(path.dirname(node), windows ? '.' : '../lib', 'node_modules/npm/bin/npm-cli.js')

  return [bundled, process.env.npm_execpath].find(file => file != null && existsSync(file)) ??
    fail('Could not find npm. Run this through an npm script.')
}

/**
 * @param {string} name
 */
function scriptOf (name) {
  const tool = TOOL_PACKAGES[name]

  if (tool == null) {
    return name === 'npm' ? npmScript() : name
  }

  const { bin } = JSON.parse(readFileSync(path.join(modules, tool, 'package.json'), 'utf8'))

  return path.join(modules, tool, bin[name])
}

/**
 * Everything goes to standard error, since programs read some commands' output.
 *
 * @param {string} step
 * @param {string} file
 * @param {string[]} fileArgs
 * @param {NodeJS.ProcessEnv} stepEnv
 */
function setUp (step, file, fileArgs, stepEnv = env) {
  process.stderr.write(`${step}...\n`)
  const { status, error } = spawnSync(file, fileArgs, { cwd: root, env: stepEnv, stdio: ['ignore', 2, 2] })

  if (status !== 0) {
    fail(`${step} failed: ${error?.message ?? `exit code ${status}`}.`)
  }
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail (message) {
  process.stderr.write(`${message}\n`)
  process.exit(1)
}
