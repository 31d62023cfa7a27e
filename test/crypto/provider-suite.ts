// What every provider must do, built in or not. noble, called directly, gives the right answers.
import { gcm } from '@noble/ciphers/aes.js'
import { chacha20poly1305 } from '@noble/ciphers/chacha.js'
import { ED25519_TORSION_SUBGROUP, ed25519, x25519 } from '@noble/curves/ed25519.js'
import { x448 } from '@noble/curves/ed448.js'
import { bytesToNumberLE, numberToBytesBE, numberToBytesLE } from '@noble/curves/utils.js'
import { blake2b, blake2s } from '@noble/hashes/blake2.js'
import { hkdf } from '@noble/hashes/hkdf.js'
import { sha256, sha512 } from '@noble/hashes/sha2.js'
import { ml_kem1024 as mlKem1024, ml_kem512 as mlKem512, ml_kem768 as mlKem768 } from '@noble/post-quantum/ml-kem.js'
import { expect } from 'aegir/chai'
import { uniform } from '../../src/crypto/ed25519.ts'
import { replayVector } from '../../src/vectors/replay.ts'
import clatter from '../../vectors/clatter.json' with { type: 'json' }
import snow from '../../vectors/snow.json' with { type: 'json' }
import { failureOf } from '../fixtures/async.ts'
import { bytes, flipBit, fromHex, patterned } from '../fixtures/bytes.ts'
import { NOT_BYTES, detached, expectOwn, inEveryForm, joined, rightOrRefused } from './byte-forms.ts'
import type { Cipher, Dh, Hash, Kem, Verifier } from '../../src/crypto/index.ts'

type OrLoader<T> = T | (() => Promise<T>)

export interface Primitives {
  dh?: OrLoader<Dh>
  kem?: OrLoader<Kem>
  cipher?: OrLoader<Cipher>
  hash?: OrLoader<Hash>
  verifier?: OrLoader<Verifier>
}

type Test = (title: string, run: (primitive: any) => unknown) => void

const REFERENCE: Record<string, any> = {
  25519: x25519,
  448: x448,
  MLKEM512: mlKem512,
  MLKEM768: mlKem768,
  MLKEM1024: mlKem1024,
  ChaChaPoly: (key: Uint8Array, nonce: bigint, ad: Uint8Array) => chacha20poly1305(key, numberToBytesLE(nonce << 32n, 12), ad),
  AESGCM: (key: Uint8Array, nonce: bigint, ad: Uint8Array) => gcm(key, numberToBytesBE(nonce, 12), ad),
  SHA256: sha256,
  SHA512: sha512,
  BLAKE2s: blake2s,
  BLAKE2b: blake2b
}

const P = 2n ** 255n - 19n
const EMPTY = new Uint8Array(0)
const { Point } = ed25519

/** Declares the tests of each primitive that is given. A loader that throws fails them. */
export function providerSuite (title: string, primitives: Primitives): void {
  for (const [kind, declare] of Object.entries({ dh: dhTests, kem: kemTests, cipher: cipherTests, hash: hashTests, verifier: verifierTests })) {
    const given = primitives[kind as keyof Primitives]

    if (given != null) {
      describe(`${title}: ${kind}`, () => {
        const test: Test = (what, run) => it(what, async () => { await run(typeof given === 'function' ? await given() : given) })

        declare(test)

        if (kind !== 'verifier') {
          test('replays the vectors of snow and clatter that use it', async primitive => replayOn(kind, primitive))
        }
      })
    }
  }
}

async function replayOn (kind: string, primitive: { name: string }): Promise<void> {
  const vectors = [...snow.vectors, ...clatter.vectors].filter(vector => vector.protocol_name.split(/[_+]/).includes(primitive.name))

  // Neither has X448. The published vectors cover it.
  expect(vectors.length > 0).to.equal(primitive.name !== '448')

  for (const vector of vectors.slice(0, 3)) {
    expect(await replayVector(vector, { [kind]: primitive })).to.include({ handshakeHash: true })
  }
}

/** Values that are no key or ciphertext of this length. */
function misfits (length: number): any[] {
  return [EMPTY, patterned(length - 1), patterned(length + 1), detached(length), 'x'.repeat(length), ...NOT_BYTES]
}

function keyPairTests (test: Test, use: string, inputFor: (algorithm: any) => Uint8Array): void {
  test('imports a secret key in any form, and leaves it as it was', async algorithm => {
    const reference = REFERENCE[algorithm.name]
    const { secretKeyLength } = algorithm

    for (const secretKey of [patterned(secretKeyLength, 200), patterned(secretKeyLength), new Uint8Array(secretKeyLength).fill(255)]) {
      await inEveryForm([secretKey], reference.keygen(secretKey.slice()).publicKey, async key => (await algorithm.importKeyPair(key)).publicKey)
    }
  })

  test('keeps a copy of the secret key, and makes a new key each time', async algorithm => {
    const secretKey = patterned(algorithm.secretKeyLength, 9)
    const [pair, twin] = [await algorithm.importKeyPair(secretKey), await algorithm.importKeyPair(secretKey.slice())]
    const fresh = [await algorithm.generateKeyPair(), await algorithm.generateKeyPair()]

    secretKey.fill(0)
    expect(await pair[use](inputFor(algorithm))).to.equalBytes(await twin[use](inputFor(algorithm)))
    expect([...fresh[0].publicKey]).to.have.length(algorithm.publicKeyLength).and.not.deep.equal([...fresh[1].publicKey])
    expectOwn(...fresh.map(({ publicKey }) => publicKey))
  })

  test('refuses wrong lengths, detached buffers and what is not bytes', async algorithm => {
    const pair = await algorithm.generateKeyPair()

    for (const wrong of misfits(algorithm.secretKeyLength)) {
      await failureOf(() => algorithm.importKeyPair(wrong))
    }

    for (const wrong of misfits(inputFor(algorithm).length)) {
      await failureOf(() => pair[use](wrong))
    }

    expectOwn(await pair[use](inputFor(algorithm)))
  })

  test('refuses a destroyed key pair, whose results and public key stay whole', async algorithm => {
    const pair = await algorithm.generateKeyPair()
    const results = [pair.publicKey, await pair[use](inputFor(algorithm))]
    const before = joined(...results)

    pair.destroy()
    pair.destroy()
    await failureOf(() => pair[use](inputFor(algorithm)))
    expect(joined(...results)).to.equalBytes(before)
  })
}

function dhTests (test: Test): void {
  keyPairTests(test, 'dh', dh => patterned(dh.publicKeyLength, 3))

  test('agrees with the reference, on odd keys too', async dh => {
    const length = dh.publicKeyLength
    const secretKey = patterned(length, 200)
    const pair = await dh.importKeyPair(secretKey)
    const fresh = await dh.generateKeyPair()
    const expected = (key: Uint8Array): Uint8Array => REFERENCE[dh.name].getSharedSecret(secretKey, key)

    expect(await fresh.dh(pair.publicKey)).to.equalBytes(expected(fresh.publicKey))

    // Past the prime, with the top bit set, and on the twist: RFC 7748 takes them all.
    for (const key of [new Uint8Array(length).fill(255), numberToBytesLE(P + 9n, length), numberToBytesLE(2n, length)]) {
      await inEveryForm([key], true, form => dh.isValidPublicKey(form))
      await inEveryForm([key], expected(key), form => pair.dh(form))
    }

    // One array is given each key in turn, and the results must not follow it.
    const reused = new Uint8Array(length)
    const keys = [fresh.publicKey, pair.publicKey, pair.publicKey]
    const secrets = []

    for (const key of keys) {
      reused.set(key)
      secrets.push(await pair.dh(reused))
    }

    expect(joined(...secrets)).to.equalBytes(joined(...keys.map(expected)))
    expectOwn(...secrets)
  })

  test('calls every point of low order invalid, and makes no secret from one', async dh => {
    const p = dh.name === '448' ? 2n ** 448n - 2n ** 224n - 1n : P
    const torsion = ED25519_TORSION_SUBGROUP.map(hex => Point.fromHex(hex).y).filter(y => y !== 1n).map(y => Point.Fp.div(1n + y, Point.Fp.sub(1n, y)))
    const pair = await dh.generateKeyPair()

    for (const u of [0n, 1n, p - 1n, p, p + 1n, ...dh.name === '448' ? [] : torsion.flatMap(u => [u, u + 2n ** 255n])]) {
      const key = numberToBytesLE(u, dh.publicKeyLength)

      expect(dh.isValidPublicKey(key), String(u)).to.equal(false)
      await rightOrRefused(() => pair.dh(key), new Uint8Array(key.length))
    }
  })
}

function kemTests (test: Test): void {
  keyPairTests(test, 'decapsulate', kem => patterned(kem.ciphertextLength))

  test('agrees with the reference in both directions, and rejects implicitly', async kem => {
    const reference = REFERENCE[kem.name]
    const { publicKey, secretKey } = reference.keygen(patterned(64, 100))
    const pair = await kem.importKeyPair(patterned(64, 100))
    const fresh = await kem.generateKeyPair()
    const theirs = reference.encapsulate(fresh.publicKey)
    const altered = flipBit(reference.encapsulate(publicKey).cipherText, 5)

    await inEveryForm([theirs.cipherText], theirs.sharedSecret, form => fresh.decapsulate(form))
    expect(await pair.decapsulate(altered)).to.equalBytes(reference.decapsulate(altered, secretKey))

    const seen = new Set()

    await inEveryForm([publicKey], true, async form => {
      const { ciphertext, sharedSecret } = await kem.encapsulate(form)
      expectOwn(ciphertext, sharedSecret)
      expect(sharedSecret).to.equalBytes(reference.decapsulate(ciphertext, secretKey))

      return seen.size < seen.add(sharedSecret.join()).size
    })
  })

  test('checks a public key\'s length and modulus (FIPS 203, 7.2)', async kem => {
    const { publicKey } = await kem.generateKeyPair()

    for (const wrong of misfits(kem.publicKeyLength)) {
      await failureOf(() => kem.encapsulate(wrong))
    }

    for (const offset of [0, 384, kem.publicKeyLength - 35]) {
      for (const [packed, valid] of [[3328n | 3328n << 12n, true], [3329n, false], [3329n << 12n, false], [4095n, false]] as const) {
        const key = new Uint8Array(publicKey)
        key.set(numberToBytesLE(packed, 3), offset)

        expect(kem.isValidPublicKey(key)).to.equal(valid)
        expect(await Promise.resolve().then(() => kem.encapsulate(key)).then(() => true, () => false)).to.equal(valid)
      }
    }
  })
}

function cipherTests (test: Test): void {
  const key = patterned(32)
  const sealed = (cipher: Cipher, nonce: bigint, ad: Uint8Array, plaintext: Uint8Array): Uint8Array => REFERENCE[cipher.name](key, nonce, ad).encrypt(plaintext)

  test('agrees with the reference at any length and nonce, in place too', async cipher => {
    for (const length of [0, 1, 32, 63, 64, 65, 1023, 1024, 4095, 8192, 12_288, 65_519]) {
      const ad = patterned(length % 3 * 32)
      const nonce = length === 32 ? 2n ** 64n - 1n : 2n ** BigInt(length % 64) + BigInt(length)
      const expected = sealed(cipher, nonce, ad, patterned(length))
      const out = joined(bytes('odd'), patterned(length), new Uint8Array(16), bytes('end'))

      expect(cipher.encrypt(key, nonce, ad, out.subarray(3, 3 + length), out.subarray(3, -3))).to.equalBytes(expected)
      expect(joined(out.subarray(0, 3), out.subarray(-3))).to.equalBytes(bytes('oddend'))
      await inEveryForm([key, ad, patterned(length)], expected, (k, a, plaintext) => cipher.encrypt(k, nonce, a, plaintext, new Uint8Array(length + 16)))
      await inEveryForm([key, ad, expected], patterned(length), (k, a, ciphertext) => cipher.decrypt(k, nonce, a, ciphertext))
    }
  })

  test('gives each plaintext a buffer of its own', cipher => {
    const plaintexts = [32, 32, 0, 64, 65, 3500, 32, 3500, 20_000, 20_000].map((length, i) => patterned(length, i))
    const opened = plaintexts.map(plaintext => cipher.decrypt(key, 0n, EMPTY, sealed(cipher, 0n, EMPTY, plaintext)))

    expectOwn(...opened)
    expect(joined(...opened)).to.equalBytes(joined(...plaintexts))
  })

  test('returns undefined for any change to a message', cipher => {
    for (const length of [0, 32, 20_000]) {
      const ad = patterned(32)
      const ciphertext = sealed(cipher, 7n, ad, patterned(length))

      expect([
        cipher.decrypt(key, 7n, ad, flipBit(ciphertext, 0)),
        cipher.decrypt(key, 7n, ad, flipBit(ciphertext, -1)),
        cipher.decrypt(key, 7n, flipBit(ad, 31), ciphertext),
        cipher.decrypt(key, 7n + 2n ** 32n, ad, ciphertext),
        cipher.decrypt(flipBit(key, 31), 7n, ad, ciphertext)
      ]).to.deep.equal(Array(5).fill(undefined))
    }
  })

  test('throws for a wrong argument, and never calls it a bad tag', async cipher => {
    const ciphertext = sealed(cipher, 0n, EMPTY, patterned(40))

    for (const wrong of [...misfits(32).filter(misfit => typeof misfit !== 'string'), patterned(16)]) {
      await failureOf(() => cipher.encrypt(wrong, 0n, EMPTY, patterned(40), new Uint8Array(56)))
      await failureOf(() => cipher.decrypt(wrong, 0n, EMPTY, ciphertext))
    }

    for (const wrong of [undefined, null, 5]) {
      await failureOf(() => cipher.encrypt(key, 0n, EMPTY, wrong, new Uint8Array(16)))
      await failureOf(() => cipher.decrypt(key, 0n, EMPTY, wrong))
    }
  })

  test('survives a short ciphertext, a wrong output and detached buffers', async cipher => {
    expect([EMPTY, patterned(15)].map(short => cipher.decrypt(key, 0n, EMPTY, short))).to.deep.equal([undefined, undefined])
    await rightOrRefused(() => cipher.decrypt(key, 0n, EMPTY, detached(56)), undefined)

    for (const out of [new Uint8Array(55), EMPTY, detached(56)]) {
      await rightOrRefused(() => cipher.encrypt(key, 0n, EMPTY, patterned(40), out), sealed(cipher, 0n, EMPTY, patterned(40)))
    }

    await rightOrRefused(() => cipher.encrypt(key, 0n, detached(32), detached(40), new Uint8Array(16)), sealed(cipher, 0n, EMPTY, EMPTY))
  })
}

function hashTests (test: Test): void {
  const lengths = [0, 32, 55, 56, 64, 65, 128, 129, 1184, 32]

  test('agrees with the reference on input in any form', async hash => {
    const reference = REFERENCE[hash.name]

    for (const length of lengths) {
      const [salt, input] = [patterned(hash.hashLength, 7), patterned(length)]

      await inEveryForm([input], reference(input), data => hash.hash(data))
      await inEveryForm([salt, input], hkdf(reference, input, salt, undefined, 2 * hash.hashLength), (s, i) => joined(...hash.hkdf(s, i, 2)))
    }

    expectOwn(hash.hash(EMPTY), hash.hash(EMPTY))
  })

  test('agrees with RFC 5869 on salts and inputs of any length', hash => {
    const cases = lengths.flatMap(saltLength => lengths.flatMap(length => [2, 3].map(count => ({ salt: patterned(saltLength, 7), input: patterned(length), count }))))
    const results = cases.map(({ salt, input, count }) => hash.hkdf(salt, input, count))

    // They are compared at the end, since no later call may touch an earlier result.
    for (const [i, { salt, input, count }] of cases.entries()) {
      expect(results[i]).to.have.length(count)
      expect(joined(...results[i])).to.equalBytes(hkdf(REFERENCE[hash.name], input, salt, undefined, count * hash.hashLength))
    }

    expectOwn(...results.flat())
  })

  test('refuses what is not bytes, and survives a detached buffer', async hash => {
    for (const wrong of ['secret', ...NOT_BYTES]) {
      await failureOf(() => hash.hkdf(patterned(32), wrong, 2))
      await failureOf(() => hash.hkdf(wrong, patterned(32), 2))
    }

    await failureOf(() => hash.hash(undefined))
    await rightOrRefused(() => hash.hash(detached(32)), hash.hash(EMPTY))
    await rightOrRefused(() => hash.hkdf(patterned(32), detached(32), 2)[1], hash.hkdf(patterned(32), EMPTY, 2)[1])
  })
}

function verifierTests (test: Test): void {
  const message = bytes('message')
  const { ORDER } = Point.Fn
  const A = Point.BASE.multiply(7n)
  const R = Point.BASE.multiply(11n)
  const good = sign(A, 7n, R, 11n)

  function sign (key: any, a: bigint, nonce: any, r: bigint, extra = 0n): Uint8Array {
    const k = bytesToNumberLE(sha512(joined(nonce.toBytes(), key.toBytes(), message)))

    return joined(nonce.toBytes(), numberToBytesLE((r + k * a) % ORDER + extra, 32))
  }

  test('tells a good signature from a bad one, in any form', async verifier => {
    await inEveryForm([A.toBytes(), message, good], true, (...args) => verifier.verify(...args))
    await inEveryForm([A.toBytes(), flipBit(message, 0), good], false, (...args) => verifier.verify(...args))
    expect(await verifier.verify(ed25519.getPublicKey(patterned(32)), EMPTY, ed25519.sign(EMPTY, patterned(32)))).to.equal(true)
  })

  test('gives false for wrong lengths, and survives detached buffers', async verifier => {
    for (const signature of [EMPTY, good.subarray(1), joined(good, bytes('x'))]) {
      expect(await verifier.verify(A.toBytes(), message, signature)).to.equal(false)
    }

    for (const key of [EMPTY, A.toBytes().subarray(1), joined(A.toBytes(), bytes('x'))]) {
      expect(await verifier.verify(key, message, good)).to.equal(false)
    }

    for (const args of [[detached(32), message, good], [A.toBytes(), detached(7), good], [A.toBytes(), message, detached(64)]]) {
      await rightOrRefused(() => verifier.verify(...args), false)
    }
  })

  test('gives the common verdict on every odd signature, as the encrypter calls it', async verifier => {
    const torsion = ED25519_TORSION_SUBGROUP.map(hex => Point.fromHex(hex)).find(point => !point.double().double().is0()) as any

    for (const [what, key, signature, verdict] of [
      ['altered', A.toBytes(), flipBit(good, 40), false],
      ['S past the order', A.toBytes(), sign(A, 7n, R, 11n, ORDER), false],
      ['R of small order', A.toBytes(), sign(A, 7n, Point.ZERO, 0n), false],
      ['R of mixed order', A.toBytes(), sign(A, 7n, R.add(torsion), 11n), true],
      ['key of mixed order', A.add(torsion).toBytes(), sign(A.add(torsion), 7n, R, 11n), true],
      ['key off the curve', numberToBytesLE(2n, 32), good, false],
      ['key not canonical', numberToBytesLE(P + 1n, 32), sign(Point.ZERO, 0n, R, 11n), false],
      ...ED25519_TORSION_SUBGROUP.map(hex => ['key of small order', fromHex(hex), sign(Point.ZERO, 0n, R, 11n), false])
    ] as any[]) {
      expect(await uniform(verifier).verify(key, message, signature), what).to.equal(verdict)
    }
  })
}
