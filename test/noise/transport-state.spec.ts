import { gcm } from '@noble/ciphers/aes.js'
import { chacha20poly1305 } from '@noble/ciphers/chacha.js'
import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { CipherState } from '../../src/noise/cipher-state.ts'
import { suiteFromName } from '../../src/noise.ts'
import { bytes, concat, flipBit, fromHex, patterned, text } from '../fixtures/bytes.ts'
import { parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import type { TransportState } from '../../src/noise.ts'

const MAX = 2n ** 64n - 1n

async function transports (name = protocolName('NN')): Promise<{ a: TransportState, b: TransportState, key: Uint8Array }> {
  const spy = spyOn(await suiteFromName(name))
  const sides = await parties(spy.suite)
  await shakeHands(sides)

  return { a: sides[0].split(), b: sides[1].split(), key: spy.copies.at(-2)?.slice(0, 32) as Uint8Array }
}

describe('TransportState', () => {
  for (const [cipher, aead, littleEndian] of [['ChaChaPoly', chacha20poly1305, true], ['AESGCM', gcm, false]] as const) {
    const name = `Noise_NN_25519_${cipher}_SHA512`

    function nonceOf (n: bigint): Uint8Array {
      const counter = fromHex(n.toString(16).padStart(16, '0'))

      return concat([new Uint8Array(4), littleEndian ? counter.reverse() : counter])
    }

    it(`${cipher} counts past 2^32 and 2^53, and stops at the maximum`, async () => {
      const { a, b, key } = await transports(name)

      for (const start of [2n ** 32n - 1n, 2n ** 53n - 1n, MAX - 3n]) {
        b.decrypt(a.encrypt(bytes('x'), { nonce: start }), { nonce: start })

        for (const n of [start + 1n, start + 2n]) {
          const message = a.encrypt(bytes('x'))

          expect(message).to.deep.equal(aead(key, nonceOf(n)).encrypt(bytes('x')))
          expect(text(b.decrypt(message))).to.equal('x')
        }
      }

      expect([a.sendNonce, b.receiveNonce]).to.deep.equal([MAX, MAX])
      expect(() => a.encrypt(bytes('x'))).to.throw().with.property('name', 'NonceExhaustedError')
      expect(() => b.decrypt(aead(key, nonceOf(MAX)).encrypt(bytes('x')))).to.throw().with.property('name', 'NonceExhaustedError')
    })

    it(`${cipher} rekeys as section 4.2 says, and keeps the nonce`, async () => {
      const { a, b, key } = await transports(name)
      const next = aead(key, nonceOf(MAX)).encrypt(new Uint8Array(32)).slice(0, 32)

      b.decrypt(a.encrypt(bytes('old')))
      a.rekeySend()
      const message = a.encrypt(bytes('new'))

      expect(message).to.deep.equal(aead(next, nonceOf(1n)).encrypt(bytes('new')))
      expect(() => b.decrypt(message)).to.throw(/decryption failed/)
      b.rekeyReceive()
      expect(text(b.decrypt(message))).to.equal('new')
    })
  }

  it('wipes a rekeyed key that a provider returns in an array of its own', () => {
    const returned = patterned(48)

    new CipherState({ name: 'Own', encrypt: () => returned, decrypt: () => undefined }, patterned(32)).rekey()

    expect(returned).to.equalBytes(new Uint8Array(48))
  })

  it('rekeys alike whether a cipher returns out, another view of it or a copy', async () => {
    const { cipher } = await suiteFromName(protocolName('NN'))
    const messages = [(out: Uint8Array) => out, (out: Uint8Array) => out.subarray(), (out: Uint8Array) => out.slice()].map(result => {
      const state = new CipherState({ ...cipher, encrypt: (...args) => result(cipher.encrypt(...args)) }, patterned(32))
      state.rekey()

      return state.encryptWithAd(bytes(''), bytes('x'), new Uint8Array(17))
    })

    expect(messages).to.deep.equal([messages[0], messages[0], messages[0]])
  })

  it('does not advance on a failed decryption', async () => {
    const { a, b } = await transports()
    const message = a.encrypt(bytes('x'))

    expect(() => b.decrypt(flipBit(message, 0))).to.throw().with.property('name', 'DecryptionError')
    expect(() => b.decrypt(message, { nonce: 7n })).to.throw().with.property('name', 'DecryptionError')
    expect(() => b.decrypt(message, { ad: bytes('ad') })).to.throw().with.property('name', 'DecryptionError')
    expect(() => b.decrypt(message.subarray(2))).to.throw().with.property('name', 'MalformedMessageError')
    expect(text(b.decrypt(message))).to.equal('x')
    expect(() => b.decrypt(message)).to.throw().with.property('name', 'DecryptionError')
  })

  it('reads lost and reordered messages by their nonces, and never lets a sender go back', async () => {
    const { a, b } = await transports()
    const sent = ['0', '1', '2'].map(word => ({ nonce: a.sendNonce, message: a.encrypt(bytes(word)) }))

    expect([sent[2], sent[0]].map(({ nonce, message }) => text(b.decrypt(message, { nonce })))).to.deep.equal(['2', '0'])

    for (const nonce of [2n, -1n, MAX + 1n, 5]) {
      expect(() => a.encrypt(bytes('x'), { nonce } as any)).to.throw().with.property('name', 'InvalidUsageError')
    }

    expect(a.sendNonce).to.equal(3n)
    expect(() => b.decrypt(sent[1].message, { nonce: -1n })).to.throw(/fits in 64 bits/)
    expect(text(b.decrypt(a.encrypt(bytes('3'), { nonce: 3n }), { nonce: 3n }))).to.equal('3')
    expect(text(a.decrypt(b.encrypt(bytes('x'), { nonce: null as any }), { nonce: null as any }))).to.equal('x')
  })

  it('accepts no message twice, whether its nonce is given or not', async () => {
    const { a, b } = await transports()
    const sent = ['0', '1', '2', '3'].map(word => a.encrypt(bytes(word)))

    b.decrypt(sent[0])
    expect(() => b.decrypt(sent[0], { nonce: 0n })).to.throw(/nonce 0 has been accepted already/).with.property('name', 'DecryptionError')

    b.decrypt(sent[2], { nonce: 2n })
    b.decrypt(sent[1], { nonce: 1n })
    expect(b.receiveNonce).to.equal(3n)
    expect(() => b.decrypt(sent[2])).to.throw().with.property('name', 'DecryptionError')
    expect(text(b.decrypt(sent[3]))).to.equal('3')
  })

  it('moves its window for no forged message, and keeps it through a rekey', async () => {
    const { a, b } = await transports()
    const [first, second] = ['0', '1'].map(word => a.encrypt(bytes(word)))

    expect(() => b.decrypt(first, { nonce: 1_000_000n })).to.throw(/decryption failed/)
    b.decrypt(second, { nonce: 1n })
    expect(() => b.decrypt(flipBit(first, 0), { nonce: 0n })).to.throw(/decryption failed/)
    expect(text(b.decrypt(first, { nonce: 0n }))).to.equal('0')

    b.rekeyReceive()
    expect(() => b.decrypt(second, { nonce: 1n })).to.throw(/accepted already/)
  })

  it('blames the message for the reserved nonce, which anyone on the path can name', async () => {
    const { a, b } = await transports()
    const message = a.encrypt(bytes('x'))

    expect(() => b.decrypt(message, { nonce: MAX })).to.throw(/reserved/).with.property('name', 'DecryptionError')
    expect(text(b.decrypt(message))).to.equal('x')
  })

  it('accepts exactly the new nonces that are less than 8,192 below the highest', async () => {
    const nonces = fc.tuple(fc.constantFrom(0n, 8190n, 16_382n, 2n ** 60n), fc.bigInt(0n, 4n)).map(([base, offset]) => base + offset)

    await fc.assert(fc.asyncProperty(fc.array(nonces, { maxLength: 40, size: 'max' }), async arrivals => {
      const { a, b } = await transports()
      const sent = new Map([...new Set(arrivals)].sort((x, y) => Number(x - y)).map(nonce => [nonce, a.encrypt(bytes('x'), { nonce })]))
      const accepted = new Set<bigint>()

      for (const nonce of arrivals) {
        const decrypt = (): unknown => b.decrypt(sent.get(nonce) as Uint8Array, { nonce })

        if (accepted.has(nonce) || [...accepted].some(other => other - nonce >= 8192n)) {
          expect(decrypt).to.throw().with.property('name', 'DecryptionError')
        } else {
          decrypt()
          accepted.add(nonce)
        }
      }
    }), { seed: 1, numRuns: 200 })
  })

  it('takes from 0 to 65,519 bytes', async () => {
    const { a, b } = await transports()

    expect(() => a.encrypt(patterned(65_520))).to.throw(/at most 65519/)
    expect(() => a.encrypt(bytes('x'), { out: new Uint8Array(16) })).to.throw(/out must be 17 bytes/)
    expect(b.decrypt(a.encrypt(new Uint8Array(0)))).to.have.lengthOf(0)
    expect(b.decrypt(a.encrypt(patterned(65_519)))).to.equalBytes(patterned(65_519))
  })

  it('lets only the initiator of a one-way pattern send', async () => {
    const { a, b } = await transports(protocolName('pqN'))

    expect(() => b.encrypt(bytes('x'))).to.throw(/one-way/)
    expect(() => a.decrypt(patterned(16))).to.throw(/one-way/)
  })

  it('can\'t be used once destroyed', async () => {
    const { a } = await transports()
    a.destroy()

    expect(() => a.encrypt(bytes('x'))).to.throw(/destroyed/)
    expect(() => a.rekeySend()).to.throw(/destroyed/)
  })
})
