import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { MalformedMessageError } from '../../src/index.ts'
import { decodeStrings, quoteList } from '../../src/libp2p/handshake/payload.ts'
import { bytes, concat, fromHex } from '../fixtures/bytes.ts'
import { decodePayload, encodePayload } from '../fixtures/payload.ts'
import { check } from './check.ts'

const value = fc.uint8Array({ maxLength: 200 })
const values = fc.array(value, { maxLength: 3 })

const payloads = fc.record({
  identityKey: value,
  identitySig: value,
  webtransportCerthashes: values,
  streamMuxers: values,
  securityProtocols: values,
  transcriptSig: fc.option(value, { nil: undefined })
}, { noNullPrototype: true })

function varint (n: number | bigint): Uint8Array {
  const rest = BigInt(n) >> 7n

  return rest === 0n ? Uint8Array.of(Number(n)) : concat([Uint8Array.of(Number(BigInt(n) & 127n) | 128), varint(rest)])
}

const field = (number: number, type: number, ...body: Uint8Array[]): Uint8Array => concat([varint(number * 8 + type), ...body])
const delimited = (number: number, body: Uint8Array): Uint8Array => field(number, 2, varint(body.length), body)

/** A well-formed field of any wire type, with a number that neither message defines. */
const unknownField = fc.tuple(fc.oneof(fc.constant(3), fc.integer({ min: 6, max: 2 ** 29 - 1 })), fc.bigInt(0n, 2n ** 64n - 1n), value, fc.nat(4))
  .map(([number, integer, body, kind]) => [
    field(number, 0, varint(integer)),
    field(number, 1, new Uint8Array(8)),
    delimited(number, body),
    field(number, 3, delimited(1, body), field(number, 4)),
    field(number, 5, new Uint8Array(4))
  ][kind])

/** Node's buffers and plain arrays compare as their bytes. */
function plain (payload: object): unknown {
  return Object.entries(payload).sort().map(([name, value]) => [name, Array.isArray(value) ? value.map(item => [...item]) : value && [...value]])
}

describe('the handshake payload', () => {
  it('survives a round trip', async () => {
    await check(200, payloads, payload => {
      expect(plain(decodePayload(encodePayload(payload)))).to.deep.equal(plain(payload))
    })
  })

  it('reads the same with unknown fields around it and among its extensions', async () => {
    const unknown = fc.array(unknownField, { maxLength: 3 }).map(fields => concat(fields))

    await check(200, fc.tuple(payloads, unknown, unknown, unknown), ([payload, before, inside, after]) => {
      expect(plain(decodePayload(concat([before, encodePayload(payload), delimited(4, inside), after])))).to.deep.equal(plain(payload))
    })
  })

  it('has at most 256 fields, of whatever kind and at whatever depth', () => {
    const identity = fromHex('0a0101120102')
    const repeated = (hex: string, count: number): Uint8Array => fromHex(hex.repeat(count))

    // Each makes `count` fields.
    const floods: Array<(count: number) => Uint8Array> = [
      ...['0a00', '1200', '2200', '3200', '3000', '3500000000', `30${'ff'.repeat(9)}01`].map(hex => (count: number) => repeated(hex, count)),
      ...['0a00', '1200', '2200', '2a00', '3000'].map(hex => (count: number) => delimited(4, repeated(hex, count - 1))),
      count => repeated('22021200', count / 2),
      count => repeated('3334', count / 2),
      count => concat([repeated('33', count / 2), repeated('34', count / 2)]),
      count => concat([fromHex('33'), repeated('0a00', count - 2), fromHex('34')])
    ]

    for (const flood of floods) {
      expect(decodePayload(concat([flood(254), identity])).identitySig).to.deep.equal(Uint8Array.of(2))
      expect(() => decodePayload(concat([flood(254), identity, fromHex('3000')]))).to.throw(MalformedMessageError, /limit of 256 fields/)
    }

    // What follows the limit is not looked at, so the bad tag at the end goes unseen.
    expect(() => decodePayload(concat([repeated('2200', 257), fromHex('07')]))).to.throw(/limit of 256 fields/)
  })

  it('is refused when it ends inside a field', async () => {
    await check(300, fc.tuple(payloads, fc.oneof(unknownField, value.map(body => delimited(2, body))), fc.nat()), ([payload, last, cut]) => {
      expect(() => decodePayload(concat([encodePayload(payload), last.subarray(0, 1 + cut % (last.length - 1))]))).to.throw(MalformedMessageError)
    })
  })

  it('once damaged, is refused as malformed or reads as something that can be written again', async () => {
    await check(500, fc.tuple(payloads, fc.array(fc.tuple(fc.nat(60), fc.nat(255)), { minLength: 1, maxLength: 3 })), ([payload, edits]) => {
      const encoded = encodePayload(payload)
      let decoded

      for (const [offset, byte] of edits) {
        encoded[offset % encoded.length] = byte
      }

      try {
        decoded = decodePayload(encoded)
      } catch (err) {
        expect(err).to.be.instanceOf(MalformedMessageError)

        return
      }

      expect(plain(decodePayload(encodePayload(decoded)))).to.deep.equal(plain(decoded))
    })
  })

  it('keeps a peer\'s strings exactly, and quotes them short and printable', async () => {
    await check(200, fc.array(fc.string({ unit: 'binary', maxLength: 100, size: 'max' }), { maxLength: 12 }), strings => {
      expect(decodeStrings(strings.map(bytes))).to.deep.equal(strings)
      expect(quoteList(strings)).to.match(/^[ -~]{2,540}$/)
    })
  })
})
