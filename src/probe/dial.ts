import { TypedEventEmitter } from '@libp2p/interface'
import { reasonOf } from '../errors.ts'
import { withDeadline } from '../libp2p/deadline.ts'
import { abortStream } from '../libp2p/stream/abort-stream.ts'
import { silentLogger } from './silent-logger.ts'
import type { Endpoint, TransportName } from './address.ts'
import type { MultiaddrConnection, Upgrader } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

/** Opens a raw connection within `milliseconds`. It gives nothing if the peer accepted and at once reset it. */
export type Dial = (endpoint: Endpoint, milliseconds: number) => Promise<MultiaddrConnection | undefined>

// A transport hands its raw connection to an upgrader, and returns what that gives back.
const upgrader = { upgradeOutbound: async (connection: MultiaddrConnection) => connection } as unknown as Upgrader

const IP_FAMILIES: Record<string, number> = { dns4: 4, dns6: 6 }

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name could not be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'there is no route to the network'
}

/** Imports only this transport's package. */
export async function loadTransport (name: TransportName): Promise<Dial> {
  const open = await (name === 'tcp' ? loadTcp() : loadWebSockets())

  return async ({ multiaddr }, milliseconds) => {
    try {
      return inWholeWrites(await open(multiaddr, milliseconds) as MultiaddrConnection)
    } catch (cause) {
      if ((cause as { code?: string }).code === 'ECONNRESET') {
        return undefined
      }

      throw new Error(`unreachable: ${whyNotOpen(cause, name, milliseconds)}`, { cause })
    }
  }
}

/** Ends with a FIN where it can: a reset is an error in the peer's log. */
export function hangUp (connection: MultiaddrConnection): void {
  connection.close({ signal: AbortSignal.timeout(1000) }).catch(err => { abortStream(connection, err) })
}

/**
 * multistream-select writes its first lines in four pieces. A server of another protocol may answer the first
 * and hang up, and the next write would then fail and take the unread answer with it.
 */
function inWholeWrites (connection: MultiaddrConnection): MultiaddrConnection {
  const send = connection.send.bind(connection)

  connection.send = data => send(data.subarray())

  return connection
}

type Open = (address: Multiaddr, milliseconds: number) => Promise<unknown>

async function loadTcp (): Promise<Open> {
  const { tcp } = await import('@libp2p/tcp')
  const transport = tcp({ outboundSocketInactivityTimeout: 0 })({ logger: silentLogger })

  // The socket keeps the signal for its whole life, so the signal must not fire once the socket is open.
  return async (address, milliseconds) => withDeadline(milliseconds, async signal => {
    // The transport passes its options on to the socket, and by itself takes either family for /dns4 and /dns6.
    const options = { upgrader, signal, family: IP_FAMILIES[address.getComponents()[0].name] }

    return transport.dial(address, options)
  })
}

async function loadWebSockets (): Promise<Open> {
  const { webSockets } = await import('@libp2p/websockets')
  const transport = webSockets()({ logger: silentLogger, events: new TypedEventEmitter() })

  return async (address, milliseconds) => {
    // The transport leaves its socket open when the signal fires, and closes it when its wait has a `timeout`.
    const options = { upgrader, signal: AbortSignal.timeout(milliseconds + 1000), timeout: milliseconds }

    return transport.dial(address, options)
  }
}

function whyNotOpen (err: unknown, transport: TransportName, milliseconds: number): string {
  const { name = '', code = '' } = err as { name?: string, code?: string }

  if (['AbortError', 'TimeoutError', 'ConnectionFailedError'].includes(name)) {
    return `no ${transport === 'tcp' ? 'connection' : 'WebSocket'} opened within ${milliseconds / 1000} s`
  }

  // A WebSocket that fails gives an event, which holds no reason.
  return transport === 'tcp' ? CAUSES[code] ?? reasonOf(err) : 'no WebSocket opened: check the host, the port and any certificate'
}
