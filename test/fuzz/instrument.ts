import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { build, transform } from 'esbuild'

const src = path.join(import.meta.dirname, '../../src', path.sep)

/** Bundles `entry` with Istanbul's counters in every file of src/, and in nothing else. */
export async function buildInstrumented (entry: string, outfile: string): Promise<void> {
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
