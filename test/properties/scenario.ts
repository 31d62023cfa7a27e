import * as fc from 'fast-check'

/**
 * Something that the peer, the transport, the user or the event loop does. `peerSend` puts a frame
 * on its way, `deliver` lets bytes in, `arrive` does both, and `bounce` pauses and resumes at once.
 */
export type Step =
  | [name: 'deliver' | 'deliverList' | 'peerSend' | 'arrive' | 'send' | 'sendList' | 'microtasks' | 'corrupt', count: number]
  | [name: 'tick' | 'full' | 'drain' | 'drainAndFill' | 'onDrain' | 'pause' | 'resume' | 'bounce' | 'listen' | 'unlisten']
  | [name: 'peerClose' | 'peerCloseWrite' | 'peerReset' | 'close' | 'closeRaw' | 'closeRead' | 'abort' | 'abortRaw' | 'signal']

export interface Scenario {
  muxed: boolean
  /** Whether the transport goes on delivering while paused, as a WebSocket does. */
  ignoresPause: boolean
  /** Whether the user reads with `for await` or with a listener. */
  iterates: boolean
  /** Before the encrypter is called. */
  before: Step[]
  /** While each of the peer's handshake messages is on its way. A responder has just one. */
  during: [Step[], Step[]]
  /** From the moment that the handshake resolves. */
  after: Step[]
  /** What the listener does inside each of its calls. */
  reactions: Step[][]
  /** Who ends a connection that is still open after all that. */
  closer: 'peerClose' | 'close' | 'closeRaw'
}

const ALL = 1_000_000

const plain = (...names: Array<Step[0]>): fc.Arbitrary<Step> => fc.constantFrom(...names).map(name => [name] as Step)
const counted = (count: fc.Arbitrary<number>, ...names: Array<Step[0]>): fc.Arbitrary<Step> => fc.tuple(fc.constantFrom(...names), count) as fc.Arbitrary<Step>

function weighted <T> (...choices: Array<[number, fc.Arbitrary<T>]>): fc.Arbitrary<T> {
  return fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })))
}

const deliver = counted(weighted([2, fc.constant(ALL)], [2, fc.integer({ min: 1, max: 40 })], [1, fc.integer({ min: 1, max: 1500 })]), 'deliver', 'deliverList')
const peerSend = counted(weighted([20, fc.nat(30)], [1, fc.constantFrom(1000, 65_519)]), 'peerSend', 'arrive')
const send = counted(weighted([20, fc.nat(30)], [1, fc.constantFrom(1000, 65_519, 65_520)]), 'send', 'sendList')
const wait = weighted([3, counted(fc.nat(4), 'microtasks')], [3, counted(fc.nat(120), 'microtasks')], [1, plain('tick')])
const flow = plain('full', 'drain', 'drainAndFill')
const reading = plain('listen', 'listen', 'pause', 'pause', 'resume', 'bounce', 'unlisten')
const rawEnding = weighted([6, plain('peerClose', 'peerCloseWrite', 'peerReset', 'closeRaw', 'abortRaw', 'signal')], [1, counted(fc.nat(1500), 'corrupt')])
const ending = weighted([2, rawEnding], [1, plain('close', 'close', 'abort', 'closeRead')])

const handshakeStep = weighted([5, deliver], [4, peerSend], [4, wait], [2, flow], [1, rawEnding])
const calmStep = weighted([3, deliver], [8, peerSend], [4, send], [3, wait], [4, flow], [1, plain('onDrain')], [8, reading])
const reaction = weighted([12, reading], [4, send], [2, flow], [1, ending])

const steps = (step: fc.Arbitrary<Step>, maxLength: number): fc.Arbitrary<Step[]> => fc.array(step, { maxLength, size: 'max' })

export const scenarios: fc.Arbitrary<Scenario> = fc.record({
  muxed: fc.boolean(),
  ignoresPause: fc.boolean(),
  iterates: fc.boolean(),
  before: steps(handshakeStep, 2),
  during: fc.tuple(steps(handshakeStep, 4), steps(handshakeStep, 8)),
  // Most endings come late, so that the stream lives to reach its rarer states.
  after: fc.tuple(steps(calmStep, 50), steps(weighted([3, calmStep], [1, ending]), 16)).map(parts => parts.flat()),
  reactions: fc.array(steps(reaction, 2), { maxLength: 12, size: 'max' }),
  closer: fc.constantFrom('peerClose', 'close', 'closeRaw')
})
