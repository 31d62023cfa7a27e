import { existsSync, readFileSync } from 'node:fs'
import type { Plugin } from 'esbuild'

/** The pages here import the sources, and the `browser` field of package.json names only what is built from them. */
export const BROWSER_VARIANTS: Plugin = {
  name: 'browser variants',
  setup (build) {
    build.onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const variant = path.replace(/\.ts$/, '.browser.ts')

      return existsSync(variant) ? { contents: readFileSync(variant), loader: 'ts' } : undefined
    })
  }
}
