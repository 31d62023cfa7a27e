// What a listener or a relay answers to the probe. The connections are in memory.
import assert from 'node:assert/strict'
import { generateKeyPairFromSeed, publicKeyToProtobuf } from '@libp2p/crypto/keys'
import { writer } from 'protons-runtime'
import { listProtocols } from '../../src/probe/list-protocols.ts'
import { negotiate } from '../../src/probe/negotiate.ts'
import { plaintextHandshaker } from '../../src/probe/plaintext-handshaker.ts'
import { statusIn } from '../../src/probe/relay-link.ts'
import { bytes, concat, line, patterned } from '../fixtures/bytes.ts'
import { connectionEnd } from '../properties/raw-ends.ts'
import { feed, sends } from './feed.ts'
import { expectMessage, once } from './target.ts'
import type { Target } from './target.ts'
import type { SurveyInit } from '../../src/probe/survey.ts'

const HEADER = line('/multistream/1.0.0')
const never = (): AbortSignal => new AbortController().signal

/** The answer to two proposals. The lowest bit of the first byte says whether the probe waits for the peer's header. */
export const probeAnswer: Target = {
  inputs: 30_000,
  maxLength: 200,
  words: [HEADER, line('na'), line('/a'), line('/b'), '\r\n', '\u001b[2J'],
  seeds: () => [`\x02${HEADER}${line('/a')}`, `\x41${HEADER}${line('na')}${line('/b')}`, `\x40${HEADER}${line('na').repeat(2)}`, '\x09SSH-2.0-OpenSSH\r\n'],
  async run (input) {
    const raw = connectionEnd(() => {})
    const [answer] = await Promise.all([negotiate(raw, ['/a', '/b'], never(), input[0] % 2 === 1), feed(raw, input)])

    assert.notEqual(answer.outcome, 'silent')
    assert(answer.outcome === 'accepted' || !sends(input, HEADER + line('/a')), 'an echo was missed')

    if (answer.outcome === 'foreign') {
      assert.match(answer.sent, /^[ -~]{0,64}$/)
    } else if (answer.outcome !== 'hung up') {
      assert(sends(input, HEADER), 'a peer that never greeted was taken for a listener')
      assert(answer.outcome !== 'accepted' || input.includes(`${answer.protocol}\n`), 'a protocol was accepted without its echo')
    }
  }
}

/** The input is the body of the answer to `ls`. */
export const probeList: Target = {
  inputs: 20_000,
  maxLength: 200,
  words: [HEADER, line('/a')],
  seeds: () => [`${line('/noise')}${line('/tls/1.0.0')}\n`, 'na\n'],
  async run (input) {
    const connection = connectionEnd(() => {})
    const route = { isRelayed: false, open: async () => ({ connection, signal: never() }) }
    const listing = listProtocols({ route, milliseconds: 1000 } as unknown as SurveyInit).catch(err => { expectMessage(err, /^its list is (malformed|too long)$/) })
    const [ids] = await Promise.all([listing, feed(connection, Buffer.concat([Uint8Array.of(8), bytes(HEADER + line('na')), writer().bytes(input).finish()]))])

    assert(ids == null || ids.join('').length + ids.length <= input.length, 'more was read than was sent')
  }
}

const privateKey = once(async () => generateKeyPairFromSeed('Ed25519', patterned(32)))

/** The input is a peer's message in /plaintext/2.0.0. The peer then hangs up, so the handshake must fail. */
export const probePlaintext: Target = {
  inputs: 20_000,
  maxLength: 200,
  async seeds () {
    const { publicKey } = await privateKey()

    return [writer().uint32(10).bytes(publicKey.toMultihash().bytes).uint32(18).bytes(publicKeyToProtobuf(publicKey)).finish()]
  },
  async run (input) {
    const options = { privateKey: await privateKey(), signal: never() }
    const raw = connectionEnd(() => {})

    await Promise.all([
      assert.rejects(plaintextHandshaker(raw, options), { message: /^\/plaintext\/2\.0\.0 handshake failed: the peer [ -~]+$/ }),
      feed(raw, Buffer.concat([Uint8Array.of(255), writer().bytes(input).finish()]))
    ])
  }
}

/** A relay's `HopMessage`. The probe reports whatever error its reader throws, so the reader has only to end, and to invent no status. */
export const relayStatus: Target = {
  inputs: 100_000,
  maxLength: 200,
  seeds: () => [Uint8Array.of(8, 2, 40, 100), concat([Uint8Array.of(8, 2, 34, 4), patterned(4), Uint8Array.of(40, 204, 1)])],
  run (input) {
    let status

    try {
      status = statusIn(input)
    } catch (err) {
      assert(err instanceof Error && !(err instanceof TypeError), err as Error)

      return
    }

    assert(Number.isInteger(status) && status >= 0)
    assert(status === 0 || input.some(byte => (byte & 127) === 40), 'the message has no status')
  }
}
