import { readFileSync, readdirSync, renameSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect } from 'aegir/chai'
import { build } from 'esbuild'
import { failureOf } from '../../test/fixtures/async.ts'
import { installInEmptyProject, npm, pack, root, run, specOf, temporaryDirectory } from '../../test/package/pack.ts'
import { findNode } from '../../test/runtimes/install.ts'

const APP = `
import { tcp } from '@libp2p/tcp'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { describeProviders, loadMlDsa } from 'libp2p-noise-hfs/crypto'
import { createSuite, suiteFromName } from 'libp2p-noise-hfs/noise'
import { native } from 'libp2p-noise-hfs-native'

const { pattern } = await suiteFromName('Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256', native)
const [alice, bob] = await Promise.all([0, 1].map(async () => createLibp2p({
  addresses: { listen: ['/ip4/127.0.0.1/tcp/0'] },
  transports: [tcp()],
  streamMuxers: [yamux()],
  connectionEncrypters: [noiseHFS({ crypto: { ...native, providers: ['node:crypto'] } }), noise({ crypto: native })]
})))

console.log((await alice.dial(bob.getMultiaddrs())).encryption, createSuite({ pattern, ...native }).kem?.provider)
await Promise.all([alice.stop(), bob.stop()])

const crypto = { ...native, providers: ['noble'] as const }
const message = new Uint8Array(32)
const pair = native.mlDsa.importKeyPair(message)

console.log((await describeProviders(crypto))['ML-DSA-65'], await (await loadMlDsa(crypto)).verify(pair.publicKey, message, pair.sign(message)))
`

describe('the tarball', function () {
  this.timeout(600_000)

  let project: string

  before(async () => {
    const folder = temporaryDirectory('native')
    const example = /^```js$([^]+?)^```$/m.exec(readFileSync(path.join(root, 'native/README.md'), 'utf8'))?.[1]

    await npm(['pack', '--ignore-scripts', '--pack-destination', folder], { cwd: path.join(root, 'native') })

    // No script runs, so nothing can be compiled.
    project = await installInEmptyProject([
      '--ignore-scripts', await pack(), path.join(folder, readdirSync(folder)[0]), ...['libp2p', '@libp2p/tcp', '@libp2p/yamux'].map(specOf)
    ])
    writeFileSync(path.join(project, 'app.ts'), APP)
    writeFileSync(path.join(project, 'readme.ts'), `${example}console.log(suite.kem?.provider, connectionEncrypters.length)`)
  })

  it('has types that fit the main package\'s', async () => {
    const tsc = path.join(root, 'node_modules/typescript/bin/tsc')

    await run(process.execPath, [tsc, '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', 'app.ts', 'readme.ts'], { cwd: project })
  })

  it('runs the README\'s example', async () => {
    expect((await run(process.execPath, ['readme.ts'], { cwd: project })).stdout).to.equal('aws-lc 2\n')
  })

  const majors = [22, 24]

  majors.forEach(major => {
    it(`connects two nodes on Node ${major}`, async () => {
      const { stdout, stderr } = await run(await findNode(major), ['app.ts'], { cwd: project })

      expect(stdout).to.equal('/noise-mlkem768-hfs/0.2.0 aws-lc\naws-lc true\n')
      expect(stderr).not.to.include('mlDsa')
    })
  })

  it('says in a bundle that it must be external, and then runs', async () => {
    const stdin = { contents: 'import { native } from "libp2p-noise-hfs-native"; console.log(native.kem.provider)', resolveDir: project }

    async function runBundle (file: string, external: string[]): Promise<string> {
      const format = file.endsWith('.cjs') ? 'cjs' : 'esm'

      await build({ stdin, format, external, bundle: true, platform: 'node', outfile: path.join(project, file), logLevel: 'silent' })

      return (await run(process.execPath, [file], { cwd: project })).stdout
    }

    for (const file of ['bundle.mjs', 'out/bundle.mjs', 'out/bundle.cjs']) {
      expect((await failureOf(runBundle(file, []))).message).to.include('--external:libp2p-noise-hfs-native').and.not.include('Rust')
      expect(await runBundle(file, ['libp2p-noise-hfs-native'])).to.equal('aws-lc\n')
    }
  })

  it('says what to do on another platform, and where the binary does not load', async () => {
    const folder = path.join(project, 'node_modules/libp2p-noise-hfs-native')
    const binary = path.join(folder, readdirSync(folder).find(file => file.endsWith('.node')) as string)
    const complaint = async (): Promise<string> => (await failureOf(run(process.execPath, ['app.ts'], { cwd: project }))).message

    renameSync(binary, path.join(folder, 'libp2p-noise-hfs-native.freebsd-x64.node'))
    expect(await complaint()).to.include('has only libp2p-noise-hfs-native.freebsd-x64.node').and.include('npm ci && npm pack')

    writeFileSync(binary, 'not a program')
    expect(await complaint()).to.include('can\'t run on this').and.include('npm ci && npm pack')
  })
})
