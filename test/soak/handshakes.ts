import assert from 'node:assert/strict'
import { getEventListeners, setMaxListeners } from 'node:events'
import { setImmediate } from 'node:timers/promises'
import { NoiseError, UnexpectedPeerError, noise, noiseHFS } from '../../src/index.ts'
import { readAll } from '../fixtures/async.ts'
import { bytes, flipBit, patterned } from '../fixtures/bytes.ts'
import { createPeer } from '../fixtures/peers.ts'
import { listenersOn, pipe } from '../fixtures/pipe.ts'
import { crypto } from './options.ts'
import type { Peer } from '../fixtures/peers.ts'
import type { PipeEnd } from '../fixtures/pipe.ts'
import type { PeerId } from '@libp2p/interface'

const AT_ONCE = 50

/** The peers of one encrypter. They last for the whole soak, as a node's encrypters do. */
type Cast = Record<'dialer' | 'listener' | 'otherPrologue' | 'otherSuite' | 'otherMuxer' | 'impostor', Peer>

/** One handshake as it is about to start, for a fault to change. */
interface Plan {
  raw: [PipeEnd, PipeEnd]
  dialer: Peer
  listener: Peer
  signal: AbortSignal
  remotePeer?: PeerId
  bothDial?: boolean
}

/** Passes one of the three messages through `change`. */
function atMessage ({ raw }: Plan, turn: number, change: (frame: Uint8Array, sender: PipeEnd) => Uint8Array): void {
  const sender = raw[turn % 3 % 2]

  sender.tamper = (frame, index) => index === turn % 3 >> 1 ? change(frame, sender) : frame
}

/** Loses one message, and does something else in its place. */
function insteadOfMessage (plan: Plan, turn: number, action: (sender: PipeEnd) => void): void {
  atMessage(plan, turn, (_frame, sender) => {
    queueMicrotask(() => { action(sender) })

    return new Uint8Array(0)
  })
}

/** `turn` counts a fault's uses, and moves it through the messages and their bytes. */
const FAULTS: Record<string, (plan: Plan, turn: number, cast: Cast) => void> = {
  'a flipped bit': (plan, turn) => { atMessage(plan, turn, frame => flipBit(frame, 2 + turn % (frame.length - 2))) },
  'a key of zeros': (plan, turn) => { atMessage(plan, turn, frame => new Uint8Array(frame).fill(0, 2, 34)) },
  'an empty message': (plan, turn) => { atMessage(plan, turn, () => new Uint8Array(2)) },
  'a message cut short': (plan, turn) => {
    atMessage(plan, turn, (frame, sender) => {
      queueMicrotask(() => { void sender.close() })

      return frame.subarray(0, turn % frame.length)
    })
  },
  'a flood': (plan, turn) => { atMessage(plan, turn, () => new Uint8Array(200_000).fill(255)) },
  'a hang-up': (plan, turn) => { insteadOfMessage(plan, turn, sender => { void sender.close() }) },
  'a reset': (plan, turn) => { insteadOfMessage(plan, turn, sender => { sender.abort(new Error('reset')) }) },
  'silence until the signal': (plan, turn) => {
    const controller = new AbortController()

    plan.signal = controller.signal
    insteadOfMessage(plan, turn, () => { controller.abort() })
  },
  'an unexpected peer': (plan, _turn, cast) => { plan.remotePeer = cast.otherMuxer.peerId },
  'an impostor': (plan, turn, cast) => { plan[turn % 2 === 0 ? 'dialer' : 'listener'] = cast.impostor },
  'another prologue': (plan, _turn, cast) => { plan.listener = cast.otherPrologue },
  'another suite': (plan, _turn, cast) => { plan.listener = cast.otherSuite },
  'no muxer in common': (plan, _turn, cast) => { plan.listener = cast.otherMuxer },
  'two dialers': plan => { plan.bothDial = true }
}

async function createCast (own: typeof noise, other: typeof noise): Promise<Cast> {
  const muxers = ['/yamux/1.0.0']
  const dialer = await createPeer(own({ crypto }), { muxers })
  const listener = await createPeer(own({ crypto }), { muxers })
  const otherMuxer = await createPeer(own({ crypto }), { muxers: ['/mplex/6.7.0'] })

  // It shows one peer's public key, and signs with another's private key.
  const privateKey = Object.assign(Object.create(dialer.privateKey), { publicKey: otherMuxer.privateKey.publicKey })

  return {
    dialer,
    listener,
    otherMuxer,
    otherPrologue: await createPeer(own({ crypto, prologueBytes: bytes('other') })),
    otherSuite: await createPeer(other({ crypto })),
    impostor: await createPeer(own({ crypto }), { privateKey })
  }
}

const casts = [await createCast(noiseHFS, noise), await createCast(noise, noiseHFS)]
const { signal } = new AbortController()
const ownListeners = listenersOn(pipe()[0])

setMaxListeners(2 * AT_ONCE, signal)

/** Runs `count` handshakes in memory, on both encrypters. Every second one meets a fault. */
export async function soakHandshakes (count: number): Promise<string> {
  const faults = Object.keys(FAULTS)
  const errors = new Map<string, number>()
  let next = 0

  await Promise.all(Array.from({ length: AT_ONCE }, async () => {
    for (let i = next++; i < count; i = next++) {
      const round = i >> 2
      const error = await handshake(casts[i >> 1 & 1], i % 2 === 0 ? undefined : faults[round % faults.length], Math.floor(round / faults.length))

      if (error != null) {
        errors.set(error.name, (errors.get(error.name) ?? 0) + 1)
      }
    }
  }))

  const failed = [...errors.values()].reduce((sum, n) => sum + n, 0)

  assert.equal(failed, count >> 1)
  assert.equal(getEventListeners(signal, 'abort').length, 0, 'listeners are left on the signal')

  return `${count.toLocaleString('en')} handshakes, ${failed.toLocaleString('en')} refused, by ${faults.length} kinds of fault (${[...errors].sort().map(([name, n]) => `${name} ${n}`).join(', ')})`
}

/** Returns the error that the fault caused. */
async function handshake (cast: Cast, fault: string | undefined, turn: number): Promise<Error | undefined> {
  const plan: Plan = { raw: pipe(), dialer: cast.dialer, listener: cast.listener, signal }
  const errors: Error[] = []

  if (fault != null) {
    FAULTS[fault](plan, turn, cast)
  }

  const { raw, dialer, listener, remotePeer } = plan
  const [outbound, inbound] = await Promise.all([
    dialer.encrypter.secureOutbound(raw[0], { signal: plan.signal, remotePeer }),
    listener.encrypter[plan.bothDial === true ? 'secureOutbound' : 'secureInbound'](raw[1], { signal: plan.signal })
  ].map(async side => side.catch(err => { errors.push(err) })))

  assert(errors.every(err => err instanceof NoiseError || err instanceof UnexpectedPeerError), `${fault} gave ${errors.join(' and ')}`)

  if (fault == null) {
    assert(outbound != null && inbound != null, errors[0])
    assert(outbound.remotePeer.equals(listener.peerId) && inbound.remotePeer.equals(dialer.peerId))

    const data = patterned(1 + turn % 200, turn)
    const reads = [outbound, inbound].map(async ({ connection }) => readAll(connection))

    outbound.connection.send(data)
    inbound.connection.send(data)
    await setImmediate()
    await outbound.connection.close()

    for (const read of await Promise.all(reads)) {
      assert(read.error == null && Buffer.compare(read.data, data) === 0, read.error ?? 'bytes were lost')
    }
  } else {
    assert(inbound == null, `the listener accepted ${fault}`)

    // The dialer is done before message 3 arrives, and learns of its fate by reading.
    if (outbound != null) {
      await readAll(outbound.connection)
    }
  }

  await setImmediate()
  assert(raw.every(end => end.status !== 'open' && listenersOn(end) === ownListeners), `a raw stream is still in use after ${fault ?? 'a clean close'}`)

  return errors[0]
}
