// The messages that follow a handshake.
import assert from 'node:assert/strict'
import { noise } from '../../src/index.ts'
import { ReplayWindow } from '../../src/noise/replay-window.ts'
import { DecryptionError, PeerError } from '../../src/noise.ts'
import { readAll } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { connect, createPeer } from '../fixtures/peers.ts'
import { edit } from './edit.ts'
import { feed } from './feed.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'

const WINDOW = 8192n

/** Each two bytes are the signed step to the next nonce that a peer sends. A set of all accepted nonces is the model. */
export const nonces: Target = {
  inputs: 100_000,
  maxLength: 80,
  seeds: () => [Uint8Array.of(0, 0, 0, 1, 0, 5, 255, 254, 0, 0), Uint8Array.of(32, 0, 224, 1, 255, 255)],
  run (input) {
    const window = new ReplayWindow()
    const accepted = new Set<bigint>()
    let highest = -1n
    let nonce = 0n

    for (let i = 0; i + 2 <= input.length; i += 2) {
      nonce += BigInt(input.readInt16BE(i))
      nonce = nonce < 0n ? 0n : nonce

      if (accepted.has(nonce) || highest - nonce >= WINDOW) {
        assert.throws(window.check.bind(window, nonce), DecryptionError)
      } else {
        window.check(nonce)
        window.accept(nonce)
        accepted.add(nonce)
        highest = nonce > highest ? nonce : highest
      }
    }
  }
}

const peers = once(async () => Promise.all([createPeer(noise()), createPeer(noise())]))

/** The input gives a chunk size, and edits the frames of a libp2p connection. The reader must get only whole frames that are intact. */
export const encryptedStream: Target = {
  inputs: 10_000,
  maxLength: 33,
  seeds: () => [0, 1, 30, 120, 200].map(at => Uint8Array.of(at + 5, 0, 0, at, 1)),
  async run (input) {
    const { raw, outbound, inbound } = await connect(...await peers())
    const data = patterned(300)
    const frames: Uint8Array[] = []

    raw[0].held = raw[1].held = true

    for (const offset of [0, 100, 200]) {
      outbound.connection.send(data.subarray(offset, offset + 100))
      frames.push(raw[0].take())
    }

    const genuine = Buffer.concat(frames)
    const edited = edit(genuine, input.subarray(1))
    const firstChange = genuine.findIndex((byte, i) => byte !== edited[i])
    const intactFrames = firstChange < 0 ? frames.length : Math.floor(firstChange / frames[0].length)
    const [{ data: received, error }] = await Promise.all([readAll(inbound.connection), feed(raw[1], Buffer.concat([Uint8Array.of(input[0] ?? 0), edited]))])

    outbound.connection.abort(new Error('done'))
    assert.deepEqual(received, data.subarray(0, 100 * intactFrames))

    // libp2p has no end frame, so a cut between two frames looks like a close.
    assert.equal(error == null, edited.length === intactFrames * frames[0].length, 'a fault went unreported, or a clean end was reported as one')

    if (error != null) {
      expectRefusal(error, PeerError)
    }
  }
}
