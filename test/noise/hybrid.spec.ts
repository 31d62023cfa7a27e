import { expect } from 'aegir/chai'
import { concat } from '../../src/noise/bytes.ts'
import { HandshakeState, createSuite, exportStaticKey, generateStaticKey, importStaticKey, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { patterned, toHex } from '../fixtures/bytes.ts'
import { keysFor, parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import type { Suite } from '../../src/noise.ts'

describe('the hybrid family', () => {
  let suite: any

  before(async () => { suite = await suiteFromName(protocolName('hybridXX')) })

  it('sends each key in two parts, with a tag for each part of s', () => {
    expect(suite.messageLengths).to.deep.equal([32 + 1184, 1088 + 1216 + 48 + 1200 + 16, 1104 + 48 + 1200 + 16, 1104 + 16])
  })

  it('joins keys as the DH key and then the KEM key', async () => {
    const secret = patterned(96)
    const importing = suite.keyAlgorithm.importKeyPair(secret)
    secret.fill(0)

    const halves = [await suite.dh.importKeyPair(patterned(96).slice(0, 32)), await suite.kem.importKeyPair(patterned(96).slice(32))]

    expect(toHex((await importing).publicKey)).to.equal(halves.map(pair => toHex(pair.publicKey)).join(''))
    expect(await failureOf(suite.keyAlgorithm.importKeyPair(patterned(32)))).to.have.property('message').that.matches(/must be 96 bytes, and is 32/)
  })

  it('stores a key under both algorithms\' names, for either spelling of the KEM', async () => {
    const text = exportStaticKey(await generateStaticKey(await suiteFromName(protocolName('hybridIK', '25519', 'M768'))))

    expect(JSON.parse(text)).to.include({ version: 1, algorithm: '25519+MLKEM768' }).and.have.property('secretKey').with.lengthOf(192)
    expect(exportStaticKey(await importStaticKey(suite, text))).to.equal(text)
    expect(await failureOf(importStaticKey(await suiteFromName(protocolName('XXhfs')), text)))
      .to.have.property('message').that.matches(/needs a 25519 key, and this one is for 25519\+MLKEM768/)
  })

  for (const name of ['hybridXX', 'hybridIK', 'hybridKK']) {
    it(`${name} fails for a side that holds only one half of its static key`, async () => {
      const own = await suiteFromName(protocolName(name))

      for (const side of [0, 1]) {
        for (const operation of ['dh', 'decapsulate']) {
          const keys: any[] = await keysFor(own)
          const other: any = await own.keyAlgorithm.generateKeyPair()
          keys[side].staticKeyPair = { ...keys[side].staticKeyPair, [operation]: other[operation] }

          expect(await failureOf(shakeHands(keys.map(init => new HandshakeState(own, init))))).to.have.property('name', 'DecryptionError')
        }
      }
    })
  }

  it('refuses a key with one bad half, and a key pair of one kind', async () => {
    const nk = await suiteFromName(protocolName('hybridNK'))
    const { publicKey, dh, decapsulate, destroy } = await suite.keyAlgorithm.generateKeyPair()

    for (const key of [concat(new Uint8Array(32), publicKey.subarray(32)), concat(publicKey.subarray(0, 32), new Uint8Array(1184).fill(255))]) {
      expect(() => new HandshakeState(nk, { role: 'initiator', remoteStaticKey: key })).to.throw(/not a valid 25519\+MLKEM768 public key/)
      expect(await failureOf((await parties(suite))[1].readMessage(key))).to.have.property('name', 'MalformedMessageError')
    }

    for (const staticKeyPair of [{ publicKey, dh, destroy }, { publicKey, decapsulate, destroy }]) {
      expect(() => new HandshakeState(nk, { role: 'responder', staticKeyPair })).to.throw(/not a 25519\+MLKEM768 key pair/)
    }
  })

  it('wipes the DH half when the KEM half can\'t be made', async () => {
    const spy = spyOn(await suiteFromName(protocolName('hybridNN')))
    const broken: Suite = createSuite({ ...spy.suite, kem: { ...suite.kem, generateKeyPair: () => { throw new Error('broken') } } })

    expect(await failureOf(shakeHands(await parties(broken)))).to.have.property('name', 'ProviderError')
    expect(spy.keyPairs.map(pair => pair.destroyed)).to.deep.equal([true])
  })

  it('can\'t store keys if either algorithm can\'t', async () => {
    for (const part of ['dh', 'kem']) {
      const own = createSuite({ ...suite, [part]: { ...suite[part], importKeyPair: undefined } })

      expect(await failureOf(generateStaticKey(own))).to.have.property('message').that.matches(/can't be stored/)
    }
  })
})
