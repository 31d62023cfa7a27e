import { accept, connect } from '../../src/channel/index.ts'
import { peerOf, senderOf } from '../../src/noise/patterns/pattern.ts'
import { suiteFromName } from '../../src/noise.ts'
import { endOfTurn, failureOf } from '../fixtures/async.ts'
import { concat } from '../fixtures/bytes.ts'
import { keysFor, protocolName } from '../fixtures/parties.ts'
import type { Channel, ChannelInit, ChannelProtocol, WebDuplex } from '../../src/channel/index.ts'
import type { Suite } from '../../src/noise.ts'

/** One direction of a connection, under a test's control. Each chunk that a channel writes is one frame. */
export class Lane {
  /** Every frame that was written, before `tamper`. */
  readonly frames: Uint8Array[] = []
  readonly readable: ReadableStream<Uint8Array>
  readonly writable: WritableStream<Uint8Array>
  /** Says what is delivered in place of a frame. `null` ends the lane. */
  tamper = (frame: Uint8Array, _index: number): Array<Uint8Array | null> => [frame]
  /** A write waits while more chunks than this are unread. */
  capacity = Infinity
  /** The chunks that the reader has taken. */
  taken = 0
  #queue: Array<Uint8Array | Error | null> = []
  #head = 0
  #change = Promise.withResolvers<void>()

  constructor () {
    this.readable = new ReadableStream({
      pull: async controller => {
        while (this.#head === this.#queue.length) {
          await this.#change.promise
        }

        const item = this.#queue[this.#head++]

        if (item == null) {
          controller.close()
        } else if (item instanceof Error) {
          controller.error(item)
        } else {
          this.taken++
          controller.enqueue(item)
        }

        this.#changed()
      }
    }, { highWaterMark: 0 })

    this.writable = new WritableStream({
      write: async frame => {
        this.deliver(...this.tamper(frame, this.frames.push(frame) - 1))

        while (this.#queue.length - this.#head > this.capacity) {
          await this.#change.promise
        }
      },
      close: () => { this.deliver(null) },
      abort: () => { this.deliver(null) }
    })
  }

  deliver (...items: Array<Uint8Array | Error | null>): void {
    this.#queue.push(...items)
    this.#changed()
  }

  #changed (): void {
    this.#change.resolve()
    this.#change = Promise.withResolvers()
  }
}

/** `up` runs from the initiator to the responder. */
export class Link {
  readonly up = new Lane()
  readonly down = new Lane()
  readonly ends: [WebDuplex, WebDuplex] = [
    { readable: this.down.readable, writable: this.up.writable },
    { readable: this.up.readable, writable: this.down.writable }
  ]
}

export async function suiteOf (pattern: string): Promise<Suite> {
  return suiteFromName(protocolName(pattern))
}

export function same (a: Uint8Array | undefined, b: Uint8Array | undefined): boolean {
  return a?.join() === b?.join()
}

/** Matching entries for the initiator and the responder, each trusting the other's key alone. */
export async function protocolsFor (pattern: string | Suite): Promise<[ChannelProtocol, ChannelProtocol]> {
  const suite = typeof pattern === 'string' ? await suiteOf(pattern) : pattern
  const keys = await keysFor(suite)

  return keys.map(({ role, ...own }, side) => ({
    ...own,
    suite,
    verifyRemoteKey: suite.pattern.messages.some((message, index) => senderOf(index) === peerOf(role) && message.includes('s'))
      ? (key: Uint8Array) => same(key, keys[1 - side].staticKeyPair?.publicKey)
      : undefined
  })) as [ChannelProtocol, ChannelProtocol]
}

export function start (ends: any[], [a, b]: Array<ChannelProtocol | ChannelProtocol[]>, initA?: Partial<ChannelInit>, initB?: Partial<ChannelInit>): Array<Promise<Channel>> {
  return [connect(ends[0], { protocols: [a].flat(), endName: 'a', ...initA }), accept(ends[1], { protocols: [b].flat(), ...initB })]
}

export async function open (ends: any[], pattern: string | Suite = 'NN'): Promise<Channel[]> {
  return Promise.all(start(ends, await protocolsFor(pattern)))
}

export async function failuresOf (attempts: Array<Promise<unknown>>): Promise<any[]> {
  return Promise.all(attempts.map(failureOf))
}

/** Writes the chunks and closes. */
export async function send (channel: Channel, ...chunks: Uint8Array[]): Promise<void> {
  const writer = channel.writable.getWriter()

  await Promise.all([...chunks.map(async chunk => writer.write(chunk)), writer.close()])
}

/** Writes each chunk in a turn of its own, and so in a frame of its own. */
export async function writeApart (channel: Channel, ...chunks: Uint8Array[]): Promise<void> {
  const writer = channel.writable.getWriter()

  for (const chunk of chunks) {
    await writer.write(chunk)
    await endOfTurn()
  }

  writer.releaseLock()
}

export async function receive (channel: Channel): Promise<{ data: Uint8Array, error?: any }> {
  const reader = channel.readable.getReader()
  const chunks: Uint8Array[] = []

  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      chunks.push(next.value)
    }
  } catch (error) {
    return { data: concat(chunks), error }
  }

  return { data: concat(chunks) }
}
