import { reasonOf } from '../errors.ts'
import { withDeadline } from '../libp2p/deadline.ts'
import { abortStream } from '../libp2p/stream/abort-stream.ts'
import { printable } from '../options/warn.ts'
import { silentLogger } from './silent-logger.ts'
import type { Endpoint, TransportName } from './address.ts'
import type { MultiaddrConnection, Upgrader } from '@libp2p/interface'

// A transport hands its raw connection to an upgrader, and returns what that gives back.
const upgrader = { upgradeOutbound: async (connection: MultiaddrConnection) => connection } as unknown as Upgrader

const MAX_IPS = 32
const MAX_REASON_LENGTH = 400

export const CONNECTION_REFUSED = 'unreachable: the connection was refused'

const CAUSES: Record<string, string> = {
  ECONNREFUSED: CONNECTION_REFUSED,
  ENOTFOUND: 'unreachable: the host name is unknown',
  EAI_AGAIN: 'unreachable: the host name could not be looked up',
  EHOSTUNREACH: 'unreachable: there is no route to the host',
  ENETUNREACH: 'unreachable: there is no route to the network'
}

/** Every IP address of the endpoint's host. A socket would take any one of them, and the next socket another. */
export async function lookUp ({ host, family }: Endpoint, milliseconds: number): Promise<string[]> {
  const dns = process.getBuiltinModule('node:dns').promises
  const found = await withDeadline(milliseconds, async () => dns.lookup(host, { all: true, family })).catch(cause => {
    throw new Error(CAUSES[cause.code] ?? CAUSES.EAI_AGAIN, { cause })
  })
  const ips = [...new Set(found.map(({ address }) => address))]

  // A DNS filter gives this answer for a name that it blocks, and a socket takes it for this machine.
  if (!ips.includes(host) && ips.some(ip => ['0.0.0.0', '::'].includes(ip))) {
    throw new Error('unreachable: the host name leads to a wildcard, which is no host')
  }

  if (ips.length > MAX_IPS) {
    throw new Error(`not dialed: the host name has ${ips.length} addresses, and probe checks at most ${MAX_IPS} of one name`)
  }

  return ips
}

/** Opens a raw connection to `ip`. It gives nothing if the peer accepted and at once reset it. */
export async function dial (endpoint: Endpoint, ip: string, milliseconds: number): Promise<MultiaddrConnection | undefined> {
  const open = await loadTransport(endpoint.transport)

  try {
    // A TCP socket keeps the signal for its whole life, so the signal must not fire once the socket is open.
    return await withDeadline(milliseconds, async signal => open(endpoint, ip, signal))
  } catch (cause) {
    if ((cause as { code?: string }).code === 'ECONNRESET') {
      return undefined
    }

    throw new Error(whyNotOpen(cause, endpoint.transport, milliseconds), { cause })
  }
}

/** Ends with a FIN where it can: a reset is an error in the peer's log. */
export function hangUp (connection: MultiaddrConnection): void {
  connection.close({ signal: AbortSignal.timeout(1000) }).catch(err => { abortStream(connection, err) })
}

type Open = (endpoint: Endpoint, ip: string, signal: AbortSignal) => Promise<MultiaddrConnection>

/** Imports only this transport's package. */
export async function loadTransport (name: TransportName): Promise<Open> {
  if (name === 'websockets') {
    return (await import('./websocket.ts')).openWebSocket
  }

  const { tcp } = await import('@libp2p/tcp')
  const { multiaddr } = await import('@multiformats/multiaddr')
  const transport = tcp({ outboundSocketInactivityTimeout: 0 })({ logger: silentLogger })

  return async ({ port }, ip, signal) => {
    const address = multiaddr(`/${ip.includes(':') ? 'ip6' : 'ip4'}/${ip}/tcp/${port}`)

    return inWholeWrites(await transport.dial(address, { upgrader, signal }) as unknown as MultiaddrConnection)
  }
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

function whyNotOpen (err: unknown, transport: TransportName, milliseconds: number): string {
  const { name = '', code = '' } = err as { name?: string, code?: string }

  if (['AbortError', 'TimeoutError'].includes(name)) {
    return `unreachable: no ${transport === 'tcp' ? 'connection' : 'WebSocket'} opened within ${milliseconds / 1000} s`
  }

  return CAUSES[code] ?? `unreachable: ${printable(reasonOf(err), MAX_REASON_LENGTH)}`
}
