import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { generateKeyPair } from '@libp2p/crypto/keys'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { fingerprintOf } from '../../../src/identity/index.ts'
import { Member } from './member.ts'
import type { MemberInit } from './member.ts'
import type { Tally } from './tally.ts'
import type { PostQuantumPolicyInit } from '../../../src/index.ts'

const PEERS = 6

/** The relay, the hub and the first peers prove an ML-DSA key. */
const PROVERS = 6

export interface Network {
  relay: Member
  /** It listens on WebRTC Direct, and is never restarted: node-datachannel can crash if a packet reaches a listener that has stopped. */
  hub: Member
  peers: Member[]
  /** Stops and starts one member. The relay takes the peers along, since they don't reserve a place again by themselves. */
  restart(member: Member): Promise<void>
  close(): Promise<void>
}

/** A relay, a hub and their peers. One has pins in its options, the other provers pin at the first meeting, and the rest only mark. */
export async function startNetwork (tally: Tally): Promise<Network> {
  const root = await mkdtemp(join(tmpdir(), 'soak-traffic-'))
  const keys = await Promise.all(Array.from({ length: 2 + PEERS }, async () => generateKeyPair('Ed25519')))
  const fingerprints = Object.fromEntries(await Promise.all(keys.slice(0, PROVERS).map(async key => [String(peerIdFromPrivateKey(key)), await fingerprintOf(key)])))

  function create (i: number, role: MemberInit['role'], relay?: Member): Member {
    const policy: PostQuantumPolicyInit = { require: i % 2 === 0 ? 'always' : 'known-peers', pins: i === 3 ? fingerprints : undefined }

    return new Member({ name: `${role} ${i}`, role, privateKey: keys[i], directory: join(root, String(i)), policy, fingerprints, relay, tally })
  }

  const relay = create(0, 'relay')
  const hub = create(1, 'hub')
  const peers = Array.from({ length: PEERS }, (_, i) => create(2 + i, 'peer', relay))

  async function each (members: Member[], action: 'start' | 'stop'): Promise<void> {
    await Promise.all(members.map(async member => member[action]().catch(err => { tally.fault(`the ${action} of ${member.name}`, err) })))
  }

  await relay.start()
  await hub.start()
  await each(peers, 'start')

  return {
    relay,
    hub,
    peers,
    async restart (member) {
      const others = member === relay ? peers : []

      await each([member, ...others], 'stop')
      await each([member], 'start')
      await each(others, 'start')
      tally.restarts += 1 + others.length
    },
    async close () {
      await each(peers, 'stop')
      await each([relay, hub], 'stop')
      await rm(root, { recursive: true })
    }
  }
}
