import { generateKeyPair } from '@libp2p/crypto/keys'
import { identify } from '@libp2p/identify'
import { handle } from '@libp2p/multistream-select'
import { noise as stockNoise } from '@libp2p/noise'
import { tls } from '@libp2p/tls'
import { yamux } from '@libp2p/yamux'
import { expect } from 'aegir/chai'
import { noise, noiseHFS, postQuantumPolicy } from '../../../src/index.ts'
import { failureOf, tick, until } from '../../fixtures/async.ts'
import { ECHO, startNode } from '../../fixtures/nodes.ts'
import { pipe } from '../../fixtures/pipe.ts'
import type { PostQuantumPolicyInit } from '../../../src/index.ts'
import type { TestNode } from '../../fixtures/nodes.ts'
import type { PeerId } from '@libp2p/interface'

export const PREFIX = '/libp2p-noise-hfs/post-quantum-peers/v1/'
export const REFUSALS = 'libp2p_noise_policy_refusals_by_reason_total'
export const UNSAVED = 'libp2p_noise_policy_unsaved_marks_total'

/** A node with the policy, and the details of its `refusal` events. */
export async function guardedNode (init: PostQuantumPolicyInit, options: any = {}, encrypters: any[] = [noiseHFS(), noise(), tls()]): Promise<TestNode & { refusals: any[] }> {
  return withRefusals(await startNode(encrypters, { ...options, services: { policy: postQuantumPolicy(init), identify: identify() } }))
}

export function withRefusals (node: TestNode): TestNode & { refusals: any[] } {
  const refusals: any[] = []

  node.services.policy.addEventListener('refusal', (event: any) => refusals.push(event.detail))

  return Object.assign(node, { refusals })
}

/** One identity as a hybrid node and as a classical one. */
export async function twins (type: any = 'Ed25519'): Promise<[TestNode, TestNode]> {
  const privateKey = await generateKeyPair(type)

  return [await startNode([noiseHFS()], { privateKey }), await startNode([stockNoise()], { privateKey })]
}

/** Checks both directions, with and without a peer id in the address, and that nothing got through. */
export async function expectRefused (node: TestNode, other: TestNode, reason: RegExp): Promise<void> {
  const [seen, refusals] = [[...node.seen], node.counts[REFUSALS]]
  const [address] = other.getMultiaddrs()

  for (const target of [address, address.decapsulateCode(421)]) {
    expect(await failureOf(node.dial(target, { force: true }))).to.have.property('message').that.matches(reason)
  }

  await failureOf(other.dial(node.getMultiaddrs(), { force: true }).then(async connection => connection.newStream(ECHO)))
  await until(() => node.counts[REFUSALS] === refusals + 3)

  expect(node.errors.at(-1)).to.match(reason)
  expect(node.seen).to.deep.equal(seen)
}

/** Upgrades a connection as QUIC and WebTransport do, with a peer that has no tunnel and opens a stream at once. */
export async function upgradeNative (node: any, method: string, remotePeer: PeerId, signal = AbortSignal.timeout(5000)): Promise<void> {
  const [raw, far] = pipe()
  const muxer = yamux({ enableKeepAlive: false })().createStreamMuxer(far)
  const stream = await muxer.createStream()

  muxer.addEventListener('stream', ({ detail }) => { handle(detail, []).catch(() => {}) })
  stream.send(Buffer.from(`\x13/multistream/1.0.0\n\x11${ECHO}\n`))

  try {
    await node.components.upgrader[method](raw, { skipEncryption: true, skipProtection: true, remotePeer, muxerFactory: yamux()(), signal })
  } catch (err) {
    await tick()
    expect([raw.status, stream.readBufferLength]).to.deep.equal(['aborted', 0])
    throw err
  }
}

export async function knownTo (node: TestNode): Promise<string[]> {
  return (await node.services.policy.listKnownPeers()).map(String)
}
