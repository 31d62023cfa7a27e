import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { reasonOf } from '../errors.ts'
import type { PeerId } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

export type TransportName = 'tcp' | 'websockets'

export interface Address {
  multiaddr: Multiaddr

  /** The peer that it names. */
  peerId: PeerId | undefined

  /** Absent unless it leads straight to a TCP or WebSocket listener. */
  endpoint: Endpoint | undefined
}

export interface Endpoint {
  transport: TransportName

  /** The address without its peer id. */
  multiaddr: Multiaddr
  host: string
  port: string
}

const MAX_LENGTH = 1024
const TCP = /^(ip[46]|dns[46]?) tcp( p2p)?$/
const WEB_SOCKET = /^(ip[46]|dns[46]?) tcp (ws|wss|tls( sni)? ws)( http-path)?( p2p)?$/

// A WebSocket's URL is pasted together from the names, so an `@` or a `?` in one would lead to another host or port.
const HOST_NAME = /^[\p{L}\p{N}_.-]+$/u

/** Reads one multiaddr. The message of what it throws reads on from the text, as in "That is not a multiaddr". */
export function parseAddress (text: string): Address {
  const address = toMultiaddr(text)
  const components = address.getComponents()
  const names = components.map(({ name }) => name).join(' ')
  const id = components.findLast(({ name }) => name === 'p2p')?.value
  const transport = TCP.test(names) ? 'tcp' : WEB_SOCKET.test(names) ? 'websockets' : undefined

  if (components.some(({ name, value = '' }) => /^(dns|sni)/.test(name) && !HOST_NAME.test(value))) {
    throw new Error('is not a valid multiaddr (a host name holds only letters, digits, dots, hyphens and underscores)')
  }

  return {
    multiaddr: address,
    peerId: id == null ? undefined : toPeerId(id),
    endpoint: transport == null
      ? undefined
      : {
          transport,
          multiaddr: multiaddr(components.filter(({ name }) => name !== 'p2p')),
          host: String(components[0].value).toLowerCase(),
          port: String(components[1].value)
        }
  }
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
    throw new Error(`is not a valid multiaddr (${reasonOf(cause)})`, { cause })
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
