import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { build, transform } from 'esbuild'

const stress = path.dirname(import.meta.dirname)
const src = path.join(stress, '../src', path.sep)

/** Bundles `entry` with Istanbul's counters in every file of src/, and in nothing else. */
export async function buildInstrumented (entry: string, outfile: string): Promise<void> {
  install()

  const instrumenter = createRequire(import.meta.url)('istanbul-lib-instrument').createInstrumenter({ esModules: true, compact: false })

  await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    keepNames: true,
    plugins: [{
      name: 'istanbul',
      setup (bundler) {
        bundler.onLoad({ filter: /\.ts$/ }, async ({ path: file }) => {
          if (!file.startsWith(src)) {
            return undefined
          }

          const { code } = await transform(readFileSync(file, 'utf8'), { loader: 'ts' })

          return { contents: instrumenter.instrumentSync(code, file) }
        })
      }
    }]
  })
}

function install (): void {
  // npm writes this file last, so an interrupted install is made again.
  if (!existsSync(path.join(stress, 'node_modules/.package-lock.json'))) {
    const { status } = spawnSync(process.execPath, [path.join(stress, '../scripts/run.js'), 'npm', 'ci', '--ignore-scripts', '--include=dev'], { cwd: stress, stdio: 'inherit' })

    if (status !== 0) {
      throw new Error('could not install the packages of stress/')
    }
  }
}
