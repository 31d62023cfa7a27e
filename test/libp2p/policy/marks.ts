import { isIP } from 'node:net'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { multiaddr } from '@multiformats/multiaddr'
import { BaseDatastore, MemoryDatastore } from 'datastore-core'
import { Key } from 'interface-datastore'
import { createAttempt, passOn } from '../../../src/libp2p/attempt.ts'
import { X25519_MLKEM768 } from '../../../src/libp2p/key-exchange.ts'
import { HYBRID } from '../../fixtures/nodes.ts'
import { TLS } from '../../fixtures/tls.ts'
import { PREFIX, knownTo } from './guarded-node.ts'
import type { PeerId } from '@libp2p/interface'

export const keyOf = (peerId: PeerId): Key => new Key(PREFIX + peerId.toCID().toString())
export const never = async (): Promise<never> => new Promise(() => {})

/** Listing waits for new marks to be placed, and any change waits for every write. */
export async function allWritten (node: any): Promise<void> {
  await knownTo(node)
  await node.services.policy.endRollback(node.peerId)
}

/** A store that the policy doesn't know to be in memory. `entries` has its data. */
export function lastingStore (): any {
  const memory: any = new MemoryDatastore()
  const methods = ['put', 'get', 'has', 'delete', '_all', '_allKeys'].map(name => [name, memory[name].bind(memory)])

  return Object.assign(Object.create(Object.assign(new BaseDatastore(), Object.fromEntries(methods))), { entries: memory.data })
}

/** Announces connections as libp2p does, since so many real nodes would take minutes. */
export async function meetHybridPeers (node: any, count: number, { direction = 'inbound', host = '127.0.0.1', tls = false } = {}): Promise<string[]> {
  const remoteAddr = multiaddr(`/${['dns', 'ip4', 'ip6'][[4, 6].indexOf(isIP(host)) + 1]}/${host}/tcp/1`)
  const peers = await Promise.all(Array.from({ length: count }, async () => peerIdFromPrivateKey(await generateKeyPair('Ed25519'))))

  for (const remotePeer of peers) {
    const connection = { remotePeer, remoteAddr, direction, encryption: tls ? TLS : HYBRID, status: 'closed', maConn: {} } as any

    passOn({ ...createAttempt(connection.direction, connection, connection.encryption), stage: 'secured', keyExchange: X25519_MLKEM768 }, connection.maConn, {})
    node.components.events.safeDispatchEvent('connection:open', { detail: connection })
    await Promise.resolve()
  }

  return peers.map(String)
}
