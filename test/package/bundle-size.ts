// What the plugin adds to a browser application.
import { gzipSync } from 'node:zlib'
import { build } from 'esbuild'
import { fullProject } from './examples.ts'
import { expectNoProblems } from './problems.ts'
import { PACKAGE, bareProject } from './tarball.ts'

const STOCK = '@libp2p/noise'
const BUDGET = 24_000

/** The files of the engine's entry that the plugin has no use for. */
const UNUSED = [
  `${PACKAGE}/dist/src/crypto/x448.js`,
  `${PACKAGE}/dist/src/crypto/aes-gcm.js`,
  `${PACKAGE}/dist/src/crypto/hashes.js`,
  `${PACKAGE}/dist/src/crypto/ml-kem-sizes.js`,
  `${PACKAGE}/dist/src/noise/patterns/base-patterns.js`,
  `${PACKAGE}/dist/src/noise/patterns/validate-pattern.js`,
  '@noble/curves/ed448.js',
  '@noble/ciphers/aes.js',
  '@noble/hashes/blake2.js'
]

/** The files of the identity's entry that the plugin must not carry. */
const ML_DSA = [`${PACKAGE}/dist/src/identity/proof.js`, `${PACKAGE}/dist/src/crypto/ml-dsa/load.js`, '@noble/post-quantum/ml-dsa.js']

interface Bundle {
  gzipped: number
  /** The minified bytes that each file gave, by package and path. */
  files: Map<string, number>
}

export async function checkBundleSize (): Promise<string> {
  // One project for both, so that they share the versions of what they both use.
  const project = await fullProject()
  const ours = await bundle(project, `export { noise, noiseHFS } from '${PACKAGE}'`)
  const stock = await bundle(project, `export { noise } from '${STOCK}'`)
  const extra = ours.gzipped - stock.gzipped
  const summary = `${ours.gzipped} bytes gzipped, ${extra} more than the ${stock.gzipped} of ${STOCK}; the limit is ${BUDGET} more`

  if (extra > BUDGET) {
    const largest = [...ours.files].map(([file, bytes]) => ({ file, bytes: bytes - (stock.files.get(file) ?? 0) })).sort((a, b) => b.bytes - a.bytes).slice(0, 15)

    expectNoProblems([summary, 'The largest additions, before gzip:', ...largest.map(({ file, bytes }) => `${String(bytes).padStart(7)} ${file}`)])
  }

  return summary
}

export async function checkTreeShaking (): Promise<string> {
  const project = await bareProject()
  const plugin = await bundle(project, `export * from '${PACKAGE}'`)
  const others = await bundle(project, `export * from '${PACKAGE}/noise'; export * from '${PACKAGE}/identity'`)
  const unused = [...UNUSED, ...ML_DSA]

  expectNoProblems([
    ...unused.filter(file => plugin.files.has(file)).map(file => `The plugin carries ${plugin.files.get(file)} bytes of ${file}.`),
    // Otherwise a renamed file would pass for ever.
    ...unused.filter(file => !others.files.has(file)).map(file => `No other entry has ${file}, so the list in this check is out of date.`)
  ])

  return 'no X448, AES, BLAKE2, ML-DSA, other ML-KEM size or pattern table'
}

/** Without code splitting, so that what is loaded later counts too. */
async function bundle (project: string, contents: string): Promise<Bundle> {
  const { outputFiles, metafile } = await build({
    stdin: { contents, resolveDir: project },
    absWorkingDir: project,
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'browser',
    write: false,
    metafile: true,
    logLevel: 'silent'
  })
  const files = new Map<string, number>()

  for (const [input, { bytesInOutput }] of Object.entries(Object.values(metafile.outputs)[0].inputs)) {
    const file = input.replace(/.*node_modules\//, '')

    if (bytesInOutput > 0) {
      files.set(file, (files.get(file) ?? 0) + bytesInOutput)
    }
  }

  return { gzipped: gzipSync(outputFiles[0].contents, { level: 9 }).length, files }
}
