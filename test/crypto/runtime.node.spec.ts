import { execFile } from 'node:child_process'
import crypto from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect } from 'aegir/chai'
import { uniform } from '../../src/crypto/ed25519.ts'
import { loadCipher, loadKem } from '../../src/crypto/index.ts'
import { node as nodeProvider } from '../../src/crypto/providers/node.ts'
import { X25519 } from '../../src/crypto/x25519.ts'
import { CipherState } from '../../src/noise/cipher-state.ts'
import { patterned } from '../fixtures/bytes.ts'
import { providerSuite } from './provider-suite.ts'
import { requiredMlDsaProviders, requiredProviders } from './required-providers.ts'

const NODE = 'node:crypto'
const SODIUM = 'sodium-native'
const KEM = 'encapsulate' in crypto ? NODE : 'noble'

async function node (...args: string[]): Promise<any> {
  return JSON.parse((await promisify(execFile)(process.execPath, args, { timeout: 50_000 })).stdout)
}

describe('node:crypto as a provider', () => {
  const providers = [NODE] as const

  it('leaves Error.stackTraceLimit as it was, after a failure too', async () => {
    const before = Error.stackTraceLimit
    const cipher = await loadCipher('ChaChaPoly', { providers })
    const seal = (keyLength: number): Uint8Array => cipher.encrypt(patterned(keyLength), 0n, patterned(0), patterned(0), new Uint8Array(16))

    try {
      Error.stackTraceLimit = 23
      seal(32)
      expect(() => seal(31)).to.throw(/key length/i)
      expect(Error.stackTraceLimit).to.equal(23)
    } finally {
      Error.stackTraceLimit = before
    }
  })

  it('wipes its own copy of a rekeyed key', async () => {
    const cipher = await loadCipher('AESGCM', { providers })
    const { createCipheriv } = crypto
    const copies: Uint8Array[] = []

    crypto.createCipheriv = (...args: [any, any, any]): any => {
      const real = createCipheriv(...args)
      const update = real.update.bind(real)

      return Object.assign(real, { update: (data: Uint8Array) => copies[copies.push(update(data)) - 1] })
    }

    try {
      new CipherState(cipher, patterned(32)).rekey()
    } finally {
      crypto.createCipheriv = createCipheriv
    }

    expect(copies.map(copy => [...copy])).to.deep.equal([Array(32).fill(0)])
  })

  it('reports its own failure to finish as that, and not as a bad tag', async () => {
    const cipher = await loadCipher('ChaChaPoly', { providers })
    const sealed = cipher.encrypt(patterned(32), 0n, patterned(0), patterned(0), new Uint8Array(16))
    const { createDecipheriv } = crypto

    crypto.createDecipheriv = (...args: [any, any, any]): any => Object.assign(createDecipheriv(...args), { final: () => JSON.parse('{') })

    try {
      expect(() => cipher.decrypt(patterned(32), 0n, patterned(0), sealed)).to.throw(SyntaxError)
    } finally {
      crypto.createDecipheriv = createDecipheriv
    }
  })

  // Its first releases with ML-KEM take keys only in DER, which later ones never fall back on.
  if (KEM === NODE) {
    for (const size of [512, 768, 1024]) {
      providerSuite(`MLKEM${size} in DER`, {
        async kem () {
          const algorithm = await loadKem(`MLKEM${size}`, { providers })

          return (await nodeProvider.kem?.(algorithm as any))?.[1] as any
        }
      })
    }
  }

  providerSuite('X25519 and Ed25519 as JWK', {
    dh: async () => (await nodeProvider.dh?.(X25519))?.[1] as any,
    verifier: async () => uniform((await nodeProvider.verifier?.())?.[1] as any)
  })
})

describe('Node\'s Buffer pool', () => {
  it('is given no secret and no plaintext by any provider', async () => {
    const found = await node('--input-type=module', '--eval', `
      import { loadCipher, loadDh, loadHash, loadKem } from ${JSON.stringify(new URL('../../src/crypto/index.ts', import.meta.url).href)}

      // From here on, one slab takes everything that is pooled.
      Buffer.poolSize = 2 ** 24
      Buffer.allocUnsafe(2 ** 22)

      const random = length => crypto.getRandomValues(new Uint8Array(length))
      const pooled = secret => Buffer.from(Buffer.allocUnsafe(1).buffer).includes(secret)
      const found = { control: pooled(new Uint8Array(Buffer.from(random(32)))) }

      for (const [provider, name] of ${JSON.stringify(requiredProviders())}) {
        const options = { providers: [provider] }
        const secrets = [random(32), random(32)]

        if (/^(25519|448|MLKEM)/.test(name)) {
          const algorithm = await (name.startsWith('MLKEM') ? loadKem : loadDh)(name, options)
          const pair = await algorithm.importKeyPair(secrets[0] = random(algorithm.secretKeyLength))
          secrets[1] = await (pair.dh?.(pair.publicKey) ?? pair.decapsulate((await algorithm.encapsulate(pair.publicKey)).ciphertext))
        } else if (/^(ChaCha|AES)/.test(name)) {
          const cipher = await loadCipher(name, options)
          cipher.decrypt(secrets[0], 0n, random(0), cipher.encrypt(secrets[0], 0n, random(0), secrets[1], new Uint8Array(48)))
        } else if (name !== 'Ed25519') {
          secrets.push(...(await loadHash(name, options)).hkdf(...secrets, 3))
        }

        if (secrets.some(pooled)) {
          found[provider + ' ' + name] = true
        }
      }

      console.log(JSON.stringify(found))
    `)

    expect(found).to.deep.equal({ control: true })
  })
})

describe('derived keys and the addon\'s X25519 secrets', () => {
  it('lie outside the heap, where no collection leaves a copy of them', async () => {
    // Asking for the buffer of an array in the heap moves it out, which shows in the count of buffers' bytes.
    const { control, ...providers } = await node('--expose-gc', '--input-type=module', '--eval', `
      import { loadDh, loadHash } from ${JSON.stringify(new URL('../../src/crypto/index.ts', import.meta.url).href)}
      import { CipherState } from ${JSON.stringify(new URL('../../src/noise/cipher-state.ts', import.meta.url).href)}

      async function wereInHeap (make) {
        const arrays = Array.from({ length: 1000 }, make).flat()
        gc()
        await new Promise(resolve => setTimeout(resolve, 20))

        const before = process.memoryUsage().arrayBuffers
        const bytes = arrays.reduce((sum, array) => sum + array.buffer.byteLength, 0)

        return process.memoryUsage().arrayBuffers - before > bytes / 4
      }

      const found = { control: await wereInHeap(() => [new Uint8Array(32), new Uint8Array(32)]) }

      for (const provider of ${JSON.stringify([SODIUM, NODE, 'noble'])}) {
        const { hkdf } = await loadHash('SHA256', { providers: [provider] })
        found[provider] = await wereInHeap(() => hkdf(new Uint8Array(32), new Uint8Array(32), 2))
      }

      const pair = await (await loadDh('25519', { providers: ['${SODIUM}'] })).generateKeyPair()
      found.agreement = await wereInHeap(() => [pair.dh(pair.publicKey)])

      // The cipher stops the rekeying, so that its output is seen as it was given.
      found.rekey = await wereInHeap(() => {
        const outputs = []
        const cipher = { encrypt (key, nonce, ad, plaintext, out) { outputs.push(out); throw new Error('stop') } }

        try { new CipherState(cipher, new Uint8Array(32)).rekey() } catch {}

        return outputs
      })

      console.log(JSON.stringify(found))
    `)

    expect(control).to.equal(true)
    expect(providers).to.deep.equal({ [SODIUM]: false, [NODE]: false, noble: false, agreement: false, rekey: false })
  })
})

describe('a runtime with parts missing', () => {
  const script = fileURLToPath(new URL('../fixtures/damaged-runtime.ts', import.meta.url))

  // X25519, ML-KEM, cipher, hash and Ed25519. ML-DSA comes last in the report.
  for (const [damage, flags, providers] of [
    ['nothing', [], [SODIUM, KEM, `${SODIUM} + ${NODE}`, `${NODE} + ${SODIUM}`, SODIUM]],
    ['nothing', ['--no-addons'], [NODE, KEM, `noble + ${NODE}`, `${NODE} + noble`, NODE]],
    ['no ML-KEM', [], [SODIUM, 'noble', `${SODIUM} + ${NODE}`, `${NODE} + ${SODIUM}`, SODIUM]],
    ['no raw keys', [], [SODIUM, KEM, `${SODIUM} + ${NODE}`, `${NODE} + ${SODIUM}`, SODIUM]],
    ['no raw keys', ['--no-addons'], [NODE, KEM, `noble + ${NODE}`, `${NODE} + noble`, NODE]],
    ['wrong answers', [], [SODIUM, 'noble', `${SODIUM} + ${NODE}`, SODIUM, SODIUM]],
    ['no ChaCha', ['--no-addons'], [NODE, KEM, 'noble', `${NODE} + noble`, NODE]],
    ['a frozen Error', ['--no-addons'], [NODE, KEM, `noble + ${NODE}`, `${NODE} + noble`, NODE]],
    ['no built-ins', [], ['noble', 'noble', 'noble', 'noble', 'noble']]
  ] as Array<[string, string[], string[]]>) {
    it(`stays hybrid with damage "${damage}" ${flags}`, async () => {
      const mlDsa = damage === 'no built-ins' ? 'noble' : requiredMlDsaProviders()[0]

      expect(await node(...flags, script, damage)).to.deep.equal({ firstMessage: 1216, providers: [...providers, mlDsa] })
    })
  }

  it('draws no randomness of its own, starts no timer and loads no addon on import', async () => {
    const entries = ['index.ts', 'noise.ts', 'crypto/index.ts', 'channel/index.ts', 'identity/index.ts'].map(entry => new URL(`../../src/${entry}`, import.meta.url).href)
    const calls = await node('--input-type=module', '--eval', `
      import crypto from 'node:crypto'
      import { syncBuiltinESMExports } from 'node:module'

      const calls = []
      const watch = (owner, ...names) => names.forEach(name => {
        const original = owner[name]
        owner[name] = (...args) => {
          calls.push(name + (new Error().stack.includes('@noble/curves/abstract') ? ' by @noble/curves' : ''))

          return original.apply(owner, args)
        }
      })

      watch(globalThis, 'setTimeout', 'setInterval', 'setImmediate')
      watch(globalThis.crypto, 'getRandomValues')
      watch(globalThis.crypto.subtle, 'generateKey')
      watch(crypto, 'randomBytes', 'randomFillSync', 'generateKeyPairSync')
      watch(process, 'dlopen')
      syncBuiltinESMExports()

      const modules = await Promise.all(${JSON.stringify(entries)}.map(entry => import(entry)))
      const onImport = calls.splice(0)
      await modules[2].describeProviders()
      console.log(JSON.stringify({ onImport, onUse: calls }))
    `)

    // @noble/curves asks whether there is randomness as it defines a curve, and takes a refusal. libp2p itself imports it.
    expect(calls.onImport.filter((call: string) => call !== 'getRandomValues by @noble/curves')).to.deep.equal([])
    expect(calls.onUse).to.include('dlopen')
  })
})
