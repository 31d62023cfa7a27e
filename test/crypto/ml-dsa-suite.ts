// What every ML-DSA must do as the package hands it out. noble, called directly, gives the right answers.
import { sha256, sha512 } from '@noble/hashes/sha2.js'
import { ml_dsa65 as reference } from '@noble/post-quantum/ml-dsa.js'
import { expect } from 'aegir/chai'
import { COUNTS_OFFSET, HINTS_OFFSET } from '../../src/crypto/ml-dsa/hints.ts'
import { knownSignature } from '../../src/crypto/ml-dsa/self-test.ts'
import { fixedBytes } from '../../src/crypto/self-tests.ts'
import { failureOf } from '../fixtures/async.ts'
import { bytes, flipBit, fromHex, patterned, toHex } from '../fixtures/bytes.ts'
import { NOT_BYTES, expectOwn, inEveryForm, joined } from './byte-forms.ts'
import type { MlDsa } from '../../src/crypto/index.ts'

/** NOISE_HFS_SPEC.md, section 11. The digests are SHA-256. */
const SPEC = {
  xi: '5daaf500ecf1907eca0b7c770cd779cc201f06eb352112186206de0c6c8adc5a',
  peerId: '00240801122003a107bff3ce10be1d70dd18e74bc09967e4d6309ba50d5f1ddc8664125531b8',
  h: '202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f',
  publicKeyDigest: '2aa7fc091cb9f303b9ad2bea8a147d8ed760a8f1ad96f83cc383ce5c2d415819',
  signatureDigests: [
    'dede29a875dd0566b2429493196b2b78c0917d38cf58710a61a538fa05994873',
    '547c8319cf4cc38d7fd3cb19b6e54bbf5269dcaee2a078f66d21d74b0cbc4c47'
  ]
}

const SEED = patterned(32, 7)
const MESSAGE = patterned(100, 8)
const { publicKey, secretKey } = reference.keygen(SEED)
const SIGNATURE = reference.sign(MESSAGE, secretKey, { extraEntropy: false })

/** Declares the tests of one provider. A loader that throws fails them. */
export function mlDsaSuite (title: string, load: () => Promise<MlDsa>): void {
  describe(`${title}: ML-DSA-65`, () => {
    let mlDsa: MlDsa

    before(async () => { mlDsa = await load() })

    it('matches the specification\'s vectors', async () => {
      const xi = fromHex(SPEC.xi)
      const pair = await mlDsa.importKeyPair(xi)

      expect(toHex(sha256(pair.publicKey))).to.equal(SPEC.publicKeyDigest)

      for (const [role, digest] of SPEC.signatureDigests.entries()) {
        const message = joined(bytes('noise-libp2p-ml-dsa-65-proof:'), Uint8Array.of(role), fromHex(SPEC.peerId), fromHex(SPEC.h))
        const signature = reference.sign(message, reference.keygen(xi).secretKey, { extraEntropy: false })

        expect(toHex(sha256(signature))).to.equal(digest)
        expect(await mlDsa.verify(pair.publicKey, message, signature)).to.equal(true)
      }
    })

    it('signs and verifies messages of any length as noble does', async () => {
      const pair = await mlDsa.importKeyPair(SEED)

      for (const message of [0, 1, 136, 70_000].map(length => patterned(length))) {
        const signature = await pair.sign(message)

        expectOwn(signature, pair.publicKey)
        expect(reference.verify(signature, message, publicKey)).to.equal(true)
        expect(await mlDsa.verify(publicKey, message, reference.sign(message, secretKey))).to.equal(true)
      }
    })

    it('hedges its signatures', async () => {
      const pair = await mlDsa.importKeyPair(SEED)

      expect(toHex(await pair.sign(MESSAGE))).not.to.equal(toHex(await pair.sign(MESSAGE)))
    })

    it('takes bytes in every form, and leaves them as they were', async () => {
      const pair = await mlDsa.importKeyPair(SEED)

      await inEveryForm([SEED], publicKey, async seed => (await mlDsa.importKeyPair(seed)).publicKey)
      await inEveryForm([MESSAGE], true, async message => reference.verify(await pair.sign(message), MESSAGE, publicKey))
      await inEveryForm([publicKey, MESSAGE, SIGNATURE], true, async (...inputs) => mlDsa.verify(inputs[0], inputs[1], inputs[2]))
    })

    it('lets the caller wipe the seed at once', async () => {
      const seed = SEED.slice()
      const importing = mlDsa.importKeyPair(seed)

      seed.fill(0)
      expect(reference.verify(await (await importing).sign(MESSAGE), MESSAGE, publicKey)).to.equal(true)
    })

    it('says false to every forgery', async () => {
      for (const [what, ...inputs] of forgeries()) {
        expect(await mlDsa.verify(...inputs), what).to.equal(false)
      }
    })

    it('says false to what is not bytes', async () => {
      for (const value of NOT_BYTES) {
        expect(await mlDsa.verify(value, MESSAGE, SIGNATURE)).to.equal(false)
        expect(await mlDsa.verify(publicKey, value, SIGNATURE)).to.equal(false)
        expect(await mlDsa.verify(publicKey, MESSAGE, value)).to.equal(false)
      }
    })

    it('names the caller\'s mistakes', async () => {
      const pair = await mlDsa.importKeyPair(SEED)

      for (const seed of [...NOT_BYTES, patterned(31), patterned(33), secretKey]) {
        expect(await failureOf(Promise.resolve(mlDsa.importKeyPair(seed)))).to.have.property('name', 'InvalidConfigError')
      }

      expect(await failureOf(() => pair.sign('text' as any))).to.have.property('name', 'InvalidUsageError')
      pair.destroy()
      pair.destroy()
      expect(await failureOf(() => pair.sign(MESSAGE))).to.have.property('name', 'InvalidUsageError')
    })

    it('shows nothing of a key pair but its public key', async () => {
      expect(Reflect.ownKeys(await mlDsa.importKeyPair(SEED))).to.deep.equal(['publicKey'])
    })
  })
}

type Forgery = [what: string, publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array]

export function forgeries (): Forgery[] {
  const signatures: Record<string, Uint8Array> = {
    'another commitment': flipBit(SIGNATURE, 0),
    'another response': flipBit(SIGNATURE, 1000),
    'a response out of range': SIGNATURE.slice().fill(0, 48, 53),
    'a context string': reference.sign(MESSAGE, secretKey, { context: bytes('x') }),
    'a hashed message': reference.prehash(sha512).sign(MESSAGE, secretKey),
    'no context prefix': reference.internal.sign(MESSAGE, secretKey),
    'a signature of zeros': new Uint8Array(3309),
    'a short signature': SIGNATURE.subarray(0, -1),
    'a long signature': joined(SIGNATURE, new Uint8Array(1)),
    'an empty signature': new Uint8Array(0)
  }
  const keys: Record<string, Uint8Array> = {
    'another matrix': flipBit(publicKey, 0),
    'another key': flipBit(publicKey, 1951),
    'a key of zeros': new Uint8Array(1952),
    'a key of ones': new Uint8Array(1952).fill(255),
    'a short key': publicKey.subarray(0, -1),
    'a long key': joined(publicKey, new Uint8Array(1)),
    'a key in DER': joined(fromHex('308207b2300b0609608648016503040312038207a100'), publicKey),
    'an empty key': new Uint8Array(0)
  }

  return [
    ['another message', publicKey, flipBit(MESSAGE, 0), SIGNATURE],
    ...Object.entries(signatures).map(([what, signature]): Forgery => [what, publicKey, MESSAGE, signature]),
    ...Object.entries(keys).map(([what, key]): Forgery => [what, key, MESSAGE, SIGNATURE]),
    ...malformedHints()
  ]
}

/** Other encodings of a good signature's hints, which FIPS 204 forbids. All of its hints are in the first polynomial. */
export function malformedHints (): Forgery[] {
  const known = knownSignature()
  const count = known.signature[COUNTS_OFFSET]
  const hints = [...known.signature.subarray(HINTS_OFFSET, HINTS_OFFSET + count)]

  function encoded (what: string, positions: number[], counts: number[]): Forgery {
    const signature = known.signature.slice()

    signature.set(positions, HINTS_OFFSET)
    signature.set(counts, COUNTS_OFFSET)

    return [what, known.publicKey, fixedBytes(56, 2), signature]
  }

  return [
    encoded('hints out of order', [hints[1], hints[0]], []),
    encoded('a repeated hint', [hints[0], ...hints], Array(6).fill(count + 1)),
    encoded('padding that is not zero', [...hints, 255], []),
    encoded('a count that falls', [], [count, count - 1]),
    encoded('a count past the room for hints', Array.from({ length: 55 }, (_, i) => i), Array(6).fill(56))
  ]
}
