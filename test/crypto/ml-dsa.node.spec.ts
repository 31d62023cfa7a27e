import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect } from 'aegir/chai'
import { mlDsaFor } from '../../src/crypto/ml-dsa/load.ts'
import { nodeMlDsa } from '../../src/crypto/ml-dsa/node.ts'
import { mlDsaSuite } from './ml-dsa-suite.ts'
import { requiredMlDsaProviders } from './required-providers.ts'

const ENTRY = JSON.stringify(new URL('../../src/crypto/index.ts', import.meta.url).href)

/** A choice lasts for the process, so each script gets a new one. */
async function inNewProcess (script: string): Promise<any> {
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', script], { timeout: 50_000 })

  return JSON.parse(stdout)
}

describe('ML-DSA from node:crypto', () => {
  if (!requiredMlDsaProviders().includes('node:crypto')) {
    it('is passed over on this Node', async () => {
      await expect(mlDsaFor({ providers: ['node:crypto'] })).to.eventually.be.rejectedWith('has a working MLDSA65')
    })

    return
  }

  // Its first releases with ML-DSA have no raw keys, and later ones never fall back on DER.
  mlDsaSuite('keys in DER', async () => mlDsaFor({ mlDsa: nodeMlDsa()[1] }))

  // Node 22 imports the key and has all three faults. Each must be enough.
  for (const [fault, damage, reason] of [
    ['does not know the key\'s type', 'crypto.createPrivateKey = () => ({})', 'it has no ML-DSA, which came in Node 24.6'],
    ['throws on sign', 'crypto.sign = () => { throw new Error("signature not supported") }', 'signature not supported'],
    ['answers false for a sound signature', 'crypto.verify = () => false', 'it gave a wrong answer in its self-test']
  ]) {
    it(`is passed over, with the reason, if it ${fault}`, async () => {
      const { provider, passedOver } = await inNewProcess(`
        import crypto from 'node:crypto'
        import { describeProviders } from ${ENTRY}

        ${damage}

        console.log(JSON.stringify((await describeProviders({ providers: ['node:crypto', 'noble'], reasons: true }))['ML-DSA-65']))
      `)

      expect(provider).to.equal('noble')
      expect(passedOver).to.deep.include({ provider: 'node:crypto', reason })
    })
  }

  it('leaves noble\'s unparsed', async () => {
    expect(await inNewProcess(`
      import { registerHooks } from 'node:module'

      let parsed = false

      registerHooks({
        load (url, context, next) {
          parsed ||= url.endsWith('post-quantum/ml-dsa.js')

          return next(url, context)
        }
      })

      const { loadMlDsa } = await import(${ENTRY})
      await loadMlDsa()
      const byDefault = parsed
      await loadMlDsa({ providers: ['noble'] })

      console.log(JSON.stringify({ byDefault, whenAskedFor: parsed }))
    `)).to.deep.equal({ byDefault: false, whenAskedFor: true })
  })

  it('puts no seed in the Buffer pool, and wipes the DER that held it', async () => {
    expect(await inNewProcess(`
      import crypto from 'node:crypto'
      import { loadMlDsa } from ${ENTRY}

      const mlDsa = await loadMlDsa()
      const seed = crypto.getRandomValues(new Uint8Array(32))
      const { createPrivateKey } = crypto
      let der

      crypto.createPrivateKey = input => createPrivateKey({ ...input, key: der = input.key })
      await mlDsa.importKeyPair(seed)

      console.log(JSON.stringify({ pooled: der.buffer.byteLength > der.length, wiped: der.every(byte => byte === 0) }))
    `)).to.deep.equal({ pooled: false, wiped: true })
  })
})
