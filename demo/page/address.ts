import { peerIdFromString } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import type { Multiaddr } from '@multiformats/multiaddr'

const SHAPE = '/ip4/127.0.0.1/tcp/PORT/ws'
const WEB_SOCKET = /^(ip[46]|dns[46]?) tcp (ws|wss|tls( sni)? ws)( http-path)?( p2p)?$/

/** Reads an address that a browser can dial, or throws an error that tells the user what to mend. */
export function parseAddress (input: string): Multiaddr {
  const text = input.trim()

  if (text === '') {
    throw new Error('Paste a multiaddr, or pick one of the peers above.')
  }

  if (!text.startsWith('/')) {
    throw new Error(`${text.includes('://') ? 'That is a URL, not a multiaddr' : 'That is not a multiaddr'}. A multiaddr starts with a slash, as in ${SHAPE}.`)
  }

  const address = explained(() => multiaddr(text), reason => `That is not a valid multiaddr (${reason}). One looks like ${SHAPE}.`)
  const components = address.getComponents()
  const peerId = components.find(({ name }) => name === 'p2p')?.value

  if (!WEB_SOCKET.test(components.map(({ name }) => name).join(' '))) {
    throw new Error(`This page dials only WebSocket addresses: a host, a TCP port, then /ws or /wss, as in ${SHAPE}.`)
  }

  if (peerId != null) {
    explained(() => peerIdFromString(peerId), () => 'What follows /p2p/ is not a peer id. Check that all of it was pasted, or leave it out.')
  }

  return address
}

function explained <T> (parse: () => T, explain: (reason: string) => string): T {
  try {
    return parse()
  } catch (cause) {
    throw new Error(explain((cause as Error).message), { cause })
  }
}
