import { parseAddress } from '../../src/probe/address.ts'
import { splitWrappedAddresses } from '../../src/probe/pasted.ts'
import type { Multiaddr } from '@multiformats/multiaddr'

const SHAPE = '/ip4/127.0.0.1/tcp/PORT/ws'

/** Reads an address that a browser can dial, or throws an error that tells the user what to mend. */
export function readAddress (input: string): Multiaddr {
  const texts = new Set(splitWrappedAddresses(input))
  let addresses

  try {
    addresses = [...texts].map(parseAddress)
  } catch (cause) {
    throw new Error(`That ${(cause as Error).message}. One looks like ${SHAPE}.`, { cause })
  }

  if (addresses.length === 0) {
    throw new Error('Paste a multiaddr, or pick one of the peers above.')
  }

  if (addresses.length > 1) {
    throw new Error(`That is ${addresses.length} multiaddrs, and this page dials one at a time.`)
  }

  const [{ endpoint, multiaddr, obstacle }] = addresses

  if (multiaddr == null) {
    throw new Error(`That can't be dialed, since ${obstacle}. An address looks like ${SHAPE}.`)
  }

  if (endpoint?.transport !== 'websockets') {
    throw new Error(`This page dials only WebSocket addresses: a host, a TCP port, then /ws or /wss, as in ${SHAPE}.`)
  }

  return multiaddr
}
