import { generateKeyPair, generateKeyPairFromSeed, privateKeyFromProtobuf, privateKeyToProtobuf } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import type { PrivateKey } from '@libp2p/interface'

/** One that a node can list, to tell the probe's refusals from real ones. */
export interface LastingIdentity {
  privateKey: PrivateKey
  peerId: string
}

/**
 * A node marks whoever connects post-quantum, and `known-peers` then refuses that peer's classical connections.
 * That would look like a node that refuses them all. So the two kinds of handshake have a key each.
 */
export interface Identities {
  /** For handshakes that may be post-quantum. */
  strong: PrivateKey
  classical: PrivateKey

  /** Whether `classical` is a lasting identity, and `strong` is not. */
  lasting: boolean
}

/** Gives the throwaway key for the relay at this address. */
export type RelayKeys = (relay: string) => Promise<PrivateKey>

const SEED_LENGTH = 32

export async function createIdentities (lasting: LastingIdentity | undefined): Promise<Identities> {
  return {
    strong: await generateKeyPair('Ed25519'),
    classical: lasting?.privateKey ?? await generateKeyPair('Ed25519'),
    lasting: lasting != null
  }
}

/**
 * A relay marks the key that connects to it, and the peers behind it see that key in classical handshakes too. A relay
 * may itself be such a peer of another relay, so no two relays share a key.
 */
export function createRelayKeys (): RelayKeys {
  const keys = new Map<string, Promise<PrivateKey>>()

  return async relay => {
    const key = keys.get(relay) ?? generateKeyPair('Ed25519')

    keys.set(relay, key)

    return key
  }
}

/** A new key, in libp2p's protobuf. */
export async function encodeNewIdentity (): Promise<Uint8Array> {
  return privateKeyToProtobuf(await generateKeyPair('Ed25519'))
}

/** Gives nothing unless `bytes` are a whole Ed25519 key. */
export async function decodeIdentity (bytes: Uint8Array): Promise<LastingIdentity | undefined> {
  let privateKey

  try {
    privateKey = privateKeyFromProtobuf(bytes)
  } catch {
    return undefined
  }

  // The public half is stored too. With a wrong one every peer would hang up, which looks like a refusal.
  if (privateKey.type !== 'Ed25519' || !privateKey.equals(await generateKeyPairFromSeed('Ed25519', privateKey.raw.slice(0, SEED_LENGTH)))) {
    return undefined
  }

  return { privateKey, peerId: peerIdFromPrivateKey(privateKey).toString() }
}
