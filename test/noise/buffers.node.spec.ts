import { runInNewContext } from 'node:vm'
import { expect } from 'aegir/chai'
import { reasonOf } from '../../src/errors.ts'
import { HandshakeState, createSuite, exportStaticKey, generateStaticKey, importStaticKey, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { bytes, patterned, toHex } from '../fixtures/bytes.ts'
import { keysFor, parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import type { Suite } from '../../src/noise.ts'

const ForeignBytes = runInNewContext('Uint8Array')
const foreign = (value: Uint8Array): Uint8Array => new ForeignBytes(value)

/** A view in the middle of a larger buffer, as Node's pool gives. */
const pooled = (value: Uint8Array): Uint8Array => Uint8Array.of(1, ...value, 1).subarray(1, -1)

/** Primitives that insist on this realm's bytes, as libraries do, and whose cipher and hash return what `convert` makes. */
function strict (suite: Suite, convert: (value: Uint8Array) => Uint8Array): Suite {
  const wrap = (method: any) => (...args: unknown[]) => {
    expect(args.filter(arg => typeof arg === 'object').every(arg => arg instanceof Uint8Array)).to.equal(true)

    return convert(method(...args))
  }

  return createSuite({
    ...suite,
    cipher: { name: suite.cipher.name, encrypt: wrap(suite.cipher.encrypt), decrypt: wrap(suite.cipher.decrypt) },
    hash: { ...suite.hash, hash: wrap(suite.hash.hash) }
  })
}

describe('the bytes that the engine takes and gives', () => {
  for (const [kind, convert] of Object.entries({ 'from another realm': foreign, 'in a pool': pooled })) {
    it(`may be ${kind}, and come out in buffers of their own`, async () => {
      const suite = strict(await suiteFromName(protocolName('hybridIKpsk2')), convert)
      const [a, b] = (await keysFor(suite)).map(init => new HandshakeState(suite, {
        ...init,
        prologue: convert(bytes('prologue')),
        psks: init.psks?.map(convert),
        remoteStaticKey: init.remoteStaticKey && convert(init.remoteStaticKey)
      }))
      const data = patterned(100)
      const results: any[] = []

      for (const [writer, reader] of [[a, b], [b, a]]) {
        const message = await writer.writeMessage(convert(data))
        results.push(message, await reader.readMessage(convert(message)), reader.payloadHash, reader.remoteStaticKey)
        expect(results.at(-3)).to.equalBytes(data)
      }

      const [sender, receiver] = [a.split(), b.split()]

      for (const length of [10, 100]) {
        const out = convert(new Uint8Array(length + 16))
        sender.encrypt(convert(patterned(length)), { ad: convert(data), out })
        results.push(receiver.decrypt(out, { ad: convert(data) }))
        expect(results.at(-1)).to.equalBytes(patterned(length))
      }

      for (const result of [...results, a.handshakeHash, sender.encrypt(data)]) {
        expect(result).to.be.instanceOf(Uint8Array)
        expect(result.buffer.byteLength).to.equal(result.length)
      }
    })
  }

  it('gives a payload that came in clear in a buffer of its own', async () => {
    const [a, b] = await parties(await suiteFromName(protocolName('NN')))

    expect((await b.readMessage(await a.writeMessage(patterned(100)))).buffer.byteLength).to.equal(100)
  })

  it('takes a key file\'s bytes, and the message of an error, from another realm', async () => {
    const suite = await suiteFromName(protocolName('XX'))
    const keyPair = await generateStaticKey(suite)

    expect(toHex((await importStaticKey(suite, foreign(bytes(exportStaticKey(keyPair))))).publicKey)).to.equal(toHex(keyPair.publicKey))
    expect([runInNewContext('new Error("reset")'), 'text', {}].map(reasonOf)).to.deep.equal(['reset', 'text', 'no reason was given'])
  })

  it('refuses other typed arrays, text and oversized messages', async () => {
    const sides = await parties(await suiteFromName(protocolName('NN')))

    expect(await failureOf(sides[0].writeMessage(new Uint16Array(4) as any))).to.have.property('name', 'InvalidUsageError')
    await shakeHands(sides)
    const transport = sides[0].split()

    expect(() => transport.encrypt('text' as any)).to.throw(/must be Uint8Arrays/)
    expect(() => transport.decrypt(patterned(16), { ad: 'text' as any })).to.throw(/must be Uint8Arrays/)
    expect(() => transport.decrypt(patterned(65_536))).to.throw(/at most 65535/)
    expect(await failureOf((await parties(sides[0].suite))[1].readMessage(patterned(65_536)))).to.have.property('message').that.matches(/from 32 to 65535/)
  })

  it('blames the provider, not the peer, for a cipher that throws or returns too little', async () => {
    const real = await suiteFromName(protocolName('NN'))
    const cipher = { ...real.cipher }
    const sides = await parties(createSuite({ ...real, cipher }))
    await shakeHands(sides)

    const [a, b] = sides.map(side => side.split())
    const message = a.encrypt(bytes('sound'))
    const broken = (): never => { throw Object.assign(new TypeError('deadbeef'), { code: 'ERR_X' }) }

    for (const [method, fault] of [[broken, /failed with TypeError \(ERR_X\)$/], [() => new Uint8Array(1), /wrong length/]] as const) {
      Object.assign(cipher, { encrypt: method, decrypt: method })

      expect(() => a.encrypt(bytes('x'))).to.throw(fault).with.property('name', 'ProviderError')
      expect(() => b.decrypt(message)).to.throw(fault).with.property('name', 'ProviderError')
    }

    Object.assign(cipher, real.cipher)
    expect(b.decrypt(message)).to.equalBytes(bytes('sound'))
  })
})
