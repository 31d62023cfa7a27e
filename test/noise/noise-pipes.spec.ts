/* eslint-disable no-loop-func -- the shared variables are set by hooks, before the functions run */
import { expect } from 'aegir/chai'
import { HandshakeState, PeerError, createSuite, parsePattern, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { bytes, patterned, text } from '../fixtures/bytes.ts'
import { parties, protocolName, shakeHands } from '../fixtures/parties.ts'
import type { Dh, Suite, TraceEvent } from '../../src/noise.ts'

describe('Noise Pipes', () => {
  let ik: Suite
  let fallback: Suite

  before(async () => {
    ik = await suiteFromName(protocolName('IK'))
    fallback = await suiteFromName(protocolName('XXfallback'))
  })

  /** Alice has a stale key for Bob. */
  async function staleAttempt (allowFallback = true): Promise<HandshakeState[]> {
    const common = { allowFallback, prologue: bytes('pipes') }
    const [alice, bob] = await parties(ik, { ...common, remoteStaticKey: (await ik.keyAlgorithm.generateKeyPair()).publicKey }, common)

    expect(await failureOf(bob.readMessage(await alice.writeMessage()))).to.have.property('name', 'DecryptionError')

    return [alice, bob]
  }

  it('falls back from IK, even after Alice has tried the answer as IK', async () => {
    const [alice, bob] = await staleAttempt()
    const bob2 = bob.fallback(fallback)
    const answer = await bob2.writeMessage()

    expect(await failureOf(alice.readMessage(answer))).to.be.instanceOf(PeerError)

    const alice2 = alice.fallback(fallback)
    await alice2.readMessage(answer)
    await bob2.readMessage(await alice2.writeMessage())

    expect([bob2.role, alice2.role]).to.deep.equal(['initiator', 'responder'])
    expect(text(alice2.split().decrypt(bob2.split().encrypt(bytes('hi'))))).to.equal('hi')
  })

  it('carries the prologue and the listener over, unless it is given others', async () => {
    for (const prologue of ['pipes', 'other']) {
      const events: TraceEvent[] = []
      const common = { allowFallback: true, prologue: bytes('pipes') }
      const [alice, bob] = await parties(ik, { ...common, trace: event => { events.push(event) } }, common)
      await bob.readMessage(await alice.writeMessage())

      const outcome = await shakeHands([bob.fallback(fallback, { prologue: bytes(prologue) }), alice.fallback(fallback)]).catch(err => err)

      expect(outcome.name).to.equal(prologue === 'pipes' ? undefined : 'DecryptionError')
      expect(events.some(event => event.role === 'responder')).to.equal(true)
    }
  })

  it('lets Bob fall back from any first message that starts with a valid key, and from no other', async () => {
    const lax = createSuite({ ...ik, dh: { ...ik.dh as Dh, isValidPublicKey: undefined } })

    for (const [suite, message, works] of [[ik, patterned(32), true], [ik, new Uint8Array(96), false], [lax, patterned(31), false]] as const) {
      const [, bob] = await parties(suite, {}, { allowFallback: true })
      await failureOf(bob.readMessage(message))

      if (works) {
        expect(bob.fallback(fallback).next).to.equal('write')
      } else {
        expect(() => bob.fallback(fallback)).to.throw(/needs allowFallback/)
      }
    }
  })

  it('keeps to the same DH function, and to patterns that start with e', async () => {
    const [alice] = await staleAttempt()
    const other = await suiteFromName(protocolName('XXfallback', '448'))
    const late = createSuite({ ...ik, pattern: parsePattern('Late', '-> s, e\n<- e, ee, se') })

    expect(() => alice.fallback(other)).to.throw(/same DH function/)
    expect(await failureOf(parties(late, { allowFallback: true }))).to.have.property('message').that.matches(/starts with "e"/)
    await parties(await suiteFromName(protocolName('NNpsk0')), { allowFallback: true })
  })

  it('hands the ephemeral key over once, and only if set up to', async () => {
    for (const side of await staleAttempt()) {
      expect(() => side.fallback(ik)).to.throw(/takes a fallback pattern/)
      side.fallback(fallback)
      expect(() => side.fallback(fallback)).to.throw(/works once/)
    }

    for (const side of await staleAttempt(false)) {
      expect(() => side.fallback(fallback)).to.throw(/needs allowFallback/)
    }

    for (const side of await staleAttempt()) {
      side.destroy()
      expect(() => side.fallback(fallback)).to.throw(/needs allowFallback/)
    }
  })

  it('can\'t fall back once the second message is through, or start a fallback pattern afresh', async () => {
    const sides = await parties(ik, { allowFallback: true }, { allowFallback: true })
    await shakeHands(sides)

    for (const side of sides) {
      expect(() => side.fallback(fallback)).to.throw(/before the second message/)
    }

    expect(await failureOf(parties(fallback))).to.have.property('message').that.matches(/only from fallback\(\)/)
    expect(await failureOf(parties(await suiteFromName(protocolName('IKhfs')), { allowFallback: true }))).to.have.property('message').that.matches(/classical/)
  })
})
