import { expect } from 'aegir/chai'
import { loadCipher } from '../../src/crypto/index.ts'
import { noiseHFS } from '../../src/index.ts'
import { releaseGatherBuffer, takeGatherBuffer } from '../../src/libp2p/gather-buffers.ts'
import { readAll, tick } from '../fixtures/async.ts'
import { concat, patterned } from '../fixtures/bytes.ts'
import { connect, createPeer } from '../fixtures/peers.ts'
import type { Cipher } from '../../src/crypto/index.ts'

const LENGTHS = [65_519, 20_000, 16_368, 16_367, 40_000, 65_519]

/** Gives three connections their frames in turns, a piece at a time, and reads only at the end. */
async function expectIntact (cipher?: Cipher): Promise<void> {
  const peers = [await createPeer(noiseHFS()), await createPeer(noiseHFS({ crypto: { cipher } }))]
  const links = await Promise.all([7000, 30_001, 100_000].map(async (step, i) => {
    const { raw, outbound, inbound } = await connect(peers[0], peers[1])
    const messages = LENGTHS.map((length, j) => patterned(length, 10 * i + j))

    raw[0].held = true
    messages.forEach(message => outbound.connection.send(message))

    const wire = raw[0].take()
    const sent = concat(messages)

    return { step, sent, wire, wireCopy: wire.slice(), to: raw[1], reading: readAll(inbound.connection, sent.length) }
  }))

  for (let turn = 0; turn * links[0].step < links[0].wire.length; turn++) {
    for (const { step, wire, to } of links.filter(({ step, wire }) => turn * step < wire.length)) {
      to.onData(wire.subarray(turn * step, (turn + 1) * step))
    }

    await tick()
  }

  for (const { sent, wire, wireCopy, reading } of links) {
    expect((await reading).data).to.equalBytes(sent)

    if (cipher == null) {
      expect(wire).to.equalBytes(wireCopy)
    }
  }
}

describe('long frames that arrive in pieces', () => {
  it('stay apart when connections take turns', async () => expectIntact())

  it('stay whole with a cipher that decrypts in place', async () => {
    const cipher = await loadCipher('ChaChaPoly')

    await expectIntact({
      ...cipher,
      decrypt (key, nonce, ad, ciphertext) {
        const plaintext = cipher.decrypt(key, nonce, ad, ciphertext) as Uint8Array

        if (ad.length > 0) {
          return plaintext
        }

        ciphertext.set(plaintext)

        return ciphertext.subarray(0, plaintext.length)
      }
    })
  })

  it('use a buffer again, but none that is in use, holds plaintext or is the transport\'s', () => {
    const [first, second] = [takeGatherBuffer(20_000), takeGatherBuffer(20_000)]
    const transport = new Uint8Array(65_535)
    const elsewhere = new Uint8Array(1)

    expect(second.buffer).to.not.equal(first.buffer)

    releaseGatherBuffer(first, elsewhere)
    releaseGatherBuffer(second, second.subarray(0, 10))
    // A relayed connection's frames are views of another connection's plaintext.
    releaseGatherBuffer(second, elsewhere)
    releaseGatherBuffer(transport, elsewhere)

    expect(takeGatherBuffer(65_535).buffer).to.equal(first.buffer)
    expect([first.buffer, second.buffer, transport.buffer]).to.not.include(takeGatherBuffer(65_535).buffer)
  })
})
