import { expect } from 'aegir/chai'
import { Uint8ArrayList } from 'uint8arraylist'
import { loadCipher } from '../../../src/crypto/index.ts'
import { endTurn } from '../../../src/framing/end-of-turn.ts'
import { noiseHFS } from '../../../src/index.ts'
import { readAll, tick } from '../../fixtures/async.ts'
import { concat, patterned } from '../../fixtures/bytes.ts'
import { connect, createPeer } from '../../fixtures/peers.ts'
import type { Cipher } from '../../../src/crypto/index.ts'

const LENGTHS = [65_504, 20_000, 16_368, 16_367, 40_000, 65_504]

/** Gives three connections their frames in turns, a piece at a time, and reads only at the end. */
async function expectIntact (cipher?: Cipher): Promise<void> {
  const peers = [await createPeer(noiseHFS()), await createPeer(noiseHFS({ crypto: { cipher } }))]
  const links = await Promise.all([7000, 30_001, 100_000].map(async (step, i) => {
    const { raw, outbound, inbound } = await connect(peers[0], peers[1])
    const messages = LENGTHS.map((length, j) => patterned(length, 10 * i + j))

    raw[0].held = true
    messages.forEach(message => [outbound.connection.send(message), endTurn()])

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
})

describe('what an encrypter hands out', () => {
  it('gives a late reader of thousands of tiny frames no memory but theirs', async () => {
    const { raw, outbound, inbound } = await connect(await createPeer(noiseHFS()), await createPeer(noiseHFS()))

    raw[0].held = true
    patterned(5000).forEach(byte => [outbound.connection.send(Uint8Array.of(byte)), endTurn()])
    raw[1].onData(raw[0].take())
    raw[1].onTransportClosed()
    await tick()

    const { value } = await inbound.connection[Symbol.asyncIterator]().next()

    expect(new Uint8Array(value.buffer)).to.equalBytes(patterned(5000))
  })

  it('gives the transport no memory but a frame\'s own', async () => {
    const { raw, outbound } = await connect(await createPeer(noiseHFS()), await createPeer(noiseHFS()))

    for (const length of [1, 32, 1000, 3500, 70_000]) {
      outbound.connection.send(patterned(length))
      outbound.connection.send(new Uint8ArrayList(patterned(12), patterned(length)))
      endTurn()
    }

    for (const frame of [...raw[0].written, ...raw[1].written]) {
      expect(new Uint8Array(frame.buffer)).to.equalBytes(concat([new Uint8Array(frame.byteOffset), frame]))
      expect(frame.byteOffset).to.be.at.most(2)
    }
  })
})
