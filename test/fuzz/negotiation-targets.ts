// The lines of multistream-select, where this package reads them or sends ahead of them.
import assert from 'node:assert/strict'
import { MalformedMessageError, UnexpectedEndError, noiseHFS } from '../../src/index.ts'
import { HYBRID_PROTOCOL, TUNNEL_PROTOCOL } from '../../src/libp2p/protocols.ts'
import { proposals, propose } from '../../src/libp2p/upgrader/tunnel/negotiation.ts'
import { bytes, concat, framed, line, patterned } from '../fixtures/bytes.ts'
import { MuxedEnd, connectionEnd } from '../properties/raw-ends.ts'
import { feed, sends } from './feed.ts'
import { once } from './target.ts'
import type { Target } from './target.ts'
import type { NativeStream } from '../../src/libp2p/upgrader/tunnel/lines.ts'
import type { NativeStreams } from '../../src/libp2p/upgrader/tunnel/native-streams.ts'
import type { Upgrader } from '@libp2p/interface'

const HEADER = line('/multistream/1.0.0')
const TUNNEL = HEADER + line(TUNNEL_PROTOCOL)
const QUESTION = HEADER + line(`${TUNNEL_PROTOCOL}/none`)
const HYBRID = HEADER + line(HYBRID_PROTOCOL)
const DECLINED = HEADER + line('na')
const words = [HEADER, line('na'), line(TUNNEL_PROTOCOL), line(HYBRID_PROTOCOL)]

function newStream (): MuxedEnd & NativeStream {
  return new MuxedEnd(() => {}) as MuxedEnd & NativeStream
}

/** Whether the input ends before it can be told from `start`. */
function endsWithin (input: Buffer, start: string): boolean {
  return start.startsWith(input.toString('latin1', 1))
}

/** The listener's answer to a tunnel's proposal. Only an exact refusal may leave the connection native. */
export const tunnelAnswer: Target = {
  inputs: 30_000,
  maxLength: 250,
  words,
  seeds: () => [`${TUNNEL}${HYBRID}message 2`, DECLINED, TUNNEL + DECLINED].flatMap(answer => [`\x02${answer}`, `\x40${answer}`]),
  async run (input) {
    const stream = newStream()
    const answers = new Map<string, unknown>([[TUNNEL + HYBRID, stream], [DECLINED, 'native'], [TUNNEL + DECLINED, 'other-hybrid']])
    const fault = [...answers.keys()].some(answer => endsWithin(input, answer)) ? UnexpectedEndError : MalformedMessageError
    const expected = [...answers].find(([answer]) => sends(input, answer))?.[1] ?? fault
    const native = { open: async () => stream } as unknown as NativeStreams
    const [outcome] = await Promise.all([propose(native, HYBRID_PROTOCOL).catch(err => err.constructor), feed(stream, input)])

    assert(outcome === expected, 'the answer was taken for another')
    assert(outcome !== stream || input.subarray(1 + (TUNNEL + HYBRID).length).equals(stream.readBuffer.subarray()), 'what followed the echo was changed')
  }
}

/** The first stream that a dialer opens. A second one proposes the tunnel, which shows whether the listener still waits for that. */
export const tunnelProposal: Target = {
  inputs: 30_000,
  maxLength: 250,
  words,
  seeds: () => [TUNNEL + HYBRID, QUESTION, HEADER + line('/ipfs/id/1.0.0')].flatMap(start => [`\x02${start}`, `\x40${start}`]),
  async run (input) {
    const [first, second] = [newStream(), newStream()]
    const native = { open: async () => newStream() } as unknown as NativeStreams
    const proposed = proposals(native)
    const next = proposed.next()

    native.onStream?.(first)
    await feed(first, input)
    second.onData(bytes(TUNNEL))
    native.onStream?.(second)

    const { value: chosen } = await next
    const showsNothing = sends(input, QUESTION) || endsWithin(input, QUESTION) || endsWithin(input, TUNNEL)

    await proposed.return(undefined)

    if (sends(input, TUNNEL)) {
      assert(chosen === first, 'a proposal was missed')
    } else {
      assert(chosen === (showsNothing ? second : undefined), 'the listener misjudged whether the dialer stays native')
      assert(showsNothing || input.subarray(1).equals(first.readBuffer.subarray()), 'a native stream lost bytes')
    }
  }
}

/** It has no transport, so it opens no socket. libp2p is imported here, since the other targets would wait for it. */
const upgrader = once(async (): Promise<Upgrader> => {
  const { createLibp2p } = await import('libp2p')
  const node = await createLibp2p({ connectionEncrypters: [noiseHFS({ onWarning () {} })] })

  return Reflect.get(node, 'components').upgrader
})

/** What a listener answers to a proposal that message 1 follows in the same write. */
export const pipelinedEcho: Target = {
  inputs: 10_000,
  maxLength: 1400,
  words,
  seeds: () => [`\x02${HYBRID}`, `\x40${DECLINED}`, concat([Uint8Array.of(100), bytes(HYBRID), framed(patterned(1300))])],
  async run (input) {
    const written: Uint8Array[] = []
    const proposed = Promise.withResolvers<void>()
    const raw = connectionEnd(chunk => { written.push(chunk); proposed.resolve() })
    const upgrade = (await upgrader()).upgradeOutbound(raw, { signal: new AbortController().signal })
    const failure = upgrade.then(() => assert.fail('a listener with no keys was accepted'), (err: Error) => err)

    await proposed.promise
    await feed(raw, input)

    const { name, message } = await failure
    const sent = Buffer.from(concat(written))

    assert.equal(name, 'EncryptionFailedError')
    assert.equal(sent.toString('latin1', 0, HYBRID.length), HYBRID)
    assert.equal(sent.length, HYBRID.length + 2 + sent.readUInt16BE(HYBRID.length), 'the dialer sent more than message 1')
    assert(message.includes('could not negotiate') ? !sends(input, HYBRID) : input.includes(`${HYBRID_PROTOCOL}\n`), `the echo was misjudged: ${message}`)
  }
}
