import { AbortError, InvalidUsageError, NoiseError, inContext } from '../errors.ts'
import { concat } from '../noise/bytes.ts'
import { SecureChannel, abortError } from './channel.ts'
import { checkInit, copyInit } from './config.ts'
import { shakeHands } from './handshake.ts'
import { answerOffer, offerProtocols } from './negotiation.ts'
import { NodeStream, isNodeDuplex } from './node-stream.ts'
import { StreamWire } from './stream-wire.ts'
import { WebSocketBytes, isWebSocket } from './web-socket.ts'
import { fromWebDuplex, isWebDuplex } from './web-stream.ts'
import type { ByteStream } from './byte-stream.ts'
import type { Channel } from './channel.ts'
import type { Config } from './config.ts'
import type { ChannelInit } from './init.ts'
import type { NodeDuplex } from './node-stream.ts'
import type { ChannelWebSocket } from './web-socket.ts'
import type { WebDuplex } from './web-stream.ts'
import type { Role } from '../noise/patterns/pattern.ts'

/**
 * Opens a channel as the initiator, to a peer that calls `accept`. It resolves once
 * the peer has proved its keys. It takes over `stream`, and destroys it on any failure.
 */
export async function connect (stream: NodeDuplex | WebDuplex | ChannelWebSocket, init: ChannelInit): Promise<Channel> {
  return open(stream, init, 'initiator')
}

/**
 * Opens a channel as the responder, to a peer that calls `connect`. It resolves once
 * the peer has proved its keys. It takes over `stream`, and destroys it on any failure.
 */
export async function accept (stream: NodeDuplex | WebDuplex | ChannelWebSocket, init: ChannelInit): Promise<Channel> {
  return open(stream, init, 'responder')
}

/**
 * `accept` for a server. It checks and copies `init` now, so that a mistake stops
 * the server as it starts. The function that it returns accepts one stream a call.
 */
export function acceptor (init: ChannelInit): (stream: NodeDuplex | WebDuplex | ChannelWebSocket) => Promise<Channel> {
  checkInit(init, 'responder')

  const config = copyInit(init)

  return async stream => runOpening(new StreamWire(byteStreamOf(stream)), copyInit(config), 'responder')
}

async function open (stream: NodeDuplex | WebDuplex | ChannelWebSocket, init: ChannelInit, role: Role): Promise<Channel> {
  const wire = new StreamWire(byteStreamOf(stream))

  try {
    checkInit(init, role)
  } catch (err) {
    await wire.destroy(err as Error)
    throw err
  }

  return runOpening(wire, copyInit(init), role)
}

/** Negotiates and shakes hands within the time limit. It wipes the psks of `config`. */
async function runOpening (wire: StreamWire, config: Config, role: Role): Promise<Channel> {
  const { protocols, prologue, signal, handshakeTimeout } = config
  const onTimeout = (): void => { void wire.destroy(timeoutError(handshakeTimeout)) }
  const timer = handshakeTimeout === Infinity ? undefined : setTimeout(onTimeout, handshakeTimeout)
  const onAbort = (): void => { void wire.destroy(abortError('the handshake', signal?.reason)) }
  let context = `Noise channel ${role}, negotiation`

  signal?.addEventListener('abort', onAbort)

  if (signal?.aborted === true) {
    onAbort()
  }

  try {
    const { candidates, windows, transcript, hasOwnMark } = await (role === 'initiator' ? offerProtocols : answerOffer)(wire, config)
    const session = await shakeHands(wire, candidates, {
      role,
      hasOwnMark,
      // The transcript's frames carry their lengths, so no two inputs give the same bytes.
      prologue: concat(transcript, prologue),
      onStep: step => { context = `${candidates[0].suite.name} ${role}, ${step}` }
    })

    // The signal can fire between the last step and here.
    if (signal?.aborted === true) {
      session.transport.destroy()
      wire.throwIfFailed()
    }

    return new SecureChannel(wire, session, windows)
  } catch (err) {
    const failure = err instanceof NoiseError ? inContext(err, context) : err as Error

    await wire.destroy(failure)
    throw failure
  } finally {
    clearTimeout(timer)
    protocols.forEach(({ psks }) => psks?.forEach(psk => psk.fill(0)))
    signal?.removeEventListener('abort', onAbort)
  }
}

/** Its cause is what `AbortSignal.timeout` would give. */
function timeoutError (timeout: number): Error {
  const cause = new DOMException('the handshake timed out', 'TimeoutError')

  return new AbortError(`the handshake timed out after ${timeout} ms, which is handshakeTimeout`, { cause })
}

function byteStreamOf (stream: unknown): ByteStream {
  if (isWebDuplex(stream)) {
    return fromWebDuplex(stream)
  }

  if (isNodeDuplex(stream)) {
    return new NodeStream(stream)
  }

  if (isWebSocket(stream)) {
    return new WebSocketBytes(stream)
  }

  throw new InvalidUsageError(
    'a channel runs over a Node Duplex stream, a WebSocket or { readable, writable } Web streams, and this is neither'
  )
}
