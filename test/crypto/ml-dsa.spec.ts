import { ml_dsa65 as reference } from '@noble/post-quantum/ml-dsa.js'
import { expect } from 'aegir/chai'
import { describeProviders, loadMlDsa } from '../../src/crypto/index.ts'
import { mlDsaFor } from '../../src/crypto/ml-dsa/load.ts'
import { createSuite, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { flipBit, patterned, toHex } from '../fixtures/bytes.ts'
import { malformedHints, mlDsaSuite } from './ml-dsa-suite.ts'
import { requiredMlDsaProviders } from './required-providers.ts'
import type { MlDsa, MlDsaKeyPair } from '../../src/crypto/index.ts'

const SEED = patterned(32, 1)
const MESSAGE = patterned(50, 2)

type Scheme = Pick<typeof reference, 'keygen' | 'sign' | 'verify'>

/** A provider of a program's own. `change` replaces parts of each key pair. */
function given (scheme: Scheme = reference, change: (seed: Uint8Array) => Partial<MlDsaKeyPair> = () => ({})): MlDsa {
  return {
    name: 'MLDSA65',
    provider: 'mine',
    importKeyPair (seed) {
      const { publicKey, secretKey } = scheme.keygen(seed)

      return { publicKey, sign: message => scheme.sign(message, secretKey), destroy () {}, ...change(seed) }
    },
    verify: (publicKey, message, signature) => scheme.verify(signature, message, publicKey)
  }
}

/** Passes its self-test, and then turns into `later`. */
async function turningInto (later: Partial<MlDsa>): Promise<MlDsa> {
  const mlDsa = given()
  const loaded = await mlDsaFor({ mlDsa })

  Object.assign(mlDsa, later)

  return loaded
}

describe('ML-DSA providers', () => {
  const required = requiredMlDsaProviders()

  for (const provider of required) {
    mlDsaSuite(provider, async () => mlDsaFor({ providers: [provider] }))
  }

  mlDsaSuite('a given provider', async () => mlDsaFor({ mlDsa: given() }))

  it('accept each other\'s signatures', async () => {
    const all = await Promise.all(required.map(async provider => loadMlDsa({ providers: [provider] })))

    expect(all.map(({ provider }) => provider)).to.deep.equal(required)

    for (const signer of all) {
      const pair = await signer.importKeyPair(SEED)
      const signature = await pair.sign(MESSAGE)

      for (const verifier of all) {
        expect(await verifier.verify(pair.publicKey, MESSAGE, signature), `${signer.provider} to ${verifier.provider}`).to.equal(true)
      }
    }
  })

  it('are chosen as describeProviders says', async () => {
    const { provider } = await mlDsaFor({})

    // A newer browser may have more than is required of it.
    expect(provider).to.be.oneOf(required[0] === 'noble' ? ['webcrypto', 'noble'] : [required[0]])
    expect(await describeProviders()).to.include({ 'ML-DSA-65': provider })
    expect(await describeProviders({ mlDsa: given() } as object)).to.include({ 'ML-DSA-65': 'mine' })
  })

  it('are never taken from outside the list of providers', async () => {
    const err = await failureOf(mlDsaFor({ providers: ['sodium-native'] }))

    expect(err.name).to.equal('ProviderError')
    expect(err.message).to.include('has a working MLDSA65')
  })

  it('are not needed for a report on the other primitives', async () => {
    const names = ['25519', 'MLKEM768', 'ChaChaPoly', 'SHA256', 'Ed25519']
    const parts = Object.fromEntries(['dh', 'kem', 'cipher', 'hash', 'verifier'].map((kind, i) => [kind, { name: names[i] }]))

    expect(await describeProviders({ ...parts, providers: ['sodium-native'] })).to.have.keys('X25519', 'ML-KEM-768', 'ChaCha20-Poly1305', 'SHA-256', 'Ed25519')
  })

  it('refuse a misspelt option', async () => {
    expect(await failureOf(loadMlDsa({ provider: ['noble'] } as object))).to.have.property('name', 'InvalidConfigError')
  })
})

describe('a given ML-DSA', () => {
  const context = Uint8Array.of(1)
  const faults: Record<string, Partial<Scheme>> = {
    'leaves out the context prefix, as Dilithium did': reference.internal,
    'signs and verifies with a context string': {
      sign: (message, key) => reference.sign(message, key, { context }),
      verify: (signature, message, key) => reference.verify(signature, message, key, { context })
    },
    'makes other keys of a seed': { keygen: seed => reference.keygen(flipBit(seed as Uint8Array, 0)) },
    'signs wrongly': { sign: (message, key) => flipBit(reference.sign(message, key), 0) },
    'accepts everything': { verify: () => true },
    'accepts nothing': { verify: () => false }
  }

  for (const [fault, scheme] of Object.entries(faults)) {
    it(`is refused if it ${fault}`, async () => {
      expect(await failureOf(mlDsaFor({ mlDsa: given({ ...reference, ...scheme }) }))).to.include({
        name: 'ProviderError', message: 'the given provider of MLDSA65 failed its self-test'
      })
    })
  }

  it('draws no warning where a whole crypto option is taken', async () => {
    const crypto = { providers: ['noble'] as const, mlDsa: given() }
    const warnings: unknown[] = []
    const { console } = globalThis
    const { warn } = console

    console.warn = message => warnings.push(message)

    try {
      const parts = { ...await suiteFromName('Noise_NN_25519_ChaChaPoly_SHA256', crypto), mlDsa: crypto.mlDsa }

      createSuite(parts)
      await loadMlDsa(crypto)
    } finally {
      console.warn = warn
    }

    expect(warnings).to.deep.equal([])
  })

  it('is tested once, and its test key is destroyed', async () => {
    let destroyed = 0
    const mlDsa = given(reference, () => ({ destroy () { destroyed++ } }))

    await Promise.all([mlDsaFor({ mlDsa }), mlDsaFor({ mlDsa })])
    expect(await mlDsaFor({ mlDsa })).to.include({ name: 'MLDSA65', provider: 'mine' })
    expect(destroyed).to.equal(1)
  })

  it('is tested again after a failure', async () => {
    const mlDsa = given({ ...reference, verify: () => JSON.parse('{') })

    expect(await failureOf(mlDsaFor({ mlDsa }))).to.have.property('name', 'ProviderError')
    await mlDsaFor({ mlDsa: Object.assign(mlDsa, given()) })
  })

  it('gets a copy of the seed, which is wiped even if the import fails', async () => {
    const seeds: Uint8Array[] = []
    const mlDsa = await turningInto(given(reference, seed => seeds.push(seed) === 1 ? {} : JSON.parse('{')))

    await mlDsa.importKeyPair(SEED)
    await failureOf(() => mlDsa.importKeyPair(SEED))
    expect(seeds.map(toHex)).to.deep.equal(Array(2).fill('00'.repeat(32)))
  })

  it('fails with a ProviderError that quotes nothing of its own error', async () => {
    const fail = (): never => { throw new RangeError(`bad seed ${toHex(SEED)}`) }
    const pair = await (await turningInto(given(reference, () => ({ sign: async () => fail(), destroy: fail })))).importKeyPair(SEED)
    const mlDsa = await turningInto({ importKeyPair: fail, verify: async () => fail() })
    const signature = reference.sign(MESSAGE, reference.keygen(SEED).secretKey)

    for (const call of [() => mlDsa.importKeyPair(SEED), () => mlDsa.verify(pair.publicKey, MESSAGE, signature), () => pair.sign(MESSAGE), () => pair.destroy()]) {
      const err = await failureOf(call)

      expect(err).to.include({ name: 'ProviderError', message: 'the provider of MLDSA65 failed with RangeError' })
      expect(err).not.to.have.property('cause')
    }
  })

  it('fails with a ProviderError for a key or a signature of the wrong length', async () => {
    let destroyed = false
    const shortKeys = await turningInto(given(reference, () => ({ publicKey: patterned(1951), destroy () { destroyed = true } })))
    const longSignatures = await turningInto(given(reference, () => ({ sign: () => patterned(3310) })))

    expect(await failureOf(() => shortKeys.importKeyPair(SEED))).to.include({
      name: 'ProviderError', message: 'the provider of MLDSA65 returned a public key of the wrong length'
    })
    expect(destroyed).to.equal(true)
    expect(await failureOf(async () => (await longSignatures.importKeyPair(SEED)).sign(MESSAGE))).to.include({
      name: 'ProviderError', message: 'the provider of MLDSA65 returned a signature of the wrong length'
    })
  })

  it('is not asked about malformed hints, on which it might be lax', async () => {
    const mlDsa = await turningInto({ verify: () => true })

    for (const [what, ...inputs] of malformedHints()) {
      expect(await mlDsa.verify(...inputs), what).to.equal(false)
    }
  })
})
