// Bundles the installed package for a browser, with each bundler's own defaults, and runs the result.
import { deepStrictEqual } from 'node:assert'
import { readFileSync, readdirSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { promisify } from 'node:util'
import * as esbuild from 'esbuild'
import { launchChromium } from '../browsers/launch-browser.ts'
import { serve } from '../browsers/server.ts'
import { fullProject } from './examples.ts'
import { once } from './once.ts'
import { temporaryDirectory } from './pack.ts'
import { expectNoProblems } from './problems.ts'
import { importTool } from './tools.ts'

/** What app.ts sends through an encrypter and through a channel, and the KEM that it loads. */
const OUTCOME = ['/noise-mlkem768-hfs/0.2.0', 'Noise_NNhfs_448+MLKEM1024_AESGCM_BLAKE2b', 'MLKEM768']

const PAGE = '<!doctype html><title>app</title><link rel="icon" href="data:,"><script type="module" src="/main.js"></script>'

/** Bundles main.js of `project` into `output`. */
type Bundler = (project: string, output: string) => Promise<{ version: string, warnings: string[] }>

const BUNDLERS = { esbuild: withEsbuild, vite: withVite, webpack: withWebpack } satisfies Record<string, Bundler>

const application = once(async () => {
  const file = path.join(import.meta.dirname, 'app.ts')
  const { code } = await esbuild.transform(readFileSync(file), { loader: 'ts' })
  const project = await fullProject()

  writeFileSync(path.join(project, 'main.js'), code)
  writeFileSync(path.join(project, 'index.html'), PAGE)

  return project
})

export async function checkBundler (name: keyof typeof BUNDLERS): Promise<string> {
  const project = await application()
  const output = temporaryDirectory(name)

  writeFileSync(path.join(output, 'index.html'), PAGE)

  const { version, warnings } = await BUNDLERS[name](project, output)

  expectNoProblems(warnings)
  deepStrictEqual(await runInChromium(output), OUTCOME)

  return `${version} gives no warning, and the bundle runs in Chromium`
}

async function withEsbuild (project: string, output: string): ReturnType<Bundler> {
  const { warnings } = await esbuild.build({
    absWorkingDir: project,
    entryPoints: ['main.js'],
    outdir: output,
    bundle: true,
    minify: true,
    format: 'esm',
    logLevel: 'silent'
  })

  return { version: esbuild.version, warnings: await esbuild.formatMessages(warnings, { kind: 'warning' }) }
}

async function withVite (project: string, output: string): ReturnType<Bundler> {
  const { build, createLogger, version } = await importTool('vite')
  const warnings: string[] = []
  const keep = (message: string): void => { warnings.push(message) }

  await build({
    root: project,
    configFile: false,
    logLevel: 'warn',
    customLogger: { ...createLogger('silent'), warn: keep, warnOnce: keep, error: keep },
    build: { outDir: output, emptyOutDir: true, assetsDir: '' }
  })

  return { version, warnings }
}

async function withWebpack (project: string, output: string): ReturnType<Bundler> {
  const { default: webpack } = await importTool('webpack')
  const stats = await promisify(webpack)({ mode: 'production', context: project, entry: './main.js', output: { path: output } })

  return { version: webpack.version, warnings: stats.hasErrors() === true || stats.hasWarnings() === true ? [stats.toString('errors-warnings')] : [] }
}

async function runInChromium (folder: string): Promise<unknown> {
  const files = Object.fromEntries(readdirSync(folder).map(file => [`/${file}`, readFileSync(path.join(folder, file), 'utf8')]))
  const browser = await launchChromium()
  const site = await serve({ files })

  try {
    const page = await browser.newPage()
    const problems: string[] = []

    page.on('pageerror', err => problems.push(err.stack ?? err.message))
    page.on('console', message => problems.push(...['warning', 'error'].includes(message.type()) ? [message.text()] : []))
    await page.goto(`http://127.0.0.1:${site.port}/index.html`)
    expectNoProblems(problems)

    // Unlike `evaluate`, this gives up on a promise that never settles.
    const outcome = await page.waitForFunction('globalThis.outcome', undefined, { timeout: 60_000 })

    expectNoProblems(problems)

    return await outcome.jsonValue()
  } finally {
    site.stop()
    await browser.close()
  }
}
