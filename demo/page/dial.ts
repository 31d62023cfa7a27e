import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS } from 'libp2p-noise-hfs'
import { Uint8ArrayList } from 'uint8arraylist'
import { ECHO_PROTOCOL, MAX_ECHO_LENGTH } from '../echo-protocol.ts'
import type { Connection, ConnectionEncrypter } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { NoiseComponents } from 'libp2p-noise-hfs'

export const TIMEOUT_SECONDS = 8

/** How far one dial got. */
export interface Attempt {
  /** The security protocols, in the order of their offer: the hybrid first. */
  offers: string[]
  /** Whether the WebSocket opened. */
  reached: boolean
  timedOut: boolean
  /** What multistream-select settled on. */
  protocol?: string
  handshakeTime?: number
  remotePeer?: string
  echo?: string
  /** Why there is no connection or, if there is a `remotePeer`, no echo. */
  error?: Error
}

type EncrypterFactory = (components: NoiseComponents) => ConnectionEncrypter

/** Dials from a new node, so that every attempt runs a whole handshake, and asks for an echo. */
export async function dial (address: Multiaddr, message: string, cancel: AbortSignal): Promise<Attempt> {
  const attempt: Attempt = { offers: [], reached: false, timedOut: false }

  const node = await createLibp2p({
    transports: [webSockets()],
    streamMuxers: [yamux()],
    connectionEncrypters: [noiseHFS(), noise()].map(factory => observed(factory, attempt)),
    // In a browser, libp2p refuses loopback and plain WebSocket addresses by default.
    connectionGater: { denyDialMultiaddr: () => false },
    // Longer than the page's own limit, so that there is one way to time out.
    connectionManager: { addressDialTimeout: 2000 * TIMEOUT_SECONDS }
  })

  const timeout = AbortSignal.timeout(1000 * TIMEOUT_SECONDS)
  const signal = AbortSignal.any([cancel, timeout])

  try {
    const connection = await node.dial(address, {
      signal,
      onProgress ({ type }) {
        attempt.reached ||= type === 'upgrader:encrypt-outbound-connection'
      }
    })

    attempt.remotePeer = connection.remotePeer.toString()
    attempt.echo = await echo(connection, message, signal)
  } catch (err) {
    // A WebSocket that fails gives an event, which holds no reason.
    attempt.error ??= err instanceof Error ? err : new Error('the WebSocket failed')
    attempt.timedOut = timeout.aborted
  } finally {
    await node.stop()
  }

  return attempt
}

/** Times the handshake alone, and keeps its error, of which libp2p passes on only the message. */
function observed (factory: EncrypterFactory, attempt: Attempt): EncrypterFactory {
  return components => {
    const encrypter = factory(components)
    const secureOutbound = encrypter.secureOutbound.bind(encrypter)

    attempt.offers.push(encrypter.protocol)

    encrypter.secureOutbound = async (connection, options) => {
      const started = performance.now()
      attempt.protocol = encrypter.protocol

      try {
        const secured = await secureOutbound(connection, options)
        attempt.handshakeTime = performance.now() - started

        return secured
      } catch (err) {
        attempt.error = err as Error
        throw err
      }
    }

    return encrypter
  }
}

async function echo (connection: Connection, message: string, signal: AbortSignal): Promise<string> {
  const stream = await connection.newStream(ECHO_PROTOCOL, { signal })
  const reply = new Uint8ArrayList()

  signal.addEventListener('abort', () => { stream.abort(signal.reason) })
  stream.send(new TextEncoder().encode(message))
  await stream.close({ signal })

  for await (const chunk of stream) {
    reply.append(chunk.subarray())

    if (reply.byteLength > MAX_ECHO_LENGTH) {
      throw new Error(`the reply is longer than ${MAX_ECHO_LENGTH} bytes`)
    }
  }

  return new TextDecoder().decode(reply.subarray())
}
