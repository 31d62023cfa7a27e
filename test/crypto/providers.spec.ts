import { ED25519_TORSION_SUBGROUP, ed25519 } from '@noble/curves/ed25519.js'
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js'
import { blake2b, blake2s } from '@noble/hashes/blake2.js'
import { hkdf } from '@noble/hashes/hkdf.js'
import { sha256, sha512 } from '@noble/hashes/sha2.js'
import { expect } from 'aegir/chai'
import { listAlgorithms, loadCipher, loadDh, loadEd25519, loadHash, loadKem } from '../../src/crypto/index.ts'
import { firstWorking } from '../../src/crypto/select.ts'
import { noise, noiseHFS } from '../../src/index.ts'
import { failureOf, readAll } from '../fixtures/async.ts'
import { bytes, concat, flipBit, fromHex, patterned } from '../fixtures/bytes.ts'
import { connect, createPeer } from '../fixtures/peers.ts'
import type { ProviderName, ProviderOptions } from '../../src/crypto/index.ts'

const PROVIDERS: ProviderName[] = ['sodium-native', 'node:crypto', 'webcrypto', 'noble']
const REFERENCE: ProviderOptions = { providers: ['noble'] }
const HASHES: Record<string, any> = { SHA256: sha256, SHA512: sha512, BLAKE2s: blake2s, BLAKE2b: blake2b }
const NOT_BYTES: any[] = ['secret', new ArrayBuffer(32), undefined]
const P = 2n ** 255n - 19n
const { Point } = ed25519

/** One test for each provider that could have the primitive, skipped where this runtime doesn't. */
function onEach <T> (providers: ProviderName[], title: string, load: (options: ProviderOptions) => Promise<T>, test: (primitive: T, reference: T) => Promise<void> | void): void {
  for (const provider of providers) {
    it(`${provider}: ${title}`, async function () {
      const primitive = await load({ providers: [provider] }).catch(() => undefined)

      if (primitive == null && provider !== 'noble') {
        return this.skip()
      }

      expect(primitive).to.have.property('provider', provider)
      await test(primitive as T, await load(REFERENCE))
    })
  }
}

describe('providers', () => {
  for (const name of listAlgorithms().dh) {
    onEach(name === '448' ? PROVIDERS.slice(1) : PROVIDERS, `${name} agrees with the reference, on odd keys too`, async options => loadDh(name, options), async (dh, reference) => {
      const length = dh.publicKeyLength
      const secretKey = patterned(length, 200)
      const pair = await dh.importKeyPair?.(secretKey) as any
      const twin = await reference.importKeyPair?.(secretKey) as any
      const fresh = await dh.generateKeyPair()

      expect(pair.publicKey).to.deep.equal(twin.publicKey)
      expect(await fresh.dh(pair.publicKey)).to.deep.equal(await twin.dh(fresh.publicKey))

      // Past the prime, with the top bit set, and on the twist: RFC 7748 takes them all.
      for (const key of [new Uint8Array(length).fill(255), numberToBytesLE(P + 9n, length), numberToBytesLE(2n, length)]) {
        expect(dh.isValidPublicKey?.(key)).to.equal(true)
        expect(await pair.dh(key)).to.deep.equal(await twin.dh(key))
      }

      // One array that is given each key in turn, whose results must not follow it.
      const reused = new Uint8Array(length)
      const secrets = []

      for (const key of [fresh.publicKey, pair.publicKey, pair.publicKey]) {
        reused.set(key)
        secrets.push(await pair.dh(reused))
      }

      expect(secrets).to.deep.equal([await twin.dh(fresh.publicKey), await twin.dh(pair.publicKey), await twin.dh(pair.publicKey)])

      const p = name === '448' ? 2n ** 448n - 2n ** 224n - 1n : P
      const order8 = ED25519_TORSION_SUBGROUP.map(hex => Point.fromHex(hex).y).filter(y => y !== 1n).map(y => Point.Fp.div(1n + y, Point.Fp.sub(1n, y)))
      const lowOrder = [0n, 1n, p - 1n, p, p + 1n, ...name === '448' ? [] : order8.flatMap(u => [u, u + 2n ** 255n])]

      for (const u of lowOrder) {
        expect(dh.isValidPublicKey?.(numberToBytesLE(u, length)), String(u)).to.equal(false)
      }

      for (const wrong of NOT_BYTES) {
        expect(await failureOf(() => pair.dh(wrong))).to.have.property('name', 'InvalidUsageError')
      }

      pair.destroy()
      expect(secretKey).to.deep.equal(patterned(length, 200))
      expect(await failureOf(() => pair.dh(fresh.publicKey))).to.have.property('name', 'InvalidUsageError')
      expect(await failureOf(() => dh.importKeyPair?.(patterned(length - 1)))).to.have.property('name', 'InvalidConfigError')
    })
  }

  for (const name of listAlgorithms().kem) {
    onEach(PROVIDERS.slice(1), `${name} agrees with the reference, and checks the modulus`, async options => loadKem(name, options), async (kem, reference) => {
      const seed = patterned(64, 100)
      const pair = await kem.importKeyPair?.(seed) as any
      const twin = await reference.importKeyPair?.(seed) as any
      const fresh = await kem.generateKeyPair()
      const ours = await kem.encapsulate(twin.publicKey)
      const theirs = await reference.encapsulate(fresh.publicKey)
      const altered = flipBit(ours.ciphertext, 5)

      expect(pair.publicKey).to.equalBytes(twin.publicKey)
      expect(await twin.decapsulate(ours.ciphertext)).to.deep.equal(ours.sharedSecret)
      expect(await fresh.decapsulate(theirs.ciphertext)).to.deep.equal(theirs.sharedSecret)
      expect(await pair.decapsulate(altered)).to.deep.equal(await twin.decapsulate(altered)).and.not.deep.equal(ours.sharedSecret)
      expect(seed).to.deep.equal(patterned(64, 100))

      for (const wrong of NOT_BYTES) {
        expect(await failureOf(() => pair.decapsulate(wrong))).to.have.property('name', 'InvalidUsageError')
      }

      for (const offset of [0, kem.publicKeyLength - 35]) {
        for (const [packed, valid] of [[3328n | 3328n << 12n, true], [3329n, false], [3329n << 12n, false]] as const) {
          const key = new Uint8Array(pair.publicKey)
          key.set(numberToBytesLE(packed, 3), offset)

          expect(kem.isValidPublicKey?.(key)).to.equal(valid)
          expect(await Promise.resolve().then(() => kem.encapsulate(key)).then(() => true, () => false)).to.equal(valid)
        }
      }
    })
  }

  for (const name of listAlgorithms().cipher) {
    onEach(PROVIDERS.filter(provider => provider !== 'webcrypto').slice(name === 'AESGCM' ? 1 : 0), `${name} agrees with the reference, unaligned and in place`, async options => loadCipher(name, options), (cipher, reference) => {
      const key = patterned(32)

      for (const length of [0, 1, 63, 64, 1023, 1024, 65_519]) {
        const ad = patterned(length % 3 * 32)
        const nonce = 2n ** 63n + BigInt(length)
        const expected = reference.encrypt(key, nonce, ad, patterned(length), new Uint8Array(length + 16))
        const out = concat([bytes('odd'), patterned(length), new Uint8Array(16)]).subarray(3)
        const unaligned = concat([bytes('1'), expected]).subarray(1)

        expect(cipher.encrypt(key, nonce, ad, out.subarray(0, length), out)).to.equalBytes(expected)
        expect(cipher.decrypt(key, nonce, ad, unaligned)).to.equalBytes(patterned(length))
        expect(unaligned).to.equalBytes(expected)
        expect(cipher.decrypt(key, nonce, ad, flipBit(expected, 0))).to.equal(undefined)
        expect(cipher.decrypt(key, nonce, ad, flipBit(expected, -1))).to.equal(undefined)
      }
    })
  }

  for (const name of listAlgorithms().hash) {
    onEach(PROVIDERS.filter(provider => provider !== 'webcrypto').slice(name === 'SHA256' ? 0 : 1), `${name} agrees with RFC 5869, on salts and inputs of any length`, async options => loadHash(name, options), hash => {
      const lengths = [0, 32, 55, 56, 64, 65, 128, 129, 1184, 32]
      const results = []

      for (const saltLength of lengths) {
        for (const length of lengths) {
          for (const count of [2, 3] as const) {
            const [salt, input] = [patterned(saltLength, 7), patterned(length)]

            results.push({ outputs: hash.hkdf(salt, input, count), expected: hkdf(HASHES[name], input, salt, undefined, count * hash.hashLength) })
            expect([salt, input]).to.deep.equal([patterned(saltLength, 7), patterned(length)])
          }
        }
      }

      // Compared at the end, since no later call may touch an earlier result.
      for (const { outputs, expected } of results) {
        expect(concat(outputs)).to.equalBytes(expected)
        expect(outputs.map(({ buffer }) => buffer.byteLength)).to.deep.equal(outputs.map(() => hash.hashLength))
      }

      for (const wrong of NOT_BYTES) {
        expect(() => hash.hkdf(patterned(32), wrong, 2)).to.throw('hkdf takes bytes')
        expect(() => hash.hkdf(wrong, patterned(32), 2)).to.throw('hkdf takes bytes')
      }

      for (const length of lengths) {
        expect(hash.hash(patterned(length))).to.deep.equal(HASHES[name](patterned(length)))
      }
    })
  }

  it('shares SHA-256 and ChaChaPoly only among the providers that are allowed', async () => {
    for (const providers of [['node:crypto'], ['node:crypto', 'noble'], ['node:crypto', 'webcrypto'], ['sodium-native', 'noble'], ['noble']] as ProviderName[][]) {
      const loaded = await Promise.allSettled([loadHash('SHA256', { providers }), loadCipher('ChaChaPoly', { providers })])

      for (const result of loaded) {
        expect(providers).to.include.members(result.status === 'fulfilled' ? result.value.provider?.split(' + ') as string[] : [])
        expect(result.status === 'fulfilled' || !providers.includes('noble')).to.equal(true)
      }
    }
  })

  onEach(PROVIDERS, 'Ed25519 gives the same verdict on every odd signature', loadEd25519, async verifier => {
    const message = bytes('message')
    const { ORDER } = Point.Fn
    const torsion = ED25519_TORSION_SUBGROUP.map(hex => Point.fromHex(hex)).find(point => !point.double().double().is0()) as any
    const A = Point.BASE.multiply(7n)
    const R = Point.BASE.multiply(11n)

    function sign (key: any, a: bigint, nonce: any, r: bigint, extra = 0n): Uint8Array {
      const k = bytesToNumberLE(sha512(concat([nonce.toBytes(), key.toBytes(), message])))

      return concat([nonce.toBytes(), numberToBytesLE((r + k * a) % ORDER + extra, 32)])
    }

    const good = sign(A, 7n, R, 11n)

    for (const [what, key, signature, verdict] of [
      ['honest', A.toBytes(), good, true],
      ['altered', A.toBytes(), flipBit(good, 40), false],
      ['too long', A.toBytes(), concat([good, bytes('x')]), false],
      ['too short', A.toBytes(), good.subarray(1), false],
      ['S past the order', A.toBytes(), sign(A, 7n, R, 11n, ORDER), false],
      ['R of small order', A.toBytes(), sign(A, 7n, Point.ZERO, 0n), false],
      ['R of mixed order', A.toBytes(), sign(A, 7n, R.add(torsion), 11n), true],
      ['key of mixed order', A.add(torsion).toBytes(), sign(A.add(torsion), 7n, R, 11n), true],
      ['key off the curve', numberToBytesLE(2n, 32), good, false],
      ['key not canonical', numberToBytesLE(P + 1n, 32), sign(Point.ZERO, 0n, R, 11n), false],
      ...ED25519_TORSION_SUBGROUP.map(hex => ['key of small order', fromHex(hex), sign(Point.ZERO, 0n, R, 11n), false])
    ] as any[]) {
      expect(await verifier.verify(key, message, signature), what).to.equal(verdict)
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

  it('passes over a candidate that throws or fails its test, and tries each once', async () => {
    const made: string[] = []
    const candidate = (provider: ProviderName, works: boolean | undefined): any => [provider, () => {
      made.push(provider)

      return works == null ? JSON.parse('{') : { works }
    }]
    const load = firstWorking<any>('X', [candidate('sodium-native', undefined), candidate('node:crypto', false), candidate('webcrypto', true), candidate('noble', true)], ({ works }) => works)

    expect(made).to.be.empty()
    expect(await Promise.all([load(), load()])).to.satisfy((all: any[]) => all.every(({ provider }) => provider === 'webcrypto'))
    expect(made).to.deep.equal(['sodium-native', 'node:crypto', 'webcrypto'])
    expect(await failureOf(load({ providers: ['node:crypto'] }))).to.have.property('name', 'ProviderError')
    expect(await failureOf(load({ providers: ['openssl' as any] }))).to.have.property('name', 'InvalidConfigError')
  })
})
