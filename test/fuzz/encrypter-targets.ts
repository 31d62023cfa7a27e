import assert from 'node:assert/strict'
import { publicKeyFromProtobuf } from '@libp2p/crypto/keys'
import { PeerError, noise, noiseHFS } from '../../src/index.ts'
import { canonical } from '../../src/libp2p/handshake/transcript-binding.ts'
import { CLASSICAL_PROTOCOL, HYBRID_PROTOCOL } from '../../src/libp2p/protocols.ts'
import { bytes, concat } from '../fixtures/bytes.ts'
import { decodePayload, encodePayload } from '../fixtures/payload.ts'
import { createPeer } from '../fixtures/peers.ts'
import { listenersOn } from '../fixtures/pipe.ts'
import { ManualPeer, manualKeys } from '../properties/manual-peer.ts'
import { connectionEnd } from '../properties/raw-ends.ts'
import { edit } from './edit.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'
import type { Payload } from '../../src/noise.ts'
import type { ManualKeys } from '../properties/manual-peer.ts'
import type { ConnectionEncrypter } from '@libp2p/interface'

interface Setup {
  encrypter: ConnectionEncrypter<any>
  keys: ManualKeys
  dials: boolean
}

const PROTOCOLS = [HYBRID_PROTOCOL, CLASSICAL_PROTOCOL]

const setups = once(async () => Promise.all([noiseHFS, noise].flatMap(factory => [true, false].map(async (dials): Promise<Setup> => {
  const { encrypter } = await createPeer(factory(), { muxers: ['/yamux/1.0.0'], encrypters: PROTOCOLS })

  return { encrypter, dials, keys: await manualKeys(encrypter.protocol) }
}))))

/** The first byte of an input chooses the encrypter and its role. */
async function setupFor (input: Buffer): Promise<Setup> {
  return (await setups())[(input[0] ?? 0) % 4]
}

/**
 * Runs a handshake in which `alter` may change each of the peer's frames. The peer hangs up
 * once the framing is off, since the reader would rightly wait for more.
 */
async function meet ({ encrypter, keys, dials }: Setup, payload: Payload, chunkSize: number, alter: (frame: Uint8Array, index: number) => Uint8Array): Promise<boolean> {
  const peer = new ManualPeer(keys, dials ? 'responder' : 'initiator', payload)
  const raw = connectionEnd(chunk => { peer.receive(chunk) })
  const ownListeners = listenersOn(raw)
  const outcome = encrypter[dials ? 'secureOutbound' : 'secureInbound'](raw).catch(err => { expectRefusal(err, PeerError) })

  for (let index = 0; index < (dials ? 1 : 2) && raw.status === 'open'; index++) {
    const genuine = await Promise.race([peer.advance().catch(err => { expectRefusal(err, PeerError) }), outcome.then(() => {})])

    if (genuine == null) {
      raw.onTransportClosed()
      break
    }

    const frame = alter(genuine, index)
    const isLast = dials || index === 1

    for (let offset = 0; offset < frame.length; offset += chunkSize) {
      raw.onData(frame.subarray(offset, offset + chunkSize))
    }

    if ((isLast ? frame.length < genuine.length : frame.length !== genuine.length) || frame[0] !== genuine[0] || frame[1] !== genuine[1]) {
      raw.onTransportClosed()
    }
  }

  const secured = await outcome

  if (secured != null) {
    assert(secured.remotePeer.publicKey?.equals(publicKeyFromProtobuf(keys.identity.identityKey)), 'the peer passed for another')
    secured.connection.abort(new Error('done'))
  }

  peer.destroy()
  assert.notEqual(raw.status, 'open')
  assert.equal(listenersOn(raw), ownListeners)

  return secured != null
}

/** The input chooses a chunk size and one of the peer's frames, and edits that frame, prefix and all. */
export const wire: Target = {
  inputs: 20_000,
  maxLength: 35,
  seeds: () => [0, 1, 2, 3].flatMap(setup => [0, 1].map(index => Uint8Array.of(setup, 200, index, 0, 0, 40, 1))),
  async run (input) {
    const setup = await setupFor(input)
    let intact = true
    let untouched = true

    const accepted = await meet(setup, setup.keys.payload, 8 * (input[1] ?? 0) + 7, (genuine, index) => {
      const frame = setup.dials || index === (input[2] ?? 0) % 2 ? edit(genuine, input.subarray(3)) : genuine

      // Bytes after a whole frame belong to the next one.
      intact &&= Buffer.compare(frame.subarray(0, genuine.length), genuine) === 0
      untouched &&= intact && frame.length === genuine.length

      return frame
    })

    assert(accepted ? intact : !untouched, accepted ? 'an altered handshake was accepted' : 'a genuine handshake was refused')
  }
}

/**
 * The peer seals the input properly as its payload, so it gets behind the encryption. The
 * second byte says whether its true key and signature go first, and whether it signs the protocols that the input lists.
 */
export const sealedPayload: Target = {
  inputs: 25_000,
  maxLength: 500,
  words: [...PROTOCOLS, '/yamux/1.0.0'],
  async seeds () {
    const none = new Uint8Array(0)
    const extensions = [PROTOCOLS, [CLASSICAL_PROTOCOL]].map(protocols => encodePayload({
      identityKey: none, identitySig: none, webtransportCerthashes: [bytes('hash')], streamMuxers: [bytes('/yamux/1.0.0')], securityProtocols: protocols.map(bytes)
    }).subarray(4))

    return (await setups()).flatMap(({ keys }, i) => [concat([Uint8Array.of(i, 0), keys.payload]), ...extensions.map(fields => concat([Uint8Array.of(i, 3), fields]))])
  },
  async run (input) {
    const setup = await setupFor(input)
    const { identity } = setup.keys
    const payload = concat([(input[1] & 1) === 0 ? new Uint8Array(0) : setup.keys.payload, input.subarray(2)])

    async function signed (hash: Uint8Array): Promise<Uint8Array> {
      try {
        const decoded = decodePayload(payload)
        const transcriptSig = await identity.sign(concat([bytes('noise-libp2p-transcript:'), hash, canonical(decoded.securityProtocols)]))

        return encodePayload({ ...decoded, identitySig: identity.identitySig, transcriptSig })
      } catch {
        return payload
      }
    }

    await meet(setup, (input[1] & 2) === 0 ? payload : signed, Infinity, frame => frame)
  }
}
