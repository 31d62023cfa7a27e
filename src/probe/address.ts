import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { reasonOf } from '../errors.ts'
import { printable } from '../options/warn.ts'
import type { PeerId } from '@libp2p/interface'
import type { Component, Multiaddr } from '@multiformats/multiaddr'

export type TransportName = 'tcp' | 'websockets'

/** It has an endpoint, a circuit or an obstacle. */
export interface Address {
  /** The peer that it names. */
  peerId?: PeerId

  /** Set if it leads straight to a TCP or WebSocket listener. */
  endpoint?: Endpoint

  /** Set if it leads through a relay that is such a listener. */
  circuit?: Circuit

  /** Why the probe can't dial it. */
  obstacle?: string

  /** Absent if it has a protocol that `@multiformats/multiaddr` doesn't know. */
  multiaddr?: Multiaddr
}

export interface Endpoint {
  transport: TransportName

  /** The address without its peer id. */
  multiaddr: Multiaddr
  host: string
  port: string

  /** The IP version to which /dns4 or /dns6 holds the name, or 0. */
  family: number

  /** Whether a WebSocket runs over TLS. */
  secure: boolean

  /** What follows /sni. */
  serverName: string | undefined
  path: string | undefined
}

export interface Circuit {
  /** The whole address. */
  multiaddr: Multiaddr
  relay: Endpoint
  relayId: PeerId | undefined
  peerId: PeerId
}

const MAX_LENGTH = 1024
const MAX_REASON_LENGTH = 120
const TCP = /^(ip[46]|dns[46]?) tcp( p2p)?$/
const WEB_SOCKET = /^(ip[46]|dns[46]?) tcp (ws|wss|tls( sni)? ws)( http-path)?( p2p)?$/
const IP_FAMILIES: Record<string, number> = { dns4: 4, dns6: 6 }

// A WebSocket's URL is pasted together from the names, so an `@` or a `?` in one would lead to another host or port.
const HOST_NAME = /^(\*\.)?[\p{L}\p{N}_.-]+$/u

/** Reads one multiaddr. The message of what it throws reads on from the text, as in "That is not a multiaddr". */
export function parseAddress (text: string): Address {
  let address

  try {
    address = toMultiaddr(text)
  } catch (err) {
    const cause = (err as Error).cause as Error | undefined

    // Other stacks have transports of their own, so this need not be a mistake.
    if (cause?.name === 'UnknownProtocolError') {
      return { obstacle: `it has an unknown protocol (${printable(cause.message, MAX_REASON_LENGTH)})` }
    }

    throw err
  }

  const components = address.getComponents()

  if (components.some(({ name, value = '' }) => /^(dns|sni)/.test(name) && !HOST_NAME.test(value))) {
    throw new Error('is not a valid multiaddr (a host name holds only letters, digits, dots, hyphens and underscores)')
  }

  const peerId = peerIdIn(components)
  const split = components.findIndex(({ name }) => name === 'p2p-circuit')
  const direct = split < 0 ? components : components.slice(0, split)
  const endpoint = toEndpoint(direct)

  if (typeof endpoint === 'string') {
    return { multiaddr: address, peerId, obstacle: split < 0 ? endpoint : `its relay can't be reached, since ${endpoint}` }
  }

  if (split < 0) {
    return { multiaddr: address, peerId, endpoint }
  }

  if (peerId == null || namesOf(components.slice(split)) !== 'p2p-circuit p2p') {
    return { multiaddr: address, peerId, obstacle: 'probe takes a relayed address that ends in /p2p-circuit/p2p/PEER' }
  }

  return { multiaddr: address, peerId, circuit: { multiaddr: address, relay: endpoint, relayId: peerIdIn(direct), peerId } }
}

/** Gives the obstacle if there is no endpoint. */
function toEndpoint (components: Component[]): Endpoint | string {
  const names = namesOf(components)
  const valueOf = (wanted: string): string | undefined => components.find(({ name }) => name === wanted)?.value

  if (names.includes('dnsaddr')) {
    return '/dnsaddr stands for other addresses, and probe dials only those that it is given'
  }

  if (!TCP.test(names) && !WEB_SOCKET.test(names)) {
    return 'probe takes a host and a TCP port, alone or with /ws or /wss'
  }

  const host = String(components[0].value).toLowerCase()

  // A socket takes 0.0.0.0 for this machine, which may be the wrong one. So it is dialed only if a peer id says who must answer.
  if (host.startsWith('*') || valueOf('sni')?.startsWith('*') === true || (/^(0\.0\.0\.0|[0:]+)$/.test(host) && valueOf('p2p') == null)) {
    return 'a wildcard is for listening, and names no host to dial'
  }

  return {
    transport: TCP.test(names) ? 'tcp' : 'websockets',
    multiaddr: multiaddr(components.filter(({ name }) => name !== 'p2p')),
    host,
    port: String(components[1].value),
    family: IP_FAMILIES[components[0].name] ?? 0,
    secure: /wss|tls/.test(names),
    serverName: valueOf('sni'),
    path: valueOf('http-path')
  }
}

function namesOf (components: Component[]): string {
  return components.map(({ name }) => name).join(' ')
}

function peerIdIn (components: Component[]): PeerId | undefined {
  const id = components.findLast(({ name }) => name === 'p2p')?.value

  return id == null ? undefined : toPeerId(id)
}

function toMultiaddr (text: string): Multiaddr {
  if (!text.startsWith('/')) {
    throw new Error(text.includes('://') ? 'is a URL, not a multiaddr' : 'is not a multiaddr, which starts with a slash')
  }

  if (text.length > MAX_LENGTH || /\p{Cc}/u.test(text)) {
    throw new Error(`is not a valid multiaddr (it has a control character, or more than ${MAX_LENGTH} characters)`)
  }

  let address

  try {
    address = multiaddr(text)
  } catch (cause) {
    throw new Error(`is not a valid multiaddr (${printable(reasonOf(cause), MAX_REASON_LENGTH)})`, { cause })
  }

  if (address.getComponents().length === 0) {
    throw new Error('is not a valid multiaddr (it is empty)')
  }

  return address
}

function toPeerId (text: string): PeerId {
  try {
    return peerIdFromString(text)
  } catch (cause) {
    throw new Error('is not a valid multiaddr (what follows /p2p/ is not a peer id: check that all of it was pasted)', { cause })
  }
}
