import { expect } from 'aegir/chai'
import { AbortError } from '../../src/index.ts'
import { InvalidConfigError, exportStaticKey, generateStaticKey, importStaticKey, parsePattern, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { concat, patterned } from '../fixtures/bytes.ts'
import { ENCRYPTERS, createPeer } from '../fixtures/peers.ts'
import { pipe } from '../fixtures/pipe.ts'
import { manualKeys } from './manual-peer.ts'
import { Play } from './play-scenario.ts'
import type { Scenario } from './scenario.ts'
import type { Factory } from '../fixtures/peers.ts'

const QUIET: Scenario = { muxed: false, ignoresPause: true, iterates: false, before: [], during: [[], []], after: [], reactions: [], closer: 'peerClose' }

async function playerFor (factory: Factory): Promise<(scenario: Partial<Scenario>) => Promise<Play>> {
  const { encrypter } = await createPeer(factory)
  const keys = await manualKeys(encrypter.protocol)

  return async scenario => {
    const play = new Play({ ...QUIET, ...scenario }, keys, 'initiator')
    await play.run(encrypter, 'initiator')

    return play
  }
}

describe('what the properties and the fuzzer have found', () => {
  for (const [name, factory] of ENCRYPTERS) {
    it(`${name} reports a close that comes as the stream is handed over`, async () => {
      const play = await playerFor(factory())

      for (let delay = 20; delay < 70; delay++) {
        const { stream, closes, ends } = await play({ during: [[], [['deliver', Infinity], ['microtasks', delay], ['peerClose']]] })

        expect([closes.length, ends], `after ${delay} microtasks`).to.deep.equal(stream == null ? [0, 0] : [1, 1])
      }
    })

    it(`${name} doesn't call a listener from inside itself when it resumes`, async () => {
      const play = await playerFor(factory())
      const { breaches, received } = await play({
        after: [['tick'], ['arrive', 5], ['tick'], ['pause'], ['arrive', 7], ['listen'], ['resume']],
        reactions: [[['bounce']]]
      })

      expect(breaches).to.deep.equal([])
      expect(concat(received)).to.equalBytes(patterned(12))
    })

    it(`${name} rejects for a signal whose reason can't be made a string`, async () => {
      const { encrypter } = await createPeer(factory())
      const controller = new AbortController()
      const handshake = encrypter.secureInbound(pipe()[1], { signal: controller.signal })

      controller.abort(Object.create(null))

      expect(await failureOf(handshake)).to.be.instanceOf(AbortError)
    })
  }

  it('refuses a psk pattern that seals a field under the peer\'s "e" alone', () => {
    expect(() => parsePattern('P', '-> e\n<- s, psk, e')).to.throw(InvalidConfigError, /responder encrypts "s"/)
    expect(() => parsePattern('P', '-> e\n<- e, s, psk')).to.not.throw()
  })

  for (const field of ['algorithm', 'publicKey']) {
    it(`refuses an exported key whose ${field} can't be made a string`, async () => {
      const suite = await suiteFromName('Noise_XX_25519_ChaChaPoly_SHA256')
      const exported = JSON.parse(exportStaticKey(await generateStaticKey(suite)))

      expect(await failureOf(importStaticKey(suite, JSON.stringify({ ...exported, [field]: { toString: 0 } })))).to.be.instanceOf(InvalidConfigError)
    })
  }
})
