// The probe's connection to a relay, and the hop protocol of relay/circuit-v2.md in libp2p/specs.
// @libp2p/circuit-relay-v2 would need a whole node, with identify, to send this one message.
import { handle, select } from '@libp2p/multistream-select'
import { lpStream } from '@libp2p/utils'
import { yamux } from '@libp2p/yamux'
import { reader, writer } from 'protons-runtime'
import { reasonOf } from '../errors.ts'
import { abortStream } from '../libp2p/stream/abort-stream.ts'
import { ask, failureReason, noAnswer } from './ask.ts'
import { hangUp } from './dial.ts'
import { MAX_BUFFERED_BYTES } from './negotiate.ts'
import { RawConnection } from './raw-connection.ts'
import type { Circuit } from './address.ts'
import type { Handshaker } from './handshake.ts'
import type { Route } from './route.ts'
import type { MessageStream, MultiaddrConnection, PrivateKey, Stream, StreamMuxer } from '@libp2p/interface'

export interface LinkInit {
  circuit: Circuit

  /** The way to the relay. */
  route: Route
  privateKey: PrivateKey

  /** The protocols to propose, in order. */
  handshakers: Map<string, Handshaker>
  milliseconds: number
}

const HOP_PROTOCOL = '/libp2p/circuit/relay/0.2.0/hop'

/** yamux answers each ping and each new stream, and those answers pile up if the relay doesn't read. A probe takes some 50 KB. */
const MAX_RECEIVED_MIB = 1

// The tags and values of `HopMessage`.
const TYPE = 1 << 3
const PEER = 2 << 3 | 2
const PEER_ID = 1 << 3 | 2
const STATUS = 5 << 3
const CONNECT = 1
const OK = 100

const STATUSES: Record<number, string> = {
  201: 'it has reached a limit',
  202: 'it denied permission',
  203: 'it could not reach the peer',
  204: 'the peer has no reservation there'
}

export class RelayLink {
  readonly #init: LinkInit
  readonly #connection: MultiaddrConnection
  readonly #muxer: StreamMuxer
  #flood: Error | undefined

  static async open (init: LinkInit): Promise<RelayLink> {
    const { circuit: { relayId }, route, privateKey, handshakers, milliseconds } = init
    const { connection, signal, answer } = await ask(route, [...handshakers.keys()])
    let link: RelayLink | undefined

    async function use (secured: MessageStream): Promise<void> {
      link = new RelayLink(init, connection, secured, await startMuxer(secured, signal, milliseconds))
    }

    try {
      if (answer.outcome !== 'accepted') {
        throw new Error(answer.outcome === 'silent' ? noAnswer(milliseconds) : 'it accepts none of the security protocols that were proposed')
      }

      const handshaker = handshakers.get(answer.protocol) as Handshaker
      const { peerId } = await handshaker(connection, { privateKey, signal, use }).catch(cause => {
        throw new Error(failureReason(answer.protocol, cause, milliseconds), { cause })
      })

      if (relayId != null && !relayId.equals(peerId)) {
        throw new Error(`another peer answered: expected ${relayId}, but this is ${peerId}`)
      }

      return link as RelayLink
    } catch (err) {
      hangUp(connection)
      throw err
    }
  }

  private constructor (init: LinkInit, connection: MultiaddrConnection, secured: MessageStream, muxer: StreamMuxer) {
    let received = 0

    this.#init = init
    this.#connection = connection
    this.#muxer = muxer

    secured.addEventListener('message', ({ data }) => {
      received += data.byteLength

      if (received > MAX_RECEIVED_MIB * 2 ** 20) {
        this.#flood ??= new Error(`it sent more than ${MAX_RECEIVED_MIB} MiB, which no probe needs`)
        muxer.abort(this.#flood)
        abortStream(connection, this.#flood)
      }
    })
  }

  /** Has the relay connect a stream to the peer. */
  async connect (signal: AbortSignal): Promise<MultiaddrConnection> {
    const { circuit, milliseconds } = this.#init
    let stream: Stream | undefined

    try {
      stream = await this.#muxer.createStream({ signal })
      await select(stream, HOP_PROTOCOL, { signal, maxBufferSize: MAX_BUFFERED_BYTES })

      const messages = lpStream(stream, { maxDataLength: MAX_BUFFERED_BYTES, maxBufferSize: MAX_BUFFERED_BYTES })
      const peer = writer().uint32(PEER_ID).bytes(circuit.peerId.toMultihash().bytes).finish()

      await messages.write(writer().uint32(TYPE).uint32(CONNECT).uint32(PEER).bytes(peer).finish(), { signal })

      const status = statusIn((await messages.read({ signal })).subarray())

      if (status !== OK) {
        throw new Error(STATUSES[status] ?? `it answered with status ${status}`)
      }

      return connectionOver(messages.unwrap(), circuit)
    } catch (cause) {
      const reason = (cause as Error).name === 'UnsupportedProtocolError' ? 'it is no relay' : reasonOf(this.#flood ?? cause)

      stream?.abort(new Error(reason))
      throw new Error(signal.aborted ? noAnswer(milliseconds) : reason, { cause })
    }
  }

  close (): void {
    this.#muxer.abort(new Error('the probe has finished'))
    hangUp(this.#connection)
  }
}

async function startMuxer (secured: MessageStream, signal: AbortSignal, milliseconds: number): Promise<StreamMuxer> {
  const factory = yamux({ enableKeepAlive: false })()

  await select(secured, factory.protocol, { signal, maxBufferSize: MAX_BUFFERED_BYTES }).catch(cause => {
    const reason = cause.name === 'UnsupportedProtocolError' ? 'it has no yamux' : 'it hung up after the handshake'

    throw new Error(signal.aborted ? noAnswer(milliseconds) : reason, { cause })
  })

  const muxer = factory.createStreamMuxer(secured)

  // A js-libp2p node drops a connection whose pings go unanswered, and keeps one that declines them.
  muxer.addEventListener('stream', ({ detail: stream }) => {
    handle(stream, [], { signal: AbortSignal.timeout(milliseconds), maxBufferSize: MAX_BUFFERED_BYTES })
      .catch(() => { stream.abort(new Error('the probe serves no protocol')) })
  })

  return muxer
}

/** The status in a `HopMessage`, or 0 if it has none. */
export function statusIn (message: Uint8Array): number {
  const input = reader(message)

  while (input.pos < input.len) {
    const tag = input.uint32()

    if (tag === STATUS) {
      return input.uint32()
    }

    input.skipType(tag & 7)
  }

  return 0
}

function connectionOver (stream: Stream, { multiaddr }: Circuit): MultiaddrConnection {
  const connection = new RawConnection(multiaddr, {
    send: data => { stream.send(data) },
    abort: err => { stream.abort(err) },
    close: () => { stream.close().catch(err => { stream.abort(err) }) }
  })

  // A stream has a half-close, and a connection has none.
  stream.addEventListener('remoteCloseWrite', () => { connection.onTransportClosed() })
  stream.addEventListener('close', ({ error, local }) => {
    if (error != null && local === true) {
      connection.abort(error)
    } else {
      connection.onTransportClosed()
    }
  })
  stream.addEventListener('message', ({ data }) => { connection.onData(data) })

  return connection
}
