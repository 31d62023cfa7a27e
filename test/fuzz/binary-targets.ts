import assert from 'node:assert/strict'
import { generateKeyPair, publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { loadEd25519 } from '../../src/crypto/index.ts'
import { FrameReader } from '../../src/framing/frame-reader.ts'
import { AuthenticationError, MalformedMessageError } from '../../src/index.ts'
import { RemoteIdentity } from '../../src/libp2p/handshake/identity.ts'
import { decodeStrings } from '../../src/libp2p/handshake/payload.ts'
import { GROUPS } from '../../src/libp2p/upgrader/tls/groups.ts'
import { bytes, concat, framed, patterned } from '../fixtures/bytes.ts'
import { decodePayload, encodePayload } from '../fixtures/payload.ts'
import { CHANGE_CIPHER_SPEC, helloRetryRequest, keyShare, readGroup, record, serverHello, split, version } from '../fixtures/server-hello.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'

export const payload: Target = {
  inputs: 300_000,
  maxLength: 600,
  // Whole fields, since an edit inside a nested message seldom leaves its length right.
  words: [[34, 2, 10, 0], [34, 3, 18, 1, 47], [34, 2, 34, 0], [34, 2, 42, 0], [34, 2, 24, 1], [27, 28], [29, 0, 0, 0, 0]].map(field => String.fromCharCode(...field)),
  seeds: () => [encodePayload({
    identityKey: patterned(36),
    identitySig: patterned(64),
    webtransportCerthashes: [patterned(34)],
    streamMuxers: [bytes('/yamux/1.0.0')],
    securityProtocols: [bytes('/noise'), bytes('/tls/1.0.0')],
    transcriptSig: patterned(64)
  }), Uint8Array.of(10, 0, 18, 0)],
  run (input) {
    let decoded

    try {
      decoded = decodePayload(input)
      decodeStrings(decoded.streamMuxers)
    } catch (err) {
      expectRefusal(err, MalformedMessageError)

      return
    }

    const encoded = encodePayload(decoded)

    assert(encoded.length <= input.length, 'more was read than was sent')
    assert.deepEqual(decodePayload(Buffer.from(encoded)), decoded)
  }
}

const ed25519 = once(async () => loadEd25519())
const SIGNED = bytes('signed')

/** The input is a key in a frame, and then a signature on another message than the one that is checked. */
export const identityKey: Target = {
  inputs: 50_000,
  maxLength: 1500,
  seeds: async () => Promise.all([generateKeyPair('Ed25519'), generateKeyPair('secp256k1'), generateKeyPair('RSA', 2048), generateKeyPair('ECDSA')].map(async pending => {
    const key = await pending

    return concat([framed(publicKeyToProtobuf(key.publicKey)), await key.sign(bytes('other'))])
  })),
  async run (input) {
    const end = 2 + input[0] * 256 + input[1]
    let identity

    try {
      identity = new RemoteIdentity(input.subarray(2, end), await ed25519())
    } catch (err) {
      expectRefusal(err, MalformedMessageError)

      return
    }

    await assert.rejects(identity.verify(SIGNED, input.subarray(end), 'message'), AuthenticationError)
  }
}

/** The first four bytes give the sizes of the chunks, and the rest is the stream. */
export const frames: Target = {
  inputs: 200_000,
  maxLength: 1200,
  seeds: () => [concat([Uint8Array.of(0, 1, 7, 200), ...[0, 5, 300].map(length => framed(patterned(length)))])],
  run (input) {
    const stream = input.subarray(4)
    const reader = new FrameReader()
    let offset = 0

    for (let pushed = 0, i = 0; pushed < stream.length; i++) {
      const size = input[i % 4]
      const chunk = stream.subarray(pushed, pushed + 1 + (size >> 1))

      reader.push(chunk)
      pushed += chunk.length

      // An odd size lets chunks pile up.
      if (size % 2 === 0 || pushed === stream.length) {
        for (let message; (message = reader.next()) != null; offset += 2 + message.length) {
          assert(stream.subarray(offset + 2, offset + 2 + stream.readUInt16BE(offset)).equals(message))
        }
      }
    }

    const rest = stream.length - offset

    assert(rest >= 0 && reader.partialBytes === rest && reader.queuedBytes === 0)
    assert(rest < 2 || rest < 2 + stream.readUInt16BE(offset), 'a whole frame was held back')
  }
}

/** What a TLS server sends. The first byte gives the size of the chunks. */
export const serverHellos: Target = {
  inputs: 300_000,
  maxLength: 600,
  words: [keyShare(0x11ec, 1), keyShare(0x1d, 1), version(), CHANGE_CIPHER_SPEC, record(new Uint8Array())].map(word => String.fromCharCode(...word)),
  seeds: () => [0x11ec, 0x1d].flatMap(group => {
    const hello = serverHello([version(), keyShare(group, 8)])

    return [[record(hello)], split(hello, [40]).map(part => record(part)), [record(helloRetryRequest(0x11ec)), CHANGE_CIPHER_SPEC, record(hello)]]
  }).map(records => concat([Uint8Array.of(3), ...records])),
  run (input) {
    const stream = input.subarray(1)
    const found = readGroup(stream)
    const group = [...GROUPS].find(([, { name }]) => name === found)?.[0]

    assert.equal(readGroup(...split(stream, [1 + (input[0] ?? 0)])), found, 'the chunks changed the result')
    assert(group == null || group === groupIn(stream), 'the ServerHello has another group')
  }
}

/** A second reading, of whole records, that assumes a well-formed stream. */
function groupIn (stream: Buffer): number {
  let hello = Buffer.alloc(0)

  for (let at = 0; at + 5 <= stream.length; at += 5 + stream.readUInt16BE(at + 3)) {
    hello = stream[at] === 22 ? Buffer.concat([hello, stream.subarray(at + 5, at + 5 + stream.readUInt16BE(at + 3))]) : hello
  }

  if (hello.subarray(6, 38).equals(helloRetryRequest(0).subarray(6, 38))) {
    hello = hello.subarray(4 + hello.readUIntBE(1, 3))
  }

  let at = 44 + hello[38]

  while (hello.readUInt16BE(at) !== 51) {
    at += 4 + hello.readUInt16BE(at + 2)
  }

  return hello.readUInt16BE(at + 4)
}
