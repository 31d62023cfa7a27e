import { expect } from 'aegir/chai'
import { HandshakeState, createSuite, suiteFromName } from '../../src/noise.ts'
import { failureOf, tick } from '../fixtures/async.ts'
import { bytes, flipBit, patterned, text, toHex } from '../fixtures/bytes.ts'
import { keysFor, parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import type { Dh, Kem, Suite, TraceEvent } from '../../src/noise.ts'

describe('HandshakeState', () => {
  let hybrid: Suite

  before(async () => { hybrid = await suiteFromName(protocolName('XXhfs')) })

  it('carries payloads up to the largest message', async () => {
    const [a, b] = await parties(hybrid)
    const largest = patterned(65_535 - 1216)

    expect(await failureOf(a.writeMessage(patterned(largest.length + 1)))).to.have.property('message').that.matches(/at most 64319 bytes/)
    expect(toHex(await b.readMessage(await a.writeMessage(largest)))).to.equal(toHex(largest))
    expect(text(await a.readMessage(await b.writeMessage(bytes('two'))))).to.equal('two')
  })

  it('fails when the prologues differ', async () => {
    const err = await failureOf(shakeHands(await parties(hybrid, { prologue: bytes('a') }, { prologue: bytes('b') })))

    expect(err).to.have.property('name', 'DecryptionError')
    expect(err.message).to.match(/^Noise_XXhfs_\S+ initiator, message 2: decryption failed/)
  })

  it('tells both ends the hash that a payload is sealed under', async () => {
    const [a, b] = await parties(hybrid)
    await b.readMessage(await a.writeMessage())
    const first = a.payloadHash
    const payload = await a.readMessage(await b.writeMessage(async hash => hash))

    expect(payload).to.have.lengthOf(32).and.deep.equal(a.payloadHash).and.deep.equal(b.payloadHash).and.not.deep.equal(first)
    expect(a.handshakeHash).to.equal(undefined)
  })

  it('refuses calls that are out of turn or overlap, and carries on', async () => {
    const [a, b] = await parties(hybrid)

    expect(await failureOf(b.writeMessage())).to.have.property('message').that.matches(/must be readMessage/)
    expect(() => a.split()).to.throw(/must be writeMessage/)

    const writing = a.writeMessage()
    expect(await failureOf(a.writeMessage())).to.have.property('message').that.matches(/await it first/)
    expect(await failureOf(b.readMessage('text' as any))).to.have.property('name', 'InvalidUsageError')

    await b.readMessage(await writing)
    await shakeHands([a, b])
    a.split()

    expect(() => a.split()).to.throw(/called already/)
    expect(await failureOf(a.writeMessage())).to.have.property('name', 'InvalidUsageError')
  })

  it('stays failed after a bad message, and forgets the peer\'s key', async () => {
    const [a, b] = await parties(hybrid)
    await b.readMessage(await a.writeMessage())
    const second = await b.writeMessage()

    expect(await failureOf(a.readMessage(flipBit(second, -1)))).to.have.property('name', 'DecryptionError')
    expect(await failureOf(a.readMessage(second))).to.have.property('message').that.matches(/can't go on/)
    expect(a).to.include({ next: 'failed', remoteStaticKey: undefined, handshakeHash: undefined })
  })

  it('refuses a message of any wrong length', async () => {
    for (const length of [0, 31, 32, 1215, 65_536]) {
      const [, b] = await parties(hybrid)

      expect(await failureOf(b.readMessage(patterned(length))), String(length)).to.have.property('name', 'MalformedMessageError')
    }
  })

  it('neither changes the caller\'s buffers nor relies on them later', async () => {
    const suite = await suiteFromName(protocolName('XXhfs+psk3'))
    const psk = patterned(32)
    const [a, b] = await parties(suite, { psks: [psk] })
    const first = await a.writeMessage()
    const reading = b.readMessage(first)

    first.fill(0)
    await reading
    await shakeHands([a, b])

    expect(psk).to.deep.equal(patterned(32))
  })

  for (const name of ['XXhfs+psk3', 'pqXX', 'IK', 'hybridXXpsk3']) {
    it(`wipes every secret of ${name} on success, on each failure and on destroy`, async () => {
      const suite = await suiteFromName(protocolName(name))

      for (let target = -1; target < suite.pattern.messages.length; target++) {
        const spy = spyOn(suite)
        const keys = await keysFor(spy.suite)
        const sides = keys.map(init => new HandshakeState(spy.suite, init))
        const statics = spy.keyPairs.length
        const failed = await shakeHands(sides, (message, index) => index === target ? flipBit(message, -1) : message).then(() => false, () => true)

        expect(failed).to.equal(target >= 0)

        if (failed) {
          // The side that failed must have wiped by itself.
          sides.filter(side => side.next !== 'failed').forEach(side => side.destroy())
        } else {
          expect(spy.unwiped(), 'the transport keys').to.have.lengthOf(4)
          sides.forEach(side => side.split().destroy())
        }

        expect(spy.secrets).to.not.be.empty()
        expect(spy.unwiped()).to.be.empty()
        expect(spy.keyPairs.map(pair => pair.destroyed)).to.deep.equal(spy.keyPairs.map((_, i) => i >= statics))
      }
    })
  }

  it('writes nothing when destroyed during a call, at any point of it', async () => {
    for (let hops = 0; ; hops++) {
      const spy = spyOn(hybrid)
      const [a, b] = await parties(spy.suite)
      await b.readMessage(await a.writeMessage())
      a.destroy()

      const writing = b.writeMessage(async () => { await tick(); return bytes('secret') })

      for (let i = 0; i < hops; i++) {
        await Promise.resolve()
      }

      b.destroy()

      expect(await failureOf(writing)).to.have.property('message').that.matches(/destroyed/)
      expect(spy.unwiped()).to.be.empty()
      expect(spy.keyPairs.slice(2).every(pair => pair.destroyed)).to.equal(true)

      if (hops === 60) {
        break
      }
    }
  })

  it('stops at once when a trace listener destroys it, whatever the event', async () => {
    for (const last of [0, 1, 3]) {
      const events: string[] = []
      const payload = (): Uint8Array => bytes(String(events.push('payload')))
      const [a] = await parties(hybrid, { trace: event => events.push(event.type) === last + 1 ? a.destroy() : undefined })

      expect(await failureOf(a.writeMessage(payload))).to.have.property('message').that.matches(/destroyed/)
      expect(events).to.deep.equal(['token', 'token', 'payload', 'message'].slice(0, last + 1))
    }
  })

  it('has no hash or peer\'s key before they are known, and keeps both after split and destroy', async () => {
    const [a, b] = await parties(hybrid)

    expect(a).to.include({ remoteStaticKey: undefined, payloadHash: undefined })
    await shakeHands([a, b])
    a.split()
    a.destroy()

    expect(a.handshakeHash).to.have.lengthOf(32).and.deep.equal(b.handshakeHash)
    expect(a.remoteStaticKey).to.have.lengthOf(32)
  })

  it('traces what protects each payload, and its length', async () => {
    const lines: string[] = []
    const trace = (event: any): unknown => event.type === 'message' && lines.push([event.length, event.encrypted, event.postQuantum].join())

    for (const name of ['NN', 'NK', 'pqNK']) {
      await (await parties(await suiteFromName(protocolName(name)), { trace }))[0].writeMessage(bytes('abc'))
    }

    expect(lines).to.deep.equal(['35,false,false', '51,true,false', '2291,true,true'])
  })

  it('never repeats an ephemeral key', async () => {
    const spy = spyOn(hybrid)
    const keys = await keysFor(hybrid)

    for (let i = 0; i < 5; i++) {
      await shakeHands(keys.map(init => new HandshakeState(spy.suite, init)))
    }

    expect(new Set(spy.keyPairs.map(pair => toHex(pair.publicKey))).size).to.equal(15)
  })

  it('reports a provider that throws or returns nonsense, without its message', async () => {
    const kem = hybrid.kem as Kem
    const leak = (): never => { throw new TypeError('bad key deadbeef') }

    for (const parts of [
      { kem: { ...kem, generateKeyPair: leak } },
      { kem: { ...kem, encapsulate: async () => leak() } },
      { kem: { ...kem, encapsulate: () => ({ ciphertext: patterned(1088), sharedSecret: new Uint8Array(0) }) } },
      { kem: { ...kem, encapsulate: () => ({ ciphertext: patterned(5), sharedSecret: patterned(32) }) } },
      { kem: { ...kem, generateKeyPair: () => undefined } },
      { cipher: { ...hybrid.cipher, encrypt: leak } },
      { cipher: { ...hybrid.cipher, decrypt: () => false } },
      { hash: { ...hybrid.hash, hkdf: () => [] } },
      { hash: { ...hybrid.hash, hkdf: () => [patterned(32), patterned(16)] } }
    ] as any[]) {
      const err = await failureOf(shakeHands(await parties(createSuite({ ...hybrid, ...parts }))))

      expect(err).to.have.property('name', 'ProviderError')
      expect(`${err.stack}${err.cause}`).to.not.include('deadbeef')
    }
  })

  it('refuses an all-zero secret from a DH function that checks no keys', async () => {
    const suite = await suiteFromName(protocolName('NN'))
    const dh: Dh = { name: 'Lax', publicKeyLength: 32, generateKeyPair: () => ({ publicKey: patterned(32), dh: () => new Uint8Array(32), destroy () {} }) }

    expect(await failureOf(shakeHands(await parties(createSuite({ ...suite, dh }))))).to.have.property('message').that.matches(/all-zero/)
  })

  it('survives a provider whose key check or whose destroy throws', async () => {
    const suite = await suiteFromName(protocolName('NN'))
    const dh = suite.dh as Dh
    const leak = (): never => { throw new TypeError('deadbeef') }
    const [a] = await parties(createSuite({ ...suite, dh: { ...dh, generateKeyPair: async () => Object.assign(await dh.generateKeyPair(), { destroy: leak }) } }), { allowFallback: true })
    const [, b] = await parties(createSuite({ ...suite, dh: { ...dh, isValidPublicKey: leak } }), {}, { allowFallback: true })

    expect(await failureOf(shakeHands([a, b]))).to.have.property('name', 'MalformedMessageError')
    a.destroy()
    expect(a.next).to.equal('failed')
  })

  it('traces tokens, mixes and messages, with sizes and nothing else', async () => {
    const events: TraceEvent[] = []
    const trace = (event: TraceEvent): void => { events.push(event) }
    await shakeHands(await parties(hybrid, { trace }, { trace }))

    const second = events.filter(event => event.message === 2 && event.action === 'write').map(({ role, message, action, ...rest }) => Object.values(rest).join(' '))

    expect(second).to.deep.equal([
      'token e 32 false',
      'mix ee MixKey false', 'token ee 0 false',
      'mix ekem1 MixKey true', 'token ekem1 1104 true',
      'token s 48 true',
      'mix es MixKey true', 'token es 0 false',
      'message 1200 0 true true'
    ])
    expect(events.filter(event => event.role === 'initiator')).to.have.lengthOf(events.length / 2)
    expect(events.flatMap(event => Object.values(event)).filter(value => typeof value === 'object')).to.be.empty()
  })
})
