// A peer that is written from the manual and not from the source, since the format may never change.
import { accept } from '../../src/channel/index.ts'
import { HandshakeState } from '../../src/noise.ts'
import { until } from '../fixtures/async.ts'
import { bytes, concat, framed } from '../fixtures/bytes.ts'
import { suiteOf } from './link.ts'
import type { Channel } from '../../src/channel/index.ts'
import type { TransportState } from '../../src/noise.ts'

export const NN = 'Noise_NN_25519_ChaChaPoly_SHA256'

export function hello (version: number, kind: number, ...names: string[]): Uint8Array {
  return framed(concat([bytes('NoiseChannel'), Uint8Array.of(version, kind), ...names.flatMap(name => [Uint8Array.of(name.length), bytes(name)])]))
}

export interface PeerByHand {
  /** The real end. */
  channel: Channel
  answer: Uint8Array
  transport: TransportState

  /** Sends a data frame, or the end frame if `data` is empty. */
  send(data: Uint8Array): void
  sendCredit(): void
}

/** Dials `accept(stream)` with these options in the offer. `frames` must fill with what that end writes. */
export async function dialByHand (stream: any, frames: Uint8Array[], write: (frame: Uint8Array) => void, ...options: string[]): Promise<PeerByHand> {
  const suite = await suiteOf('NN')
  const accepting = accept(stream, { protocols: [{ suite }] })
  const offer = hello(1, 1, NN, ...options)

  write(offer)
  await until(() => frames.length === 1)

  const [answer] = frames
  const handshake = new HandshakeState(suite, { role: 'initiator', prologue: concat([offer, answer]) })

  write(framed(await handshake.writeMessage()))
  await until(() => frames.length === 2)
  await handshake.readMessage(frames[1].subarray(2))
  frames.length = 0

  const transport = handshake.split()
  const send = (data: Uint8Array, ad?: Uint8Array): void => { write(framed(transport.encrypt(data, { ad }))) }

  send(bytes(''))

  return { channel: await accepting, answer, transport, send, sendCredit: () => { send(bytes(''), bytes('credit')) } }
}
