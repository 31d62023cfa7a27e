import assert from 'node:assert/strict'
import { PeerError, suiteFromName } from '../../src/noise.ts'
import { bytes } from '../fixtures/bytes.ts'
import { party, staticKeysFor } from '../properties/party.ts'
import { edit } from './edit.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'
import type { Cipher } from '../../src/noise.ts'

/** Between them, these have every token, in clear and sealed. */
const PROTOCOLS = ['XX_25519', 'Xpsk1_25519', 'NNpsk0_25519', 'XXhfs_25519+MLKEM768', 'IKhfs+psk2_25519+MLKEM512', 'pqXX_MLKEM512', 'pqIK_MLKEM768']

/** Hides nothing and checks nothing, so that edits reach the sealed fields, as those of a peer with the keys would. */
const TRANSPARENT: Cipher = {
  name: 'Transparent',
  encrypt (_key, _nonce, _ad, plaintext, out) {
    out.set(plaintext)

    return out
  },
  decrypt: (_key, _nonce, _ad, ciphertext) => new Uint8Array(ciphertext.subarray(0, -16))
}

const setups = once(async () => Promise.all(PROTOCOLS.flatMap(protocol => ['ChaChaPoly', TRANSPARENT.name].map(async cipher => {
  const suite = await suiteFromName(`Noise_${protocol}_${cipher}_SHA256`, { cipher: TRANSPARENT })

  return { suite, keys: await staticKeysFor(suite) }
}))))

/** The input chooses a suite and one of its messages, and edits that message on its way. */
export const readMessage: Target = {
  inputs: 25_000,
  maxLength: 34,
  seeds: async () => (await setups()).flatMap(({ suite }, i) => suite.messageLengths.map((_, index) => Uint8Array.of(i, index, 0, 0, 40, 1))),
  async run (input) {
    const all = await setups()
    const { suite, keys } = all[(input[0] ?? 0) % all.length]
    const count = suite.messageLengths.length
    const sides = [party(suite, 'initiator', keys), party(suite, 'responder', keys)]
    let altered = false

    try {
      for (let index = 0; index < count; index++) {
        const reader = sides[1 - index % 2]
        const genuine = await sides[index % 2].writeMessage(bytes('payload'))
        const message = index === (input[1] ?? 0) % count ? edit(genuine, input.subarray(2)) : Buffer.from(genuine)

        altered ||= !message.equals(genuine)
        await reader.readMessage(message)
      }
    } catch (err) {
      expectRefusal(err, PeerError)
      assert(altered, 'a genuine handshake failed')
      assert(sides.some(side => side.next === 'failed'), 'a failure was not permanent')

      return
    } finally {
      sides.forEach(side => { side.destroy() })
    }

    assert(!altered || suite.cipher === TRANSPARENT, 'an altered handshake completed')
  }
}
