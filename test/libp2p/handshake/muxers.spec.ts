import { noise as stockNoise } from '@libp2p/noise'
import { expect } from 'aegir/chai'
import { failureOf } from '../../fixtures/async.ts'
import { bytes, text } from '../../fixtures/bytes.ts'
import { decodePayload } from '../../fixtures/payload.ts'
import { ENCRYPTERS, attempt, connect, createPeer } from '../../fixtures/peers.ts'
import { against } from '../../fixtures/scripted-peer.ts'

for (const [name, factory] of ENCRYPTERS) {
  describe(`${name}: early muxer choice`, () => {
    const hybrid = name === 'noiseHFS'

    for (const [dialer, listener, chosen] of [
      [['/a'], ['/a'], '/a'],
      [['/a', '/b'], ['/b'], '/b'],
      [['/a', '/b'], ['/b', '/a'], hybrid ? '/a' : undefined],
      [['/a'], [], undefined],
      [[], ['/a'], undefined]
    ] as Array<[string[], string[], string?]>) {
      it(`[${dialer}] with [${listener}] gives ${chosen}`, async () => {
        // With no muxer at all, stock refuses any offer.
        for (const other of hybrid || dialer.length === 0 ? [factory] : [factory, stockNoise]) {
          const { outbound, inbound } = await connect(await createPeer(other(), { muxers: dialer }), await createPeer(factory(), { muxers: listener }))

          expect([outbound.streamMuxer?.protocol, inbound.streamMuxer?.protocol]).to.deep.equal([chosen, chosen])
        }
      })
    }

    it('as responder that offers all, takes the first of the initiator\'s', async () => {
      const responder = await createPeer(factory({ offerAllMuxers: true }), { muxers: ['/a', '/b', '/c'] })
      const { result, received } = await against(responder, 'responder', { payload: honest => ({ ...honest, streamMuxers: ['/d', '/c', '/a'].map(bytes) }) })

      expect((await result).streamMuxer?.protocol).to.equal('/c')
      expect(received.filter(payload => payload.length > 0).map(payload => decodePayload(payload).streamMuxers.map(text))).to.deep.equal([['/a', '/b', '/c']])
    })

    it('offers all as responder, and sends only its choice as initiator', async () => {
      const peer = await createPeer(factory({ offerAllMuxers: true }), { muxers: ['/a', '/b'] })
      const other = await createPeer(factory(), { muxers: ['/a'] })

      expect((await connect(other, peer)).outbound.remoteExtensions.streamMuxers).to.deep.equal(['/a', '/b'])
      expect((await connect(peer, other)).inbound.remoteExtensions.streamMuxers).to.deep.equal(['/a'])
    })

    it('as initiator, chooses by its own order and sends only that', async () => {
      const { result, received } = await against(await createPeer(factory(), { muxers: ['/a', '/b'] }), 'initiator', { payload: honest => ({ ...honest, streamMuxers: ['/b', '/a'].map(bytes) }) })

      expect((await result).streamMuxer?.protocol).to.equal('/a')
      expect(decodePayload(received[1]).streamMuxers.map(text)).to.deep.equal(['/a'])
    })

    it('sends each peer the choice made for it, and none when told to skip', async () => {
      const dialer = await createPeer(factory(), { muxers: ['/a', '/b'] })
      const seen = []

      for (const [muxer, skipStreamMuxerNegotiation] of [['/a', false], ['/b', false], ['/a', true], ['/a', false]] as const) {
        const { inbound } = await connect(dialer, await createPeer(factory(), { muxers: [muxer] }), { outbound: { skipStreamMuxerNegotiation } })

        seen.push(inbound.remoteExtensions?.streamMuxers)
      }

      expect(seen).to.deep.equal([['/a'], ['/b'], [], ['/a']])
    })

    it('refuses two lists with nothing in common, unless told to skip', async () => {
      const [a, b] = [await createPeer(factory(), { muxers: ['/a'] }), await createPeer(factory(), { muxers: ['/b'] })]
      const skip = { skipStreamMuxerNegotiation: true }

      expect(await failureOf(attempt(a, b).outbound)).to.have.property('message').that.matches(/no stream muxer in common.*\/a.*\/b/)
      expect(await failureOf((await against(a, 'responder', { payload: honest => ({ ...honest, streamMuxers: [bytes('/b')] }) })).result)).to.have.property('name', 'NegotiationError')

      for (const options of [{ outbound: skip }, { inbound: skip }]) {
        const { outbound, inbound } = await connect(a, b, options)

        expect([outbound.streamMuxer, inbound.streamMuxer]).to.deep.equal([undefined, undefined])
      }
    })
  })
}
