import { expect } from 'aegir/chai'
import { describeProviders, listAlgorithms, loadCipher, loadDh, loadEd25519, loadHash, loadKem } from '../../src/crypto/index.ts'
import { PROVIDER_NAMES as PROVIDERS, firstWorking } from '../../src/crypto/select.ts'
import { noise, noiseHFS } from '../../src/index.ts'
import { failureOf, readAll } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { connect, createPeer } from '../fixtures/peers.ts'
import { providerSuite } from './provider-suite.ts'
import { requiredProviders } from './required-providers.ts'
import type { ProviderName, ProviderOptions } from '../../src/crypto/index.ts'

const LOADERS: Record<string, (name: string, options: ProviderOptions) => Promise<any>> = {
  dh: loadDh, kem: loadKem, cipher: loadCipher, hash: loadHash, verifier: async (_name, options) => loadEd25519(options)
}
const KINDS = new Map(Object.entries({ ...listAlgorithms(), verifier: ['Ed25519'] }).flatMap(([kind, names]) => names.map(name => [name, kind])))

describe('providers', () => {
  const required = requiredProviders()

  for (const [provider, algorithm] of required) {
    const kind = KINDS.get(algorithm) as string

    providerSuite(`${provider}, ${algorithm}`, { [kind]: async () => LOADERS[kind](algorithm, { providers: [provider] }) })
  }

  providerSuite('the default mixture', { cipher: async () => loadCipher('ChaChaPoly'), hash: async () => loadHash('SHA256') })

  it('has every algorithm in the table of required ones', () => {
    expect(required.filter(([provider]) => provider === 'noble').map(([, algorithm]) => algorithm)).to.have.members([...KINDS.keys()])
  })

  it('names the caller\'s mistake with a key pair or an HKDF', async () => {
    for (const [provider, algorithm] of required) {
      const kind = KINDS.get(algorithm) as string
      const primitive = await LOADERS[kind](algorithm, { providers: [provider] })

      expect(primitive).to.include({ provider, name: algorithm })

      if (kind === 'hash') {
        expect(() => primitive.hkdf(patterned(32), 'secret', 2)).to.throw('hkdf takes bytes')
      } else if (kind === 'dh' || kind === 'kem') {
        const pair = await primitive.generateKeyPair()
        const use = (pair.dh ?? pair.decapsulate).bind(pair)

        expect(await failureOf(() => use(new ArrayBuffer(32)))).to.have.property('name', 'InvalidUsageError')
        pair.destroy()
        expect(await failureOf(() => use(pair.publicKey))).to.have.property('name', 'InvalidUsageError')
        expect(await failureOf(() => primitive.importKeyPair(patterned(5)))).to.have.property('name', 'InvalidConfigError')
      }
    }
  })

  it('shares SHA-256 and ChaChaPoly only among the providers that are allowed', async () => {
    for (const providers of [['node:crypto'], ['node:crypto', 'noble'], ['node:crypto', 'webcrypto'], ['sodium-native', 'noble'], ['noble']] as ProviderName[][]) {
      const loaded = await Promise.allSettled([loadHash('SHA256', { providers }), loadCipher('ChaChaPoly', { providers })])

      for (const result of loaded) {
        expect(providers).to.include.members(result.status === 'fulfilled' ? result.value.provider?.split(' + ') as string[] : [])
        expect(result.status === 'fulfilled' || !providers.includes('noble')).to.equal(true)
      }
    }
  })

  for (const dialer of PROVIDERS) {
    it(`${dialer}, with noble for what it lacks here, connects to every other`, async () => {
      for (const listener of PROVIDERS) {
        for (const factory of [noiseHFS, noise]) {
          const [a, b] = await Promise.all([dialer, listener].map(async provider => createPeer(factory({ crypto: { providers: [provider, 'noble'] } }))))
          const { outbound, inbound } = await connect(a, b)

          outbound.connection.send(patterned(66_000))
          expect((await readAll(inbound.connection, 66_000)).data).to.equalBytes(patterned(66_000))
        }
      }
    })
  }
})

describe('the choice of a provider', () => {
  function selection (made: string[] = []): any {
    const offers: Record<string, () => any[]> = {
      'sodium-native': () => { throw new Error(`no addon${'!'.repeat(500)}\nRequire stack`) },
      'node:crypto': () => [{ works: () => false }],
      webcrypto: () => [{ works: () => JSON.parse('{') }, { works: () => true, form: 2 }],
      noble: () => [{ works: () => true }]
    }

    return firstWorking<any>('X', ({ name }) => offers[made[made.push(name) - 1]](), ({ works }) => works())
  }

  it('passes over what throws or fails its test, tries each provider once, and keeps the reasons', async () => {
    const made: string[] = []
    const load = selection(made)
    const passedOver: any[] = []

    expect(made).to.be.empty()
    expect((await Promise.all([load(), load({}, passedOver)])).map(({ provider, form }) => [provider, form])).to.deep.equal([['webcrypto', 2], ['webcrypto', 2]])
    expect(made).to.deep.equal(['sodium-native', 'node:crypto', 'webcrypto'])
    expect(passedOver).to.deep.equal([
      { provider: 'sodium-native', reason: 'no addon'.padEnd(160, '!') },
      { provider: 'node:crypto', reason: 'it gave a wrong answer in its self-test' }
    ])
  })

  it('says why none works, and what to do', async () => {
    const err = await failureOf(selection()({ providers: ['node:crypto'] }))

    expect(err.name).to.equal('ProviderError')
    expect(err.message).to.match(/working X on this runtime \(node:crypto: it gave a wrong answer in its self-test\)\. Allow noble/)
    expect(await failureOf(selection()({ providers: ['openssl' as any] }))).to.have.property('name', 'InvalidConfigError')
  })

  it('is described by six strings, or with its reasons', async () => {
    const plain = await describeProviders()
    const choices = await describeProviders({ reasons: true })

    expect(Reflect.ownKeys(plain)).to.deep.equal(['X25519', 'ML-KEM-768', 'ChaCha20-Poly1305', 'SHA-256', 'Ed25519', 'ML-DSA-65'])
    expect(Object.values(choices).map(({ provider }) => provider)).to.deep.equal(Object.values(plain))
    expect((await describeProviders({ providers: ['noble'], reasons: true })).X25519).to.deep.equal({
      provider: 'noble',
      passedOver: PROVIDERS.slice(0, -1).map(provider => ({ provider, reason: 'it is not listed in providers' }))
    })
  })

  it('names the parts of a crypto option that has its own', async () => {
    const crypto = { providers: ['noble'] as const, kem: { ...await loadKem('MLKEM768'), provider: 'mine' } }

    expect(await describeProviders(crypto)).to.include({ X25519: 'noble', 'ML-KEM-768': 'mine' })
  })

  it('reports a primitive that has no provider only when asked for reasons', async () => {
    const { provider, passedOver } = (await describeProviders({ providers: ['webcrypto'], reasons: true }))['SHA-256']

    expect(provider).to.equal(undefined)
    expect(passedOver).to.deep.include({ provider: 'webcrypto', reason: 'it does not have this algorithm here' })
    expect(await failureOf(describeProviders({ providers: ['webcrypto'] }))).to.have.property('name', 'ProviderError')
    expect(await failureOf(describeProviders({ providers: [], reasons: true }))).to.have.property('name', 'InvalidConfigError')
  })
})
