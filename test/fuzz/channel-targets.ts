import assert from 'node:assert/strict'
import { decodeBody, decodeHeader, encode } from '../../src/channel/hello.ts'
import { MalformedMessageError, PeerError, accept } from '../../src/channel/index.ts'
import { HandshakeState } from '../../src/noise.ts'
import { NN, hello } from '../channel/by-hand.ts'
import { Link, protocolsFor, receive, send, start, suiteOf } from '../channel/link.ts'
import { bytes, concat, framed, patterned } from '../fixtures/bytes.ts'
import { edit } from './edit.ts'
import { expectRefusal, once } from './target.ts'
import type { Target } from './target.ts'
import type { Channel } from '../../src/channel/index.ts'
import type { TransportState } from '../../src/noise.ts'

const MIB = 2 ** 20

export const channelHello: Target = {
  inputs: 200_000,
  maxLength: 400,
  words: ['\x08window=4', '\x0dflow=optional', '\x0crefused=self', '\x09__proto__', '\x03a=b'],
  seeds: () => [hello(1, 1, NN, 'other', 'window=12', 'flow=optional', `from=${'a'.repeat(64)}`), hello(1, 2, 'refused=self')].map(frame => frame.subarray(2)),
  run (input) {
    let decoded

    try {
      decoded = decodeBody(decodeHeader(input).body)
    } catch (err) {
      expectRefusal(err, MalformedMessageError)

      return
    }

    const { body } = decodeHeader(encode(1, decoded.names, decoded.options))

    assert.equal(body.length, decodeHeader(input).body.length, 'bytes were skipped')
    assert.deepEqual(decodeBody(body), decoded)
    assert.match(decoded.names.join(''), /^[!-~]*$/)
  }
}

const protocols = once(async () => Promise.all(['NN', 'NNpsk0', 'XX'].map(protocolsFor)))

/** The input chooses a pattern, a direction and a frame, from the offer to the end frame, and edits that frame. */
export const channelWire: Target = {
  inputs: 10_000,
  maxLength: 35,
  // Byte 57 of an offer or an answer is its window, which only the prologue protects.
  seeds: () => [0, 1, 2].flatMap(pattern => [0, 1].flatMap(side => [0, 1, 2, 3, 4].map(index => Uint8Array.of(pattern, side, index, 0, 0, index === 0 ? 57 : 15, 1)))),
  async run (input) {
    const [pattern = 0, side = 0, index = 0] = input
    const link = new Link()
    const data = patterned(40)
    let altered = false

    // The lane ends after an altered frame whose length is off, since the reader would rightly wait for more.
    ;[link.up, link.down][side % 2].tamper = (genuine, at) => {
      const frame = at === index % 5 ? edit(genuine, input.subarray(3)) : Buffer.from(genuine)
      const isInStep = frame.length === genuine.length && frame.subarray(0, 2).equals(genuine.subarray(0, 2))

      altered ||= !frame.equals(genuine)

      return isInStep ? [frame] : [frame, null]
    }

    const outcomes = await Promise.allSettled(start(link.ends, (await protocols())[pattern % 3]).map(async opening => {
      const channel = await opening
      const [received] = await Promise.all([receive(channel), send(channel, data).catch(() => {})])

      assert.deepEqual(received.data, data.subarray(0, received.error == null ? data.length : received.data.length))
      await channel.closed
    }))
    const failures = outcomes.filter(outcome => outcome.status === 'rejected')

    failures.forEach(({ reason }) => { expectRefusal(reason, PeerError) })
    assert.equal(failures.length > 0, altered, altered ? 'an altered frame was accepted' : 'a genuine channel failed')
  }
}

const nn = once(async () => suiteOf('NN'))

/** Opens a channel with flow control to a peer that the caller plays. */
async function dial (link: Link): Promise<{ channel: Channel, transport: TransportState }> {
  const suite = await nn()
  const accepting = accept(link.ends[1], { protocols: [{ suite }] })
  const replies = link.down.readable.getReader()
  const reply = async (): Promise<Uint8Array> => (await replies.read()).value ?? assert.fail('the channel hung up')
  const offer = hello(1, 1, NN, 'window=4')

  link.up.deliver(offer)

  const handshake = new HandshakeState(suite, { role: 'initiator', prologue: concat([offer, await reply()]) })

  link.up.deliver(framed(await handshake.writeMessage()))
  await handshake.readMessage((await reply()).subarray(2))

  const transport = handshake.split()

  link.up.deliver(framed(transport.encrypt(bytes(''))))

  return { channel: await accepting, transport }
}

/**
 * A peer with the keys sends well-sealed frames in any order. The first byte says whether the channel has written a MiB, and
 * so is owed one credit frame. Each other byte is a frame: `c` is credit, `e` the end, `x` has unknown associated data, and the rest are data.
 */
export const channelFrames: Target = {
  inputs: 10_000,
  maxLength: 12,
  words: ['c', 'e', 'x'],
  seeds: () => ['0dde', '1dcde', '1dec', '0dce', '0dxe'],
  async run (input) {
    const link = new Link()
    const { channel, transport } = await dial(link)
    const owesCredit = input[0] === '1'.charCodeAt(0)
    const kinds = [...input.toString('latin1', 1)].map(kind => 'cex'.includes(kind) ? kind : 'd').join('')

    await channel.writable.getWriter().write(new Uint8Array(owesCredit ? MIB : 1))

    for (const kind of kinds) {
      const ad = { c: bytes('credit'), x: bytes('other') }[kind]

      link.up.deliver(framed(transport.encrypt(bytes(kind === 'd' ? kind : ''), { ad })))
    }

    link.up.deliver(null)

    const { data, error } = await receive(channel)
    const [allowed] = (owesCredit ? /^d*c?d*e?/ : /^d*e?/).exec(kinds) ?? ['']

    assert.equal(data.length, allowed.replace(/[ce]/g, '').length, 'the reader got other data than came before the fault')
    assert.equal(error == null, allowed.endsWith('e'), 'only an end frame ends the data cleanly')

    // This end never closes, so even a faultless peer has hung up too soon.
    const isFaultless = (owesCredit ? /^(d*c?d*e?|d*ec)$/ : /^d*e?$/).test(kinds)

    await assert.rejects(channel.closed, err => err instanceof PeerError && isFaultless === (err.name === 'UnexpectedEndError'))
  }
}
