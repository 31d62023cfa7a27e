import { expect } from 'aegir/chai'
import { HandshakeState, generateStaticKey, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { parties, shakeHands } from '../fixtures/parties.ts'
import type { Suite } from '../../src/noise.ts'

async function suitesOf (pattern: string): Promise<Suite[]> {
  return Promise.all(['SHA256', 'BLAKE2s'].map(async hash => suiteFromName(`Noise_${pattern}_25519_ChaChaPoly_${hash}`)))
}

describe('one hash for a key (14)', () => {
  it('refuses a key pair under a second hash, also in a fallback', async () => {
    const [first, second] = await suitesOf('IK')
    const [, fallback] = await suitesOf('XXfallback')
    const staticKeyPair = await generateStaticKey(first)
    const [alice] = await parties(first, { allowFallback: true }, { staticKeyPair })

    await alice.writeMessage()

    expect(() => new HandshakeState(second, { role: 'responder', staticKeyPair })).to.throw(/static key \w{40} is used with both SHA256 and BLAKE2s/)
    expect(() => alice.fallback(fallback)).to.throw(/is used with both/)
  })

  it('refuses a psk under a second hash, until its array holds another', async () => {
    const [first, second] = await suitesOf('NNpsk0')
    const psks = [patterned(32)]

    await parties(first, { psks })
    expect(String(await failureOf(parties(second, { psks })))).to.match(/^InvalidConfigError: .*a psk is used with both/)

    psks[0].fill(7)
    await parties(second, { psks })
  })

  it('refuses a chosen psk under a second hash', async () => {
    const [first, second] = await suitesOf('IKpsk2')
    const psk = patterned(32)

    await shakeHands(await parties(first, {}, { psks: [], choosePsk: () => psk }))

    expect(String(await failureOf(shakeHands(await parties(second, {}, { psks: [], choosePsk: () => psk }))))).to.contain('a psk is used with both')
  })
})
