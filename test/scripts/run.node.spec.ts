import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { expect } from 'aegir/chai'
import type { SpawnSyncReturns } from 'node:child_process'

const LAUNCHER = path.join(import.meta.dirname, '../../scripts/run.js')

const SIGNALS = ['SIGINT', 'SIGTERM'] as const

// Windows has no signals to pass on, and can't run a script in micromamba's place.
const itOnUnix = process.platform === 'win32' ? it.skip : it

describe('scripts/run.js', () => {
  let project: string

  function write (file: string, contents: string | object): void {
    mkdirSync(path.dirname(path.join(project, file)), { recursive: true })
    writeFileSync(path.join(project, file), typeof contents === 'string' ? contents : JSON.stringify(contents), { mode: 0o755 })
  }

  /** Runs the launcher from another folder, with only the project's bin/ on the PATH, as if on Node `version`. */
  function launch (args: string[], { version = process.versions.node, env = {} } = {}): SpawnSyncReturns<string> {
    const pretend = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '${version}' })`
    const inherited = Object.entries(process.env).filter(([name]) => !/^(path|npm_config_.*)$/i.test(name))

    return spawnSync(process.execPath, ['--import', pretend, path.join(project, 'scripts/run.js'), ...args], {
      cwd: tmpdir(),
      encoding: 'utf8',
      env: { ...Object.fromEntries(inherited), PATH: path.join(project, 'bin'), npm_config_offline: 'true', npm_config_cache: path.join(project, 'cache'), ...env }
    })
  }

  /** A stand-in that notes its arguments, and then runs `create` with `prefix` set. */
  function installMicromamba (create: string): () => string[] {
    const log = path.join(project, 'micromamba.log')

    write('bin/package.json', { type: 'commonjs' })
    write('bin/micromamba', `#!/bin/sh\nexec "${process.execPath}" "$0.js" "$@"\n`)
    write('bin/micromamba.js', `
      const fs = require('node:fs')
      const args = process.argv.slice(2)
      const prefix = args[args.indexOf('--prefix') + 1]

      if (args[0] === 'create') {
        fs.appendFileSync(${JSON.stringify(log)}, args.join(' ') + '\\n')
        fs.mkdirSync(prefix + '/bin', { recursive: true })
        console.log('fetching')
        ${create}
      }
    `)

    return () => readFileSync(log, 'utf8').trim().split('\n')
  }

  // A project whose one package is a local folder, so that npm needs no network. It starts out installed.
  beforeEach(() => {
    const devDependencies = { aegir: 'file:tool' }
    const tool = { name: 'aegir', version: '1.0.0', bin: { aegir: 'cli.js' }, scripts: { install: 'exit 1' } }

    project = realpathSync(mkdtempSync(path.join(tmpdir(), 'launcher with spaces ')))
    cpSync(LAUNCHER, path.join(project, 'scripts/run.js'))
    write('package.json', { name: 'project', type: 'module', devDependencies })
    write('package-lock.json', {
      lockfileVersion: 3,
      packages: {
        '': { name: 'project', devDependencies },
        'node_modules/aegir': { resolved: 'tool', link: true },
        tool: { name: 'aegir', version: '1.0.0', dev: true, hasInstallScript: true, bin: tool.bin }
      }
    })
    write('tool/package.json', tool)
    write('tool/cli.js', 'console.log(JSON.stringify(process.argv.slice(2)))')
    cpSync(path.join(project, 'tool'), path.join(project, 'node_modules/aegir'), { recursive: true })
    write('node_modules/.package-lock.json', {})
  })

  afterEach(() => {
    rmSync(project, { recursive: true, force: true })
  })

  describe('running', () => {
    it('gives a tool its arguments untouched by any shell, and prints nothing of its own', () => {
      const args = ['two words', '$HOME', '%PATH%', '"', '*', '&&', '']

      expect(launch(['aegir', ...args])).to.include({ status: 0, stdout: `${JSON.stringify(args)}\n`, stderr: '' })
    })

    it("runs a TypeScript file with Node's flags, and ends with its exit code", () => {
      write('main.ts', "const code: number = typeof gc === 'function' ? 7 : 8; process.exit(code)")

      expect(launch(['--expose-gc', path.join(project, 'main.ts')]).status).to.equal(7)
    })

    it('says how it is used when there is no command', () => {
      const { status, stderr } = launch([])

      expect(status).to.equal(1)
      expect(stderr).to.match(/^Usage: .*\n$/)
    })

    itOnUnix('reports a command that a signal ended as a shell does', () => {
      expect(launch(['-e', "process.kill(process.pid, 'SIGKILL')"]).status).to.equal(137)
    })

    SIGNALS.forEach(signal => {
      itOnUnix(`passes ${signal} on, and waits for the command to end`, async () => {
        const command = `process.on('${signal}', () => process.exit(5)); setTimeout(() => {}, 30_000); console.log('ready')`
        const launcher = spawn(process.execPath, [path.join(project, 'scripts/run.js'), '-e', command])

        await once(launcher.stdout, 'data')
        launcher.kill(signal)

        expect(await once(launcher, 'exit')).to.deep.equal([5, null])
      })
    })
  })

  describe('packages', () => {
    Object.entries({ 'are missing': '.', 'were left half installed': '.package-lock.json', 'lack a development package': 'aegir' }).forEach(([state, missing]) => {
      it(`installs them if they ${state}, without their scripts, and keeps standard output for the command`, () => {
        rmSync(path.join(project, 'node_modules', missing), { recursive: true })

        const first = launch(['aegir', 'build'], { env: { NODE_ENV: 'production' } })

        expect(first, first.stderr).to.include({ status: 0, stdout: '["build"]\n' })
        expect(first.stderr).to.include('Installing the packages')
        expect(launch(['aegir', 'build'])).to.include({ status: 0, stderr: '' })
      })
    })

    it('stops if the install fails', () => {
      rmSync(path.join(project, 'node_modules/.package-lock.json'))
      rmSync(path.join(project, 'package-lock.json'))

      const { status, stdout, stderr } = launch(['aegir'])

      expect({ status, stdout }).to.deep.equal({ status: 1, stdout: '' })
      expect(stderr).to.match(/Installing the packages failed: exit code 1\.\n$/)
    })
  })

  describe("Node's version", () => {
    for (const version of ['22.18.0', '23.6.0', '24.0.0', '100.0.0']) {
      it(`runs on ${version}`, () => {
        expect(launch(['aegir'], { version })).to.include({ status: 0, stderr: '' })
      })
    }

    for (const version of ['20.20.2', '22.17.1', '23.5.0']) {
      it(`says in one line which is needed, on ${version} without micromamba`, () => {
        expect(launch(['aegir'], { version })).to.include({
          status: 1,
          stdout: '',
          stderr: `This project needs Node 22.18 or later (24 is best), and this is Node ${version}.\n`
        })
      })
    }

    itOnUnix('gets Node 24 from conda-forge once, and puts it first on the PATH', () => {
      const calls = installMicromamba("fs.symlinkSync(process.execPath, prefix + '/bin/node')")
      const folder = path.join(project, '.node/bin')
      const args = ['-p', "process.argv0 + ' ' + process.env.PATH.split(':')[0]"]

      expect(launch(args, { version: '20.20.2' })).to.include({ status: 0, stdout: `${folder}/node ${folder}\n` })
      expect(launch(args, { version: '20.20.2' })).to.include({ status: 0, stderr: '' })
      expect(calls()).to.have.length(1)
      expect(calls()[0]).to.include('--override-channels --channel conda-forge nodejs=24')
    })

    itOnUnix('stops if that fails, and tries again the next time', () => {
      const calls = installMicromamba('process.exit(3)')

      for (const attempt of [1, 2]) {
        const { status, stderr } = launch(['aegir'], { version: '20.20.2' })

        expect(status).to.equal(1)
        expect(stderr).to.match(/Getting Node 24 from conda-forge failed: exit code 3\.\n$/)
        expect(calls()).to.have.length(attempt)
        expect(existsSync(path.join(project, '.node/finished'))).to.be.false()
      }
    })
  })
})
