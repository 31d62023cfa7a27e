import { expect } from 'aegir/chai'
import { createSuite, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { patterned, toHex } from '../fixtures/bytes.ts'
import { parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import type { Kem, Suite } from '../../src/noise.ts'

const isWiped = (bytes: Uint8Array): boolean => bytes.every(byte => byte === 0)

/** Records what a suite's hash is given, both by reference and as it was at the time. */
function recordInputs (suite: Suite, method: 'hash' | 'hkdf'): { suite: Suite, inputs: Array<{ array: Uint8Array, hex: string }> } {
  const inputs: Array<{ array: Uint8Array, hex: string }> = []
  const record = (...args: any[]): any => {
    const array = args[method === 'hash' ? 0 : 1]
    inputs.push({ array, hex: toHex(array) })

    return (suite.hash[method] as any)(...args)
  }

  return { inputs, suite: createSuite({ ...suite, hash: { ...suite.hash, [method]: record } }) }
}

/** The contents of the arrays that `action` wipes. It shows the wiping of copies that no provider ever sees. */
function wipedBy (action: () => void): string[] {
  const { fill } = Uint8Array.prototype
  const wiped: string[] = []

  Object.assign(Uint8Array.prototype, {
    fill (this: Uint8Array, ...args: [number]) {
      wiped.push(toHex(this))

      return fill.apply(this, args)
    }
  })

  try {
    action()
  } finally {
    Reflect.deleteProperty(Uint8Array.prototype, 'fill')
  }

  return wiped
}

describe('the engine\'s secrets', () => {
  const psks = [patterned(32, 1), patterned(32, 2), patterned(32, 3)]
  const threePsks = protocolName('NNpsk0+psk1+psk2')

  it('mixes psks in the order given, and wipes each copy as soon as it is used', async () => {
    const { suite, inputs } = recordInputs(await suiteFromName(threePsks), 'hkdf')
    const [a, b] = await parties(suite, { psks }, { psks })
    const used = (): typeof inputs => inputs.filter(({ hex }) => psks.map(toHex).includes(hex))

    await shakeHands([a, b], message => {
      expect(used().every(({ array }) => isWiped(array))).to.equal(true)

      return message
    })

    expect(used().map(({ hex }) => psks.map(toHex).indexOf(hex))).to.deep.equal([0, 1, 0, 1, 2, 2])
    expect(psks.some(isWiped)).to.equal(false)
  })

  it('mixes the e of a pre-message into the key, in a psk pattern alone (9.2)', async () => {
    for (const [name, count] of [['NNfallback', 0], ['NNfallback+psk0', 1]] as const) {
      const { suite, inputs } = recordInputs(await suiteFromName(protocolName(name)), 'hkdf')
      const [alice] = await parties(await suiteFromName(protocolName('NN')), { allowFallback: true })
      const e = await alice.writeMessage()
      alice.fallback(suite, { psks: psks.slice(0, count) })

      expect(inputs.map(({ hex }) => hex)).to.deep.equal(Array(count).fill(toHex(e)))
    }
  })

  it('wipes the copies that rekeying and importing a hybrid key make', async () => {
    const real: any = await suiteFromName(protocolName('hybridNN'))
    const seen: Uint8Array[] = []
    const noting = (method: any) => (...args: Uint8Array[]) => seen.push(args.at(-1) as Uint8Array) > 0 && method(...args)
    const suite = createSuite({
      ...real,
      dh: { ...real.dh, importKeyPair: noting(real.dh.importKeyPair) },
      kem: { ...real.kem, importKeyPair: noting(real.kem.importKeyPair) },
      cipher: { ...real.cipher, encrypt: noting(real.cipher.encrypt) }
    })
    const sides = await parties(suite)
    await shakeHands(sides)

    seen.length = 0
    sides[0].split().rekeySend()
    await suite.keyAlgorithm.importKeyPair?.(patterned(96))

    expect(seen.map(isWiped)).to.deep.equal([true, true, true])
  })

  it('wipes the psks that a destroyed handshake never used', async () => {
    const [a] = await parties(await suiteFromName(threePsks), { psks })

    expect(wipedBy(() => a.destroy())).to.include.members(psks.map(toHex))
  })

  it('wipes the copy of an HKDF output that MixKeyAndHash hashes', async () => {
    const spy = spyOn(await suiteFromName(threePsks))
    const { suite, inputs } = recordInputs(spy.suite, 'hash')
    await shakeHands(await parties(suite))

    const secret = inputs.filter(({ hex }) => spy.copies.some(copy => hex.includes(toHex(copy))))

    expect(secret.map(({ array }) => isWiped(array))).to.deep.equal(Array(6).fill(true))
  })

  for (const name of ['XXhfs+psk3', 'pqXX', 'IK']) {
    it(`keeps only ck and k between the messages of ${name}`, async () => {
      const spy = spyOn(await suiteFromName(protocolName(name)))
      const counts: number[] = []

      await shakeHands(await parties(spy.suite), message => {
        counts.push(spy.unwiped().length)

        return message
      })

      expect(Math.max(...counts)).to.equal(4)
    })
  }

  it('wipes the half of a 64-byte output that is no key, and the key that a one-way pattern has no use for', async () => {
    const spy = spyOn(await suiteFromName(protocolName('N', '25519', '', 'ChaChaPoly_SHA512')))
    await shakeHands(await parties(spy.suite))

    expect(spy.unwiped().map(key => isWiped(key.subarray(32)))).to.deep.equal([true, true])
  })

  it('wipes transport keys that were never handed over', async () => {
    const spy = spyOn(await suiteFromName(protocolName('NN')))
    const sides = await parties(spy.suite)
    await shakeHands(sides)
    sides.forEach(side => side.destroy())

    expect(spy.unwiped()).to.be.empty()
    expect(() => sides[0].split()).to.throw(/it was destroyed/)
  })

  it('wipes a KEM\'s secret when its ciphertext is malformed or can\'t be encrypted', async () => {
    const suite = await suiteFromName(protocolName('NNhfs'))
    const broken = { ...suite.cipher, encrypt: () => { throw new Error('broken') } }

    for (const [length, cipher] of [[5, suite.cipher], [1088, broken]] as const) {
      const sharedSecret = patterned(32, 7)
      const kem = { ...suite.kem as Kem, encapsulate: () => ({ ciphertext: patterned(length), sharedSecret }) }

      expect(await failureOf(shakeHands(await parties(createSuite({ ...suite, kem, cipher }))))).to.have.property('name', 'ProviderError')
      expect(isWiped(sharedSecret)).to.equal(true)
    }
  })

  it('waits for a provider whose promises are not this realm\'s, and hides what they reject with', async () => {
    const suite = await suiteFromName(protocolName('NNhfs'))
    const kem = suite.kem as Kem

    async function shakeHandsWith (encapsulate: Kem['encapsulate']): Promise<void> {
      const foreign = (key: Uint8Array): any => ({ then: (...handlers: any[]) => { void Promise.resolve(encapsulate(key)).then(...handlers) } })

      await shakeHands(await parties(createSuite({ ...suite, kem: { ...kem, encapsulate: foreign } })))
    }

    await shakeHandsWith(key => kem.encapsulate(key))

    const err = await failureOf(shakeHandsWith(async () => { throw new Error('a secret') }))

    expect(err.name).to.equal('ProviderError')
    expect(err.message).not.to.include('a secret')
  })

  it('keeps the ephemeral key for a fallback only as long as one is possible', async () => {
    const fallback = await suiteFromName(protocolName('XXfallback'))
    const endings: Record<string, (alice: any, bob: any) => Promise<unknown>> = {
      success: async (alice, bob) => shakeHands([alice, bob]),
      destroy: async alice => alice.destroy(),
      'a successor that is destroyed': async alice => alice.fallback(fallback).destroy(),
      'a failure after message 2': async (alice, bob) => {
        await alice.readMessage(await bob.writeMessage())
        await failureOf(alice.writeMessage(() => { throw new Error('no payload') }))
      }
    }

    for (const [ending, end] of Object.entries(endings)) {
      const spy = spyOn(await suiteFromName(protocolName('XX')))
      const [alice, bob] = await parties(spy.suite, { allowFallback: true })
      await bob.readMessage(await alice.writeMessage())
      await end(alice, bob)

      expect(spy.keyPairs[2].destroyed, ending).to.equal(true)
    }
  })
})
