// Builds the files of the two sites: the specs, and the application.
import { globSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { build } from 'esbuild'
import { root } from '../package/pack.ts'
import { htmlWith } from './server.ts'
import type { BuildOptions } from 'esbuild'

export function portableSpecs (): string[] {
  return globSync('test/**/*.spec.ts', { cwd: root, exclude: ['**/node_modules/**'] })
    .filter(file => !file.endsWith('.node.spec.ts'))
    .map(file => file.replaceAll(path.sep, '/'))
    .sort()
}

export async function specFiles (specs: string[]): Promise<Record<string, string>> {
  const bundles = await Promise.all(specs.map(async spec => [`/${spec}.js`, await bundle({ entryPoints: [spec], format: 'esm' })]))

  // aegir brings mocha, so the specs run under the same one as in Node.
  const mocha = createRequire(import.meta.resolve('aegir')).resolve('mocha/mocha.js')

  return {
    '/': htmlWith('/mocha.js', '/run.js'),
    '/mocha.js': readFileSync(mocha, 'utf8'),
    '/run.js': await bundle({ entryPoints: ['test/browsers/page/specs.ts'] }),
    '/dial': htmlWith('/dial.js'),
    '/dial.js': await bundle({ entryPoints: ['test/browsers/page/dial-only.ts'] }),
    ...Object.fromEntries(bundles)
  }
}

export async function appFiles (vectors: unknown[]): Promise<Record<string, string>> {
  return {
    '/': htmlWith('/app.js'),
    '/app.js': await bundle({ entryPoints: ['test/browsers/page/app.ts'], define: { VECTORS: JSON.stringify(vectors) } })
  }
}

export async function bundle (options: BuildOptions): Promise<string> {
  const { outputFiles } = await build({ absWorkingDir: root, bundle: true, platform: 'browser', target: 'es2022', logLevel: 'silent', ...options, write: false })

  return outputFiles[0].text
}
