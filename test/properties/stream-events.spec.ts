import { expect } from 'aegir/chai'
import { equals } from 'uint8arrays/equals'
import { NoiseError } from '../../src/index.ts'
import { concat, patterned } from '../fixtures/bytes.ts'
import { ENCRYPTERS, createPeer } from '../fixtures/peers.ts'
import { check } from './check.ts'
import { manualKeys } from './manual-peer.ts'
import { Play } from './play-scenario.ts'
import { scenarios } from './scenario.ts'
import type { Step } from './scenario.ts'
import type { Role } from '../../src/noise.ts'

describe('any order of stream events', () => {
  for (const [name, factory] of ENCRYPTERS) {
    for (const role of ['initiator', 'responder'] as const) {
      it(`loses nothing silently and leaves nothing behind: ${name} as ${role}`, async () => {
        const { encrypter } = await createPeer(factory())
        const keys = await manualKeys(encrypter.protocol)
        const outcomes = new Set<string>()

        await check(150, scenarios, async scenario => {
          const play = new Play(scenario, keys, role)
          await play.run(encrypter, role)

          expect(play.breaches).to.deep.equal([])
          outcomes.add(play.stream == null ? judgeRefusal(play, role) : judgeConnection(play, scenario.iterates))

          expect([...play.pending], 'calls that hang').to.deep.equal([])
          expect(play.raw.status, 'the raw stream').to.be.oneOf(['closed', 'aborted', 'reset'])
          expect(play.listenersLeft, 'listeners on the raw stream').to.equal(0)
          expect(play.signalListeners, 'listeners on the signal').to.equal(0)
          expect(play.wire.buffersUnchanged, 'borrowed buffers are unchanged').to.be.true()
        })

        expect([...outcomes]).to.have.members(['refused', 'failed', 'clean'])
      })
    }
  }
})

function any (play: Play, ...names: Array<Step[0]>): boolean {
  return names.some(name => play.endings.has(name))
}

function judgeRefusal (play: Play, role: Role): string {
  // A responder that has message 3 has nothing left to send, so a close can't stop it.
  const hasCause = role === 'responder' && play.earlyEndings?.length === 0
    ? any(play, 'signal', 'abortRaw', 'peerReset')
    : play.endings.size > 0 || play.wire.corrupted

  expect(play.handshakeError).to.be.instanceOf(NoiseError)
  expect(play.handshakeError?.name).to.not.be.oneOf(['InvalidUsageError', 'ProviderError'])
  expect(hasCause, `a cause for "${play.handshakeError?.message}"`).to.be.true()

  return 'refused'
}

function judgeConnection (play: Play, iterates: boolean): string {
  const { wire, closes } = play
  const received = concat(play.received)
  const sent = play.peer.open()

  expect(play.earlyEndings, 'the handshake arrived intact').to.exist()
  expect(closes, 'close events').to.have.lengthOf(1)
  expect(play.ends, 'end events').to.equal(1)

  expect(equals(received, patterned(received.length)), 'what is read is in order').to.be.true()
  expect(equals(sent, patterned(sent.length)), 'what is sent is in order').to.be.true()
  expect(received.length, 'bytes read').to.be.at.most(wire.intactPlaintext)
  expect(sent.length, 'bytes sent').to.be.at.most(play.accepted)

  // However it ends, what was accepted has been offered to the transport.
  if (!play.wasFull) {
    expect(sent.length, 'bytes sent').to.equal(play.accepted)
  }

  // Even a failure takes nothing from the reader that came before it, unless this end gave up.
  if (!any(play, 'abort', 'abortRaw', 'closeRead')) {
    expect(received.length, 'bytes read').to.equal(wire.intactPlaintext)
  }

  const failure = closes[0].error
  const damaged = play.closedFirst ? wire.corruptedInWholeFrame : wire.corrupted || wire.insideFrame
  const broken = damaged || play.stranded || any(play, 'peerReset', 'abortRaw')

  if (failure == null) {
    expect(broken && !any(play, 'abort'), 'a fault went unreported').to.be.false()
    expect(sent.length, 'bytes sent').to.equal(play.accepted)
  } else {
    expect(broken || wire.corrupted || any(play, 'abort'), `a cause for "${failure.message}"`).to.be.true()
  }

  if (iterates) {
    expect(play.iteration, 'the iteration ended').to.exist()

    if (damaged && !any(play, 'closeRead', 'abort')) {
      expect(play.iteration?.error, 'the iteration\'s error').to.exist()
    } else if (failure == null && !any(play, 'abort')) {
      expect(play.iteration?.error).to.be.undefined()
    }
  }

  return failure == null ? 'clean' : 'failed'
}
