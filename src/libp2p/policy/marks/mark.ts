import type { Connection, PeerId } from '@libp2p/interface'

/** The value that is stored with a mark. The key alone marks the peer, so any part of it may be missing. */
export interface Mark {
  /** The protocol that the peer is expected to use. It can save a dial a round trip, and never causes a refusal. */
  protocol?: string
  since?: string

  /** Whether this node has dialed the peer. A mark that doesn't say is never evicted. */
  dialed?: boolean

  /** Where the peer connected from, or was dialed. */
  host?: string
}

// Matches the CIDs of Ed25519, secp256k1 and RSA peers. Parsing every name instead would make a load take seconds.
export const PEER_NAME = /^bafz(aajaiaejc[a-z2-7]{52}|aajiiaijcc[a-z2-7]{53}|bei[a-z2-7]{52})$/

/** A peer's name in the store is its id as a CIDv1. That is lower-case base32, so it survives a file system that ignores case. */
export function nameOf (peer: PeerId): string {
  return peer.toCID().toString()
}

export function markOf ({ remoteAddr }: Connection, protocol: string, dialed: boolean): Mark {
  return { protocol, since: new Date().toISOString(), dialed, host: hostOf(remoteAddr) }
}

/**
 * One party often holds a whole /48 of IPv6, or a whole domain, so each counts as one host. A relayed peer counts
 * under its relay. Addresses without a host, such as those of inbound WebRTC, count as one.
 */
export function hostOf (address: Connection['remoteAddr']): string {
  const [{ name = '', value = '' } = {}] = address.getComponents()

  if (name === 'ip6' && !value.startsWith('::')) {
    return value.split('::')[0].split(':').slice(0, 3).join(':')
  }

  if (name.startsWith('dns')) {
    return value.toLowerCase().split('.').filter(label => label !== '').slice(-2).join('.')
  }

  return name.startsWith('ip') ? value : name
}
