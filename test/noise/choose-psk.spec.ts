import { expect } from 'aegir/chai'
import { HandshakeState, suiteFromName } from '../../src/noise.ts'
import { failureOf, tick } from '../fixtures/async.ts'
import { patterned, toHex } from '../fixtures/bytes.ts'
import { keysFor, parties, protocolName, shakeHands } from '../fixtures/parties.ts'

describe('choosePsk', () => {
  // The side that chooses, and the number of psks that come before the peer's key.
  for (const [name, side, early] of [
    ['IKpsk2', 1, 0], ['IKpsk1', 1, 0], ['IKpsk2', 0, 0], ['XXpsk0+psk3', 1, 1], ['XXpsk1+psk2+psk3', 0, 1], ['hybridIKpsk2', 1, 0], ['pqXXpsk3', 1, 0]
  ] as const) {
    it(`lets the ${side === 0 ? 'initiator' : 'responder'} of ${name} choose by the peer's key, against a peer with fixed psks`, async () => {
      const suite = await suiteFromName(protocolName(name))
      const keys = await keysFor(suite)
      const psks = keys[side].psks as Uint8Array[]
      const calls: string[] = []

      keys[side].psks = psks.slice(0, early)
      keys[side].choosePsk = async (key, index) => {
        calls.push(`${index} ${toHex(key)}`)
        key.fill(0)
        await tick()

        return psks[index]
      }
      await shakeHands(keys.map(init => new HandshakeState(suite, init)))

      expect(calls).to.deep.equal(psks.map((_, index) => `${index} ${toHex(keys[1 - side].staticKeyPair?.publicKey as Uint8Array)}`).slice(early))
      expect(psks, 'the caller\'s psks').to.deep.equal(keys[1 - side].psks)
    })
  }

  it('fails for good on no psk, a wrong one, a malformed one or an exception', async () => {
    const suite = await suiteFromName(protocolName('IKpsk2'))

    for (const [choosePsk, name, side] of [
      [() => undefined, 'AuthenticationError', 1],
      [() => patterned(32, 9), 'DecryptionError', 0],
      [() => patterned(31), 'InvalidUsageError', 1],
      [() => { throw new RangeError('no database') }, 'RangeError', 1]
    ] as any[]) {
      const sides = await parties(suite, {}, { psks: undefined, choosePsk })

      expect(await failureOf(shakeHands(sides))).to.have.property('name', name)
      expect(sides[side].next).to.equal('failed')
    }
  })

  it('copies the psk before its array can be reused', async () => {
    const choosePsk = (): Uint8Array => {
      const psk = patterned(32, 0)
      queueMicrotask(() => psk.fill(9))

      return psk
    }
    const sides = await parties(await suiteFromName(protocolName('IKpsk2')), {}, { psks: [], choosePsk })
    await shakeHands(sides)

    expect(sides[0].handshakeHash).to.deep.equal(sides[1].handshakeHash)
  })

  it('writes nothing if the handshake is destroyed while it chooses', async () => {
    const sides = await parties(await suiteFromName(protocolName('IKpsk2')), {}, {
      psks: [],
      choosePsk () {
        sides[1].destroy()

        return patterned(32)
      }
    })

    expect(await failureOf(shakeHands(sides))).to.have.property('message').that.matches(/responder, message 2: it was destroyed/)
  })

  for (const [name, init, fault] of [
    ['IK', {}, /choosePsk is surplus/],
    ['NNpsk2', { psks: [] }, /choosePsk is surplus/],
    ['XXpsk2', { psks: [] }, /choosePsk is surplus/],
    ['IKpsk2', {}, /array of 0 for this pattern beside choosePsk, and has 1/],
    ['IKpsk0+psk2', { psks: [] }, /array of 1 for this pattern beside choosePsk, and has 0/],
    ['IKpsk2', { psks: [], choosePsk: patterned(32) }, /must be a function/]
  ] as any[]) {
    it(`is refused for the responder of ${name}: ${fault.source}`, async () => {
      const err = await failureOf(parties(await suiteFromName(protocolName(name)), {}, { choosePsk: () => patterned(32), ...init }))

      expect(err).to.have.property('name', 'InvalidConfigError')
      expect(err.message).to.match(fault)
    })
  }
})
