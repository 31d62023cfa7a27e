import { expect } from 'aegir/chai'
import { accept, connect } from '../../src/channel/index.ts'
import { isOneWay } from '../../src/noise/patterns/pattern.ts'
import { createSuite, parsePattern, patternFromName, suiteFromName } from '../../src/noise.ts'
import { failureOf, tick, until } from '../fixtures/async.ts'
import { bytes, flipBit, patterned, text } from '../fixtures/bytes.ts'
import { allPatternNames, protocolName, withLastPsk } from '../fixtures/parties.ts'
import { spyOn } from '../fixtures/spy-suite.ts'
import { Link, failuresOf, open, protocolsFor, receive, same, send, start, suiteOf } from './link.ts'

const INTERACTIVE = allPatternNames().filter(name => !isOneWay(patternFromName(name)))

describe('channel handshake', () => {
  it('covers 35 classical, 12 PQNoise, 35 hfs and 12 hybrid patterns', () => {
    expect(INTERACTIVE).to.have.length(94)
  })

  for (const name of INTERACTIVE) {
    it(`${name} carries data, and opens for no side that lacks its key`, async () => {
      const protocols = await protocolsFor(name)
      const [a, b] = await Promise.all(start(new Link().ends, protocols))
      const [atA, atB] = await Promise.all([receive(a), receive(b), send(a, bytes('ping')), send(b, bytes('pong')), a.closed, b.closed])

      expect([atA, atB]).to.deep.equal([{ data: bytes('pong') }, { data: bytes('ping') }])
      expect([a.protocol, b.protocol]).to.deep.equal([protocols[0].suite.name, protocols[0].suite.name])
      expect(a.handshakeHash).to.have.length(32).and.deep.equal(b.handshakeHash)
      expect(same(a.remoteStaticKey, protocols[1].staticKeyPair?.publicKey)).to.be.true()
      expect(same(b.remoteStaticKey, protocols[0].staticKeyPair?.publicKey)).to.be.true()

      for (const [side, { suite, staticKeyPair }] of protocols.entries()) {
        for (const operation of ['dh', 'decapsulate'].filter(operation => operation in (staticKeyPair ?? {}))) {
          // The right public key, with another's secret for all of it or for one half.
          const other: any = await suite.keyAlgorithm.generateKeyPair()
          const impostor: any = { ...staticKeyPair, [operation]: (input: Uint8Array) => other[operation](input) }
          const errors = await failuresOf(start(new Link().ends, protocols.with(side, { ...protocols[side], staticKeyPair: impostor })))

          expect(errors.map(err => err.name)).to.have.members(['DecryptionError', 'UnexpectedEndError'])
        }
      }
    })
  }

  for (const name of ['NN', 'IK', 'KK', 'KN', 'IN', 'XX', 'pqXX', 'pqKK', 'IKhfs', 'hybridXX', 'hybridIK', 'NNpsk0']) {
    it(`${name} opens for no replay of an earlier connection, in either role`, async () => {
      const protocols = await protocolsFor(name)
      const recorded = new Link()
      await Promise.all(start(recorded.ends, protocols))

      const [first, second] = [new Link(), new Link()]
      first.down.deliver(...recorded.down.frames)
      second.up.deliver(...recorded.up.frames)

      for (const err of await failuresOf(start([first.ends[0], second.ends[1]], protocols))) {
        expect(err.name).to.equal('DecryptionError')
      }
    })
  }

  for (const name of ['NN', 'XX', 'pqXX', 'IKhfs'].map(withLastPsk)) {
    it(`${name} opens with the right psk alone`, async () => {
      const [a, b] = await protocolsFor(name)

      await Promise.all(start(new Link().ends, [a, b]))
      const errors = await failuresOf(start(new Link().ends, [a, { ...b, psks: [patterned(32, 9)] }]))

      expect(errors.map(err => err.name)).to.have.members(['DecryptionError', 'UnexpectedEndError'])
    })
  }

  describe('verifyRemoteKey', () => {
    // The last number is of the frames sent by then, the offer or the answer included.
    for (const [name, side, sent] of [['XX', 0, 2], ['XX', 1, 2], ['pqXX', 0, 2], ['pqXX', 1, 2], ['IX', 1, 1], ['IK', 1, 1], ['NX', 0, 2]] as const) {
      it(`stops the ${side === 0 ? 'initiator' : 'responder'} of ${name} from sending anything more`, async () => {
        const protocols = await protocolsFor(name)
        const link = new Link()
        protocols[side].verifyRemoteKey = async () => { await tick(); return false }

        const errors = await failuresOf(start(link.ends, protocols))

        expect(errors[side]).to.include({ name: 'AuthenticationError', code: 'ERR_NOISE_AUTHENTICATION' })
        expect(errors[1 - side].message).to.contain("may have refused this end's key")
        expect([link.up, link.down][side].frames).to.have.length(sent)
      })
    }

    it('takes nothing but true for a yes', async () => {
      const [a, b] = await protocolsFor('XX')
      const cause = new Error('no database')

      for (const verifyRemoteKey of [() => {}, () => 1, async () => 'true', () => { throw cause }] as any[]) {
        const [err] = await failuresOf(start(new Link().ends, [{ ...a, verifyRemoteKey }, b]))

        expect(err.name).to.equal('AuthenticationError')
        expect(err.message).to.match(/^Noise_XX_25519_ChaChaPoly_SHA256 initiator, message 2: the peer's static key was refused: verifyRemoteKey/)
        expect(err.cause).to.equal(err.message.includes('threw') ? cause : undefined)
      }
    })
  })

  describe('choosePsk', () => {
    for (const name of ['IKpsk2', 'IKpsk1', 'XXpsk3', 'hybridIKpsk2']) {
      it(`hears of the initiator's key in ${name} only after verifyRemoteKey has accepted it`, async () => {
        const [a, b] = await protocolsFor(name)

        for (const verdict of [true, false]) {
          const calls: string[] = []
          const opening = start(new Link().ends, [a, {
            ...b,
            psks: undefined,
            async verifyRemoteKey () {
              await tick()
              calls.push('verify')

              return verdict
            },
            choosePsk (key: Uint8Array) {
              calls.push('choose')

              // The array is reused as soon as this call is over.
              const psk = new Uint8Array(a.psks?.[0] ?? [])
              queueMicrotask(() => psk.fill(9))

              return same(key, a.staticKeyPair?.publicKey) ? psk : undefined
            }
          }])
          const [, outcome]: any[] = await Promise.allSettled(opening)

          expect(outcome.reason?.name).to.equal(verdict ? undefined : 'AuthenticationError')
          expect(calls).to.deep.equal(verdict ? ['verify', 'choose'] : ['verify'])
        }
      })
    }

    it('serves a key that is known in advance, and refuses a peer that it has no psk for', async () => {
      const [a, b] = await protocolsFor('KKpsk2')

      await Promise.all(start(new Link().ends, [a, { ...b, psks: [], choosePsk: () => a.psks?.[0] }]))
      const [, err] = await failuresOf(start(new Link().ends, [a, { ...b, psks: [], choosePsk: () => undefined }]))

      expect(err).to.have.property('name', 'AuthenticationError')
    })
  })

  describe('faults', () => {
    for (const [side, direction, frames] of [[1, 'up', 3], [0, 'down', 3]] as const) {
      for (let index = 0; index < frames; index++) {
        for (const [fault, tamper, error] of [
          ['a hang-up before', () => [null], 'UnexpectedEndError'],
          ['a hang-up inside', (frame: Uint8Array) => [frame.subarray(0, -1), null], 'UnexpectedEndError'],
          ['a reset at', () => [new Error('reset')], 'UnexpectedEndError'],
          ['an empty frame for', () => [Uint8Array.of(0, 0)], 'MalformedMessageError'],
          ['the mere prefix of a huge frame for', () => [Uint8Array.of(255, 255)], 'MalformedMessageError']
        ] as any[]) {
          it(`refuses ${fault} frame ${index + 1} ${direction}, and wipes its secrets`, async () => {
            const spy = spyOn(await suiteOf('XXhfs'))
            const link = new Link()
            link[direction].tamper = (frame, i) => i === index ? tamper(frame) : [frame]

            const outcomes: any[] = await Promise.allSettled(start(link.ends, await protocolsFor(spy.suite)))
            outcomes[1 - side].value?.abort()

            expect(outcomes[side].reason.name).to.equal(error)
            expect(outcomes[side].reason.message).to.match(/^Noise\S*( channel)? (initiator|responder), (negotiation|message \d|key confirmation): the /)
            expect(spy.unwiped()).to.be.empty()
            expect(spy.keyPairs.slice(2).filter(pair => !pair.destroyed)).to.be.empty()
            expect(link.ends[side].readable.locked || link.ends[side].writable.locked).to.be.false()
          })
        }
      }
    }

    it('refuses a forged key confirmation', async () => {
      const link = new Link()
      link.up.tamper = (frame, index) => [index === 2 ? flipBit(frame, -1) : frame]

      const err = await failureOf(start(link.ends, await protocolsFor('IK'))[1])

      expect(err.message).to.contain('responder, key confirmation: decryption failed')
    })

    it('reads a flood no further than the frame that it refuses', async () => {
      const link = new Link()
      link.up.deliver(...Array(1000).fill(patterned(1000, 200)))

      await failureOf(accept(link.ends[1], { protocols: [{ suite: await suiteOf('NN') }] }))

      expect(link.up.taken).to.equal(1)
    })

    it('delivers data that comes in one chunk with the last frame and the end of the connection', async () => {
      const link = new Link()
      const held: number[] = []
      link.up.tamper = (frame, index) => index < 2 ? [frame] : (held.push(...frame), [])

      const [connecting, accepting] = start(link.ends, await protocolsFor('IK'))
      await send(await connecting, bytes('hello'))
      link.up.deliver(Uint8Array.from(held), null)

      const { data, error } = await receive(await accepting)

      expect([text(data), error]).to.deep.equal(['hello', undefined])
    })
  })

  describe('signal', () => {
    it('sends nothing if it has fired already', async () => {
      const link = new Link()
      const err = await failureOf(connect(link.ends[0], { protocols: [{ suite: await suiteOf('NN') }], signal: AbortSignal.abort('late') }))

      expect(err).to.include({ name: 'AbortError', code: 'ERR_NOISE_ABORTED', cause: 'late' })
      expect(link.up.frames).to.be.empty()
    })

    it('interrupts a key check that never returns', async () => {
      const spy = spyOn(await suiteOf('XX'))
      const [a, b] = await protocolsFor(spy.suite)
      const controller = new AbortController()
      let asked = false
      const verifyRemoteKey = async (): Promise<boolean> => new Promise(() => { asked = true })
      const failures = failuresOf(start(new Link().ends, [{ ...a, verifyRemoteKey }, b], { signal: controller.signal }))

      await until(() => asked)
      controller.abort()

      expect((await failures)[0].message).to.contain('initiator, message 2: the handshake was aborted')
      expect(spy.unwiped()).to.be.empty()
    })

    it('either rejects or has no effect, whenever it fires', async () => {
      const seen = new Set<string>()

      // WebCrypto answers in a later task, which no count of microtasks reaches.
      const suite = await suiteFromName(protocolName('NN'), { providers: ['noble'] })

      for (let delay = 0; delay < 1000 && !seen.has('open'); delay++) {
        const spy = spyOn(suite)
        const controller = new AbortController()
        const link = new Link()

        // Counting microtasks from the last message reaches every gap between two steps.
        link.down.tamper = (frame, index) => {
          if (index === 1) {
            void Array.from({ length: delay }).reduce((chain: Promise<void>) => chain.then(), Promise.resolve()).then(() => { controller.abort() })
          }

          return [frame]
        }

        const [a, b]: any[] = await Promise.allSettled(start(link.ends, await protocolsFor(spy.suite), { signal: controller.signal }))
        await tick()
        seen.add(a.reason?.name ?? 'open')

        if (a.value != null) {
          await Promise.all([send(a.value), send(b.value), a.value.closed, b.value.closed])
        }

        b.value?.abort()
        expect(spy.unwiped()).to.be.empty()
      }

      expect([...seen]).to.deep.equal(['AbortError', 'open'])
    })
  })

  describe('configuration', () => {
    it('is refused before any byte, with the cause', async () => {
      const [xx] = await protocolsFor('XX')
      const [kk] = await protocolsFor('KK')
      const nn = { suite: await suiteOf('NN') }
      const unproved = createSuite({ ...nn.suite, pattern: parsePattern('Claim', '-> e\n<- e, ee, s') })

      for (const [init, reason] of [
        [undefined, 'protocols must be an array'],
        [{ protocols: [] }, 'protocols must be an array'],
        [{ protocols: [nn.suite.name] }, 'a suite must come from'],
        [{ protocols: [nn, nn] }, 'twice'],
        [{ protocols: [nn], prologue: 'text' }, 'prologue is not a Uint8Array'],
        [{ protocols: [nn], signal: 5 }, 'not an AbortSignal'],
        [{ protocols: [nn], verifyRemoteKey: () => false }, 'verifyRemoteKey belongs in an entry'],
        [{ protocols: [nn, { ...xx, verifyRemoteKey: undefined }] }, 'Noise_XX_25519_ChaChaPoly_SHA256 initiator: verifyRemoteKey is missing'],
        [{ protocols: [{ ...nn, verifyRemoteKey: () => false }] }, 'verifyRemoteKey is surplus'],
        [{ protocols: [{ ...kk, verifyRemoteKey: () => false }] }, 'verifyRemoteKey is surplus'],
        [{ protocols: [nn, { ...xx, staticKeyPair: undefined }] }, 'staticKeyPair is missing'],
        [{ protocols: [{ ...xx, remoteStaticKey: kk.remoteStaticKey }] }, 'remoteStaticKey is surplus'],
        [{ protocols: [{ ...nn, psks: [patterned(32)] }] }, 'psks must be an array of 0'],
        [{ protocols: [{ suite: await suiteOf('N') }] }, 'needs an interactive pattern'],
        [{ protocols: [{ suite: await suiteOf('XXfallback') }] }, 'needs an interactive pattern'],
        [{ protocols: [{ suite: unproved, verifyRemoteKey: () => true }] }, 'never has the responder prove'],
        [{ protocols: Array.from({ length: 20 }, (_, i) => ({ suite: createSuite({ ...nn.suite, pattern: { ...nn.suite.pattern, name: 'N'.repeat(200) + i } }) })) }, 'at most 4096 bytes']
      ] as any[]) {
        const link = new Link()
        const err = await failureOf(connect(link.ends[0], init))

        expect(err.name).to.equal('InvalidConfigError')
        expect(err.message).to.contain(reason)
        expect(link.up.frames).to.be.empty()
        expect(await link.up.readable.getReader().read()).to.include({ done: true })
      }
    })

    it('needs a stream of bytes to itself', async () => {
      const [used, strings] = [new Link(), new Link()]
      await open(used.ends)
      strings.down.deliver('text' as any)

      for (const [stream, reason] of [[undefined, 'neither'], [{}, 'neither'], [used.ends[0], 'locked'], [strings.ends[0], 'must carry bytes']] as any[]) {
        const err = await failureOf(connect(stream, { protocols: [{ suite: await suiteOf('NN') }] }))

        expect(err.name).to.equal('InvalidUsageError')
        expect(err.message).to.contain(reason)
      }
    })
  })
})
