import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { MAX_BYTES_READ } from '../../../../src/libp2p/upgrader/tls/server-hello.ts'
import { concat, patterned } from '../../../fixtures/bytes.ts'
import { CHANGE_CIPHER_SPEC, extension, helloRetryRequest, keyShare, readGroup, record, serverHello, split, version } from '../../../fixtures/server-hello.ts'
import { check } from '../../../properties/check.ts'

const [HYBRID, CLASSICAL] = [0x11ec, 0x001d]
const hybrid = serverHello([version(), keyShare(HYBRID, 1120)])
const classical = serverHello([keyShare(CLASSICAL), version()])

describe('the reader of a ServerHello', () => {
  it('finds the group of the hello after any retry, in any records and chunks', async () => {
    const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 2000 })), { minLength: 1, maxLength: 5 })
    const hellos = fc.constantFrom<[Uint8Array, string]>([hybrid, 'X25519MLKEM768'], [classical, 'X25519'])

    await check(500, fc.tuple(hellos, fc.constantFrom(undefined, HYBRID, CLASSICAL), fc.boolean(), sizes, sizes), ([[hello, name], retry, compatible, recordSizes, chunkSizes]) => {
      const inRecords = (message: Uint8Array): Uint8Array[] => split(message, recordSizes).map(fragment => record(fragment))
      const before = retry == null ? [] : [...inRecords(helloRetryRequest(retry)), ...compatible ? [CHANGE_CIPHER_SPEC] : []]
      const stream = concat([...before, ...inRecords(hello)])

      expect(readGroup(...split(stream, chunkSizes), record(patterned(50), 23))).to.equal(name)
      expect(readGroup(...split(stream.subarray(0, -1), chunkSizes))).to.equal('waiting')
    })
  })

  it('keeps to the first hello, and is not misled by bytes that look like a key share', () => {
    const lookalike = keyShare(HYBRID, 26)

    expect(readGroup(record(classical), record(hybrid))).to.equal('X25519')
    expect(readGroup(record(serverHello([extension(99, lookalike), version(), keyShare(CLASSICAL)], lookalike.subarray(0, 32))))).to.equal('X25519')
  })

  for (const [what, ...chunks] of [
    ['an unknown group', record(serverHello([version(), keyShare(0x6399)]))],
    ['no key share', record(serverHello([version()]))],
    ['an empty key share', record(serverHello([version(), keyShare(HYBRID, 0)]))],
    ['a key share that is only a group', record(serverHello([version(), extension(51, Uint8Array.of(0x11, 0xec))]))],
    ['two key shares', record(serverHello([version(), keyShare(CLASSICAL), keyShare(HYBRID)]))],
    ['TLS 1.2', record(serverHello([keyShare(HYBRID)]))],
    ['another version', record(serverHello([version(0x0303), keyShare(HYBRID)]))],
    ['an extension that is cut short', record(serverHello([version(), keyShare(HYBRID).subarray(0, -1)]))],
    ['bytes after the extensions', record(serverHello([version(), keyShare(HYBRID)], undefined, Uint8Array.of(0)))],
    ['an empty hello', record(Uint8Array.of(2, 0, 0, 0)), record(hybrid)],
    ['a second retry', record(helloRetryRequest(HYBRID)), record(helloRetryRequest(HYBRID)), record(hybrid)],
    ['a HelloRequest first', record(new Uint8Array(4)), record(hybrid)],
    ['an alert first', record(Uint8Array.of(1, 90), 21), record(hybrid)],
    ['a hello inside a change_cipher_spec', record(record(hybrid), 20), record(classical)],
    ['a hello as application data', record(hybrid, 23)],
    ['empty records without end', ...Array(MAX_BYTES_READ).fill(record(new Uint8Array())), record(hybrid)],
    ['a hello of 16 MiB', record(Uint8Array.of(2, 255, 255, 255)), record(new Uint8Array(MAX_BYTES_READ))]
  ] as Array<[string, ...Uint8Array[]]>) {
    it(`gives up at ${what}`, () => {
      expect(readGroup(...chunks)).to.equal('unverified')
    })
  }
})
