import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { Key } from 'interface-datastore'
import { HYBRID } from '../../fixtures/nodes.ts'
import { PREFIX } from './guarded-node.ts'
import type { PeerId } from '@libp2p/interface'

export const keyOf = (peerId: PeerId): Key => new Key(PREFIX + peerId.toCID().toString())
export const never = async (): Promise<never> => new Promise(() => {})

/** Announces connections as libp2p does, since so many real nodes would take minutes. */
export async function meetHybridPeers (node: any, count: number): Promise<string[]> {
  const peers = await Promise.all(Array.from({ length: count }, async () => peerIdFromPrivateKey(await generateKeyPair('Ed25519'))))

  for (const remotePeer of peers) {
    node.components.events.safeDispatchEvent('connection:open', { detail: { remotePeer, encryption: HYBRID, status: 'closed' } })
    await Promise.resolve()
  }

  return peers.map(String)
}
