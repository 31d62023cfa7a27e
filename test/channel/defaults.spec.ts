import { expect } from 'aegir/chai'
import { accept, acceptor, connect } from '../../src/channel/index.ts'
import { exportStaticKey, generateStaticKey, importStaticKey, suiteFromName } from '../../src/noise.ts'
import { failureOf } from '../fixtures/async.ts'
import { patterned } from '../fixtures/bytes.ts'
import { protocolName } from '../fixtures/parties.ts'
import { hello } from './by-hand.ts'
import { Link, failuresOf, protocolsFor, start, suiteOf } from './link.ts'
import type { Channel, ChannelInit, ChannelProtocol } from '../../src/channel/index.ts'

const WAYS = { connect, accept, acceptor: async (stream: any, init: ChannelInit): Promise<Channel> => acceptor(init)(stream) }

/** Runs `test` on a clock that stands still, and gives it the timers that are set. */
async function withTimers (test: (timers: Map<unknown, { fire(): void, delay?: number }>) => Promise<void>): Promise<void> {
  const real = { setTimeout, clearTimeout }
  const timers = new Map()

  Object.assign(globalThis, {
    setTimeout: (fire: () => void, delay = 0) => delay < 1000 ? real.setTimeout.call(globalThis, fire, delay) : timers.set(fire, { fire, delay }) && fire,
    clearTimeout: (timer: any) => timers.delete(timer) || real.clearTimeout.call(globalThis, timer)
  })

  await test(timers).finally(() => Object.assign(globalThis, real))
}

async function refusalOf (side: number, protocols: ChannelProtocol[]): Promise<string> {
  const link = new Link()
  link.down.deliver(null)

  return String(await failureOf([connect, accept][side](link.ends[0], { protocols })))
}

describe("a channel's defaults", () => {
  describe('the time limit', () => {
    for (const [name, way] of Object.entries(WAYS)) {
      it(`ends ${name} after 10 s of silence, even beside a signal`, async () => {
        const protocols = [{ suite: await suiteOf('NN') }]

        for (const signal of [undefined, new AbortController().signal]) {
          await withTimers(async timers => {
            const link = new Link()
            const failure = failureOf(way(link.ends[0], { protocols, signal }))
            const [timer] = timers.values()

            expect([timers.size, timer.delay]).to.deep.equal([1, 10_000])
            timer.fire()

            expect(String(await failure)).to.match(/^AbortError: .*negotiation: the handshake timed out after 10000 ms, which is handshakeTimeout/)
            expect((await failure).cause.name).to.equal('TimeoutError')
            expect(link.ends[0].readable.locked).to.be.false()
          })
        }
      })
    }

    it('leaves no timer after a success or a failure, and sets none for Infinity', async () => {
      const [nn, xx] = [await protocolsFor('NN'), await protocolsFor('XX')]

      await withTimers(async timers => {
        const opening = start(new Link().ends, nn, { handshakeTimeout: Infinity })

        expect(timers.size).to.equal(1)
        await Promise.all(opening)
        await failuresOf(start(new Link().ends, [nn[0], xx[1]]))
        expect(timers.size).to.equal(0)
      })
    })

    it('covers a key check that never returns', async () => {
      const [a, b] = await protocolsFor('XX')
      const [err] = await failuresOf(start(new Link().ends, [{ ...a, verifyRemoteKey: async () => new Promise(() => {}) }, b], { handshakeTimeout: 50 }))

      expect(err.message).to.contain('timed out after 50 ms')
    })

    it('refuses a limit that a timer would not keep', async () => {
      const protocols = [{ suite: await suiteOf('NN') }]

      for (const handshakeTimeout of [0, -1, NaN, '5', 2 ** 31] as number[]) {
        expect(() => acceptor({ protocols, handshakeTimeout })).to.throw(/handshakeTimeout must be/)
      }

      expect(() => acceptor({ protocols, timeout: 5 } as any)).to.throw(/write handshakeTimeout/)
    })
  })

  describe('an entry in which the peer has no key', () => {
    for (const [side, weak, strong] of [
      [1, 'NN', 'XX'], [1, 'NK', 'IK'], [1, 'NX', 'KK'], [1, 'pqNN', 'hybridXX'], [1, 'NNpsk0', 'XXpsk3'], [1, 'NN', 'NNpsk0'],
      [0, 'NN', 'XX'], [0, 'XN', 'NK'], [0, 'KN', 'KK'], [0, 'INhfs', 'NX'], [0, 'NN', 'NNpsk0']
    ] as const) {
      it(`needs a choice for ${weak} beside ${strong} at the ${side === 0 ? 'initiator' : 'responder'}`, async () => {
        const [weaker, stronger] = [await protocolsFor(weak), await protocolsFor(strong)]

        for (const list of [[weaker[side], stronger[side]], [stronger[side], weaker[side]]]) {
          expect(await refusalOf(side, list)).to.match(new RegExp(`^InvalidConfigError: .*Noise_${weak}_.*Noise_${strong}_.*allowAnonymous`))
        }

        const lists = weaker.map((own, index) => index === side ? [stronger[side], { ...own, allowAnonymous: true }] : [own])
        const channels = await Promise.all(start(new Link().ends, lists))

        expect(channels[side].remoteStaticKey).to.be.undefined()
      })
    }

    it('needs none where no entry asks for more', async () => {
      const [[nn], [xn], [, nk], [, nx]] = await Promise.all(['NN', 'XN', 'NK', 'NX'].map(protocolsFor))

      expect(await refusalOf(0, [nn, xn])).to.match(/^UnexpectedEndError/)
      expect(await refusalOf(1, [nk, nx])).to.match(/^UnexpectedEndError/)
    })

    it('refuses the choice where it means nothing', async () => {
      const [[xx], [nn]] = await Promise.all(['XX', 'NN'].map(protocolsFor))

      expect(await refusalOf(0, [{ ...xx, allowAnonymous: true }])).to.contain('allowAnonymous is surplus')
      expect(await refusalOf(0, [xx, { ...nn, allowAnonymous: 'no' as any }])).to.contain('must be true or false')
    })
  })

  describe('one hash for a key', () => {
    const suitesOf = async (pattern: string): Promise<any[]> =>
      Promise.all(['ChaChaPoly_SHA256', 'ChaChaPoly_BLAKE2s', 'AESGCM_SHA256'].map(async rest => suiteFromName(protocolName(pattern, undefined, undefined, rest))))

    it('refuses copies of a static key, a pinned key or a psk under two hashes, and takes them under one', async () => {
      const text = exportStaticKey(await generateStaticKey(await suiteOf('NK')))

      for (const [side, pattern, keysOf] of [
        [1, 'NK', async (suite: any) => ({ staticKeyPair: await importStaticKey(suite, text) })],
        [0, 'NK', async (suite: any) => ({ remoteStaticKey: (await importStaticKey(suite, text)).publicKey })],
        [1, 'NNpsk0', async () => ({ psks: [patterned(32)] })]
      ] as const) {
        const [first, otherHash, sameHash] = await Promise.all((await suitesOf(pattern)).map(async suite => ({ suite, ...await keysOf(suite) })))

        expect(await refusalOf(side, [first, otherHash])).to.match(/^InvalidConfigError: .*is used with both SHA256 and BLAKE2s/)
        expect(await refusalOf(side, [first, sameHash])).to.match(/^UnexpectedEndError/)
      }
    })

    it('refuses a key pair or a psk that an earlier call used with another hash', async () => {
      const [first, second] = await suitesOf('XNpsk3')
      const [a] = await protocolsFor(first)
      const [other] = await protocolsFor(second)

      await refusalOf(0, [a])
      expect(await refusalOf(0, [{ ...other, staticKeyPair: a.staticKeyPair }])).to.match(/the static key \w{40} is used with both/)
      expect(await refusalOf(0, [{ ...other, psks: a.psks }])).to.match(/a psk is used with both/)
    })
  })

  describe('an end with only a psk', () => {
    const loop = (link: Link, entries: ChannelProtocol[], names: Array<string | undefined> = []): Array<Promise<Channel>> =>
      start(link.ends, entries, { endName: names[0] }, { endName: names[1] })

    for (const pattern of ['NNpsk0', 'NNpsk2', 'NNhfs+psk2', 'pqNNpsk2', 'hybridNNpsk0']) {
      it(`is not connected to itself on ${pattern}`, async () => {
        for (const names of [[], ['one service', 'one service']]) {
          for (const err of await failuresOf(loop(new Link(), await protocolsFor(pattern), names))) {
            expect(String(err)).to.match(/^AuthenticationError: .*connected to itself.*endName/)
          }
        }

        await Promise.all(loop(new Link(), await protocolsFor(pattern), ['a', undefined]))
      })
    }

    it('is not connected to itself if its mark is taken out of the offer', async () => {
      const link = new Link()
      const entries = await protocolsFor('NNpsk0')

      link.up.tamper = (frame, index) => [index === 0 ? hello(1, 1, entries[0].suite.name, 'window=4') : frame]

      expect((await failuresOf(loop(link, entries)))[1].name).to.equal('DecryptionError')
    })

    it('sends another mark each time', async () => {
      const links = [new Link(), new Link()]

      await Promise.all(links.map(async link => Promise.all(loop(link, await protocolsFor('NNpsk0'), ['a', 'b']))))

      expect(links[0].up.frames[0].subarray(-32)).to.not.deep.equal(links[1].up.frames[0].subarray(-32))
    })

    it('is not connected to itself if it takes any static key beside the psk', async () => {
      const entry = { ...(await protocolsFor('XXpsk3'))[0], verifyRemoteKey: () => true }

      expect(String((await failuresOf(loop(new Link(), [entry, entry])))[1])).to.match(/^AuthenticationError: .*connected to itself/)
      await Promise.all(loop(new Link(), [entry, entry], ['a', 'b']))
    })

    it('needs no name where a static key says who is who', async () => {
      await Promise.all(loop(new Link(), await protocolsFor('XXpsk3')))
    })
  })
})
