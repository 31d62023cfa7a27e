/* eslint-disable no-loop-func -- the tests read what a hook has set up */
import { expect } from 'aegir/chai'
import * as fc from 'fast-check'
import { PeerError, accept, connect } from '../../src/channel/index.ts'
import { HandshakeState } from '../../src/noise.ts'
import { failureOf, until } from '../fixtures/async.ts'
import { bytes, concat, framed, text } from '../fixtures/bytes.ts'
import { NN, hello } from './by-hand.ts'
import { Link, failuresOf, protocolsFor, receive, send, start, suiteOf } from './link.ts'
import type { ChannelProtocol } from '../../src/channel/index.ts'

describe('channel negotiation', () => {
  let xx: ChannelProtocol[], pq: ChannelProtocol[], hfs: ChannelProtocol[], nn: ChannelProtocol[]

  before(async () => {
    [xx, pq, hfs, nn] = await Promise.all(['XX', 'pqXX', 'XXhfs', 'NN'].map(protocolsFor))
  })

  it("takes the initiator's first protocol that the responder has", async () => {
    for (const offered of [[xx], [pq], [hfs], [hfs, xx], [nn, pq, xx]]) {
      const channels = await Promise.all(start(new Link().ends, [offered.map(([own]) => ({ ...own, allowAnonymous: own === nn[0] })), [xx[1], pq[1], hfs[1]]]))

      for (const channel of channels) {
        expect(channel.protocol).to.equal(offered.find(protocol => protocol !== nn)?.[0].suite.name)
      }
    }
  })

  it('speaks version 1 as documented', async () => {
    const link = new Link()
    const offer = hello(1, 1, 'Future/9', NN)
    const answer = hello(1, 2, NN)
    const handshake = new HandshakeState(await suiteOf('NN'), { role: 'initiator', prologue: concat([offer, answer, bytes('app')]) })
    const accepting = accept(link.ends[1], { protocols: [nn[1]], prologue: bytes('app') })

    link.up.deliver(offer, framed(await handshake.writeMessage()))
    await until(() => link.down.frames.length === 2)
    expect(link.down.frames[0]).to.deep.equal(answer)
    expect(await handshake.readMessage(link.down.frames[1].subarray(2))).to.be.empty()

    const transport = handshake.split()
    link.up.deliver(...['', 'ping', ''].map(data => framed(transport.encrypt(bytes(data)))))

    const channel = await accepting
    expect(await receive(channel)).to.deep.equal({ data: bytes('ping') })
    await send(channel, bytes('pong'))
    expect(link.down.frames.slice(2).map(frame => text(transport.decrypt(frame.subarray(2))))).to.deep.equal(['pong', ''])
  })

  it('fails if the offer is altered, even where the answer stays the same', async () => {
    const [strong, weak] = [hfs, xx].map(([{ suite }]) => suite.name)

    for (const names of [[weak], [weak, strong], [strong], [strong, weak, NN], [strong, weak], [strong, weak, 'window=5']]) {
      const link = new Link()
      link.up.tamper = (frame, index) => [index === 0 ? hello(1, 1, ...names) : frame]

      const [err] = await failuresOf(start(link.ends, [[hfs[0], xx[0]], [hfs[1], xx[1]]]))

      expect(link.up.frames[0]).to.deep.equal(hello(1, 1, strong, weak, 'window=4'))
      expect(err.name).to.equal('DecryptionError')
    }
  })

  it('fails if the answer is altered', async () => {
    const link = new Link()
    link.down.tamper = (frame, index) => [index === 0 ? hello(1, 2, xx[0].suite.name) : frame]

    const [, err] = await failuresOf(start(link.ends, [[hfs[0], xx[0]], [hfs[1], xx[1]]]))

    expect(err).to.be.instanceOf(PeerError)
  })

  it('fails if the prologues differ', async () => {
    const [err] = await failuresOf(start(new Link().ends, nn, { prologue: Uint8Array.of(0) }))

    expect(err.name).to.equal('DecryptionError')
  })

  it('tells both ends that they have nothing in common', async () => {
    const errors = await failuresOf(start(new Link().ends, [nn[0], xx[1]]))

    expect(errors.map(String)).to.deep.equal([
      `NegotiationError: Noise channel initiator, negotiation: the peer speaks none of ${NN}`,
      `NegotiationError: Noise channel responder, negotiation: the peer offered ${NN}, and this end speaks ${xx[1].suite.name}`
    ])
  })

  it('tells two ends that both dial, over streams with no buffer', async () => {
    const [up, down] = [new TransformStream(), new TransformStream()]
    const ends = [{ readable: down.readable, writable: up.writable }, { readable: up.readable, writable: down.writable }]

    for (const err of await failuresOf(ends.map(async end => connect(end, { protocols: [nn[0]] })))) {
      expect(err.name).to.equal('NegotiationError')
      expect(err.message).to.contain('both ends dialled')
    }
  })

  for (const [what, input, reason, replies] of [
    ['HTTP', bytes('GE'), 'not a Noise channel', []],
    ['TLS', Uint8Array.of(0x16, 0x03), 'not a Noise channel', []],
    ['bare Noise', framed(new Uint8Array(32)), 'not a Noise channel', []],
    ['an answer', hello(1, 2, NN), 'not an offer', []],
    ['an empty offer', hello(1, 1), 'offer is empty', []],
    ['an empty name', hello(1, 1, NN, ''), 'protocol name', []],
    ['a control character', hello(1, 1, 'a\n'), 'protocol name', []],
    ['a name cut short', framed(hello(1, 1, NN).subarray(2, -1)), 'protocol name', []],
    ['many unknown names', hello(1, 1, ...Array(2000).fill('x')), 'x, x, x, x and 1996 more', [hello(1, 2)]],
    ['version 2', hello(2, 1, ''), 'version 2', [hello(1, 2)]]
  ] as const) {
    it(`as the responder, refuses ${what}`, async () => {
      const link = new Link()
      link.up.deliver(input)

      const err = await failureOf(accept(link.ends[1], { protocols: [nn[1]] }))

      expect(err).to.be.instanceOf(PeerError)
      expect(err.message).to.contain(reason)
      expect(link.down.frames).to.deep.equal(replies)
    })
  }

  for (const [what, input, reason] of [
    ['a protocol that it did not offer', hello(1, 2, 'Other'), 'not one of the protocols'],
    ['two protocols', hello(1, 2, NN, NN), 'not one of the protocols'],
    ['an unknown kind of frame', hello(1, 3, NN), 'not one of the protocols'],
    ['version 2', hello(2, 2), 'version 2']
  ] as const) {
    it(`as the initiator, refuses ${what}`, async () => {
      const link = new Link()
      link.down.deliver(input)

      expect((await failureOf(connect(link.ends[0], { protocols: [nn[0]] }))).message).to.contain(reason)
      expect(link.up.frames).to.have.length(1)
    })
  }

  it('blames the peer for any bytes at all', async () => {
    const starts = fc.constantFrom<Uint8Array>(new Uint8Array(0), hello(1, 1).subarray(2), hello(1, 2).subarray(2), hello(1, 1, NN).subarray(2), hello(1, 2, NN).subarray(2))
    const messages = fc.oneof(fc.uint8Array(), fc.uint8Array({ minLength: 32, maxLength: 32 }), fc.uint8Array({ minLength: 48, maxLength: 48 }))

    await fc.assert(fc.asyncProperty(fc.constantFrom(connect, accept), starts, fc.uint8Array({ maxLength: 3 }), fc.array(messages), async (open, first, rest, later) => {
      const link = new Link()
      link.down.deliver(framed(concat([first, rest])), ...later.map(framed), null)

      expect(await failureOf(open(link.ends[0], { protocols: [nn[0]] }))).to.be.instanceOf(PeerError)
    }), { seed: 1, numRuns: 300 })
  })
})
