// How each runtime runs the application in app/, from a project that has installed the packed package.
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { SourceMap } from 'node:module'
import path from 'node:path'
import { build } from 'esbuild'
import { installInEmptyProject, pack, run, specOf, temporaryDirectory } from '../package/pack.ts'
import { findNode, findRuntime } from './install.ts'
import type { DialReport } from './app/dial.ts'
import type { ImportReport } from './app/watch-import.ts'
import type { Listener } from './listener.ts'
import type { BuildOptions } from 'esbuild'

export interface Outcome {
  version: string
  onImport: ImportReport
  dial: DialReport
}

export type Launcher = (project: string, listener: Listener) => Promise<Outcome>

// Bun and Deno would otherwise report crashes and look for updates.
const QUIET = { DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', NO_COLOR: '1' }

export async function createProject (): Promise<string> {
  const libp2p = ['libp2p', '@libp2p/tcp', '@libp2p/websockets', '@libp2p/yamux', '@multiformats/multiaddr']
  const project = await installInEmptyProject([await pack(), ...libp2p.map(specOf)])

  cpSync(path.join(import.meta.dirname, 'app'), project, { recursive: true })

  return project
}

export function node (major: number): Launcher {
  return async (project, listener) => launch(await findNode(major), ['main.ts'], project, listener)
}

export function bundledNode (major: number, format: 'esm' | 'cjs'): Launcher {
  return async (project, listener) => {
    const program = await findNode(major)
    const file = format === 'esm' ? 'app.mjs' : 'app.cjs'

    return launch(program, [file], await bundle(project, 'main.ts', file, { platform: 'node', format }), listener)
  }
}

export const bun: Launcher = async (project, listener) => launch(await findRuntime('bun'), ['--no-install', 'main.ts'], project, listener)

export function deno (...permissions: string[]): Launcher {
  const args = ['run', '--no-prompt', '--cached-only', '--allow-net=127.0.0.1', '--allow-env', ...permissions, 'main.ts']

  return async (project, listener) => launch(await findRuntime('deno'), args, project, listener, { DENO_DIR: temporaryDirectory('deno') })
}

export const workerd: Launcher = async (project, listener) => {
  const program = await findRuntime('workerd')
  const version = await versionOf(program)

  // Resolved as Wrangler does it.
  const directory = await bundle(project, 'worker.ts', 'worker.js', { platform: 'browser', format: 'esm', conditions: ['workerd', 'worker'], sourcemap: 'external' })

  // The listener is all that the worker can reach.
  writeFileSync(path.join(directory, 'config.capnp'), `
    using Workerd = import "/workerd/workerd.capnp";

    const config :Workerd.Config = (services = [
      (name = "listener", external = (address = "127.0.0.1:${listener.webSocketPort}", http = ())),
      (name = "app", worker = (
        modules = [(name = "worker.js", esModule = embed "worker.js")],
        compatibilityDate = "${version}",
        compatibilityFlags = ["no_nodejs_compat", "no_nodejs_compat_v2"],
        bindings = [(name = "target", json = ${JSON.stringify(JSON.stringify(listener.webSocket))})],
        globalOutbound = "listener"
      ))
    ]);
  `)

  const { stdout } = await run(program, ['test', 'config.capnp', 'app'], { cwd: directory, timeout: 120_000 })
  const outcome: Outcome = { version, ...JSON.parse(stdout) }
  const map = new SourceMap(JSON.parse(readFileSync(path.join(directory, 'worker.js.map'), 'utf8')))

  for (const call of outcome.onImport.calls) {
    call.stack = call.stack.replace(/worker\.js:(\d+):(\d+)/g, (place, line, column) => {
      const origin = map.findOrigin(Number(line), Number(column))

      return 'fileName' in origin ? `${origin.fileName}:${origin.lineNumber}` : place
    })
  }

  return outcome
}

async function launch (program: string, args: string[], cwd: string, listener: Listener, env: NodeJS.ProcessEnv = {}): Promise<Outcome> {
  const { stdout } = await run(program, [...args, JSON.stringify(listener.tcp)], { cwd, env: { ...process.env, ...QUIET, ...env }, timeout: 120_000 })

  return { version: await versionOf(program), ...JSON.parse(stdout) }
}

/**
 * Puts the bundle in a new directory, from which no package can be found, and gives that directory.
 */
async function bundle (project: string, entry: string, file: string, options: BuildOptions): Promise<string> {
  const directory = temporaryDirectory('bundle')
  const { warnings } = await build({ absWorkingDir: project, entryPoints: [entry], outfile: path.join(directory, file), bundle: true, logLevel: 'silent', ...options })

  if (warnings.length > 0) {
    throw new Error(warnings.map(({ text, location }) => `esbuild warns of ${location?.file}:${location?.line}: ${text}`).join('\n'))
  }

  return directory
}

async function versionOf (program: string): Promise<string> {
  const { stdout } = await run(program, ['--version'])

  return /\d+[.-]\d+[.-]\d+/.exec(stdout)?.[0] ?? stdout.trim()
}
