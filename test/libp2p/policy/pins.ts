import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { tls } from '@libp2p/tls'
import { Key } from 'interface-datastore'
import { fingerprintOf, mlDsaIdentity } from '../../../src/identity/index.ts'
import { noise, noiseHFS } from '../../../src/index.ts'
import { until } from '../../fixtures/async.ts'
import { link, startNode } from '../../fixtures/nodes.ts'
import { seedOf } from '../../identity/provers.ts'
import { expectRefused, guardedNode } from './guarded-node.ts'
import { allWritten, lastingStore } from './marks.ts'
import type { PostQuantumPolicyInit } from '../../../src/index.ts'
import type { TestNode } from '../../fixtures/nodes.ts'
import type { PeerId, PrivateKey } from '@libp2p/interface'

export const pinKeyOf = (peerId: PeerId): Key => new Key(`/libp2p-noise-hfs/pinned-peers/v1/${peerId.toCID()}`)
export const proving = (seed?: Uint8Array): any[] => [noiseHFS({ identity: mlDsaIdentity({ seed }) }), tls(), noise()]

/** A node that checks proofs, with the policy and the details of its `refusal` events. */
export async function pinningNode (init: PostQuantumPolicyInit, options: any = {}): Promise<TestNode & { refusals: any[] }> {
  return guardedNode(init, options, proving())
}

export interface Victim {
  privateKey: PrivateKey
  peerId: PeerId
  fingerprint: string
  pins: Record<string, string>

  /** The fingerprint of `impostor`. */
  forged: string
  honest(): Promise<TestNode>

  /** Signs as the peer, as someone can who has broken its curve, and has an ML-DSA key of their own. */
  impostor(encrypters?: any[]): Promise<TestNode>
}

export async function victim (): Promise<Victim> {
  const privateKey = await generateKeyPair('Ed25519')
  const [peerId, fingerprint] = [peerIdFromPrivateKey(privateKey), await fingerprintOf(privateKey)]

  return {
    privateKey,
    peerId,
    fingerprint,
    pins: { [String(peerId)]: fingerprint },
    forged: await fingerprintOf(privateKey, { seed: seedOf(66) }),
    honest: async () => startNode(proving(), { privateKey }),
    impostor: async (encrypters = proving(seedOf(66))) => startNode(encrypters, { privateKey })
  }
}

/** Links the two, and leaves no connection behind. */
export async function meet (dialer: TestNode, listener: TestNode): Promise<void> {
  await link(dialer, listener)
  await dialer.hangUp(listener.peerId)
  await until(() => listener.getConnections(dialer.peerId).length === 0 && [dialer, listener].every(({ seen }) => seen.at(-1) === 'peer:disconnect' || seen.at(-2) === 'peer:disconnect'))
}

export const KNOWN = { require: 'known-peers' } as const

export const storedPin = async (datastore: any, { peerId }: Victim): Promise<string | undefined> =>
  await datastore.has(pinKeyOf(peerId)) === true ? JSON.parse(new TextDecoder().decode(await datastore.get(pinKeyOf(peerId)))).fingerprint : undefined
export const warningsOf = async (node: any): Promise<string> => (await node.services.policy.report()).warnings.join('\n')

/** A node that has pinned a peer's first proof, and has written that. */
export async function afterFirstMeeting (init: any = KNOWN, datastore = lastingStore()): Promise<{ node: any, peer: Victim, datastore: any }> {
  const [node, peer] = [await pinningNode(init, { datastore }), await victim()]

  await meet(await peer.honest(), node)
  await until(async () => await storedPin(datastore, peer) != null)
  await allWritten(node)

  return { node, peer, datastore }
}

export async function expectPinned (node: any, peer: Victim): Promise<void> {
  await expectRefused(node, await peer.impostor(), new RegExp(`pinned to ${peer.fingerprint}`))
}
