import { circuitRelayServer, circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { peerIdFromPrivateKey } from '@libp2p/peer-id'
import { tcp } from '@libp2p/tcp'
import { webRTC, webRTCDirect } from '@libp2p/webrtc'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { LevelDatastore } from 'datastore-level'
import { createLibp2p } from 'libp2p'
import { mlDsaIdentity } from '../../../src/identity/index.ts'
import { noise, noiseHFS, postQuantumPolicy, securityOf } from '../../../src/index.ts'
import { LOOPBACK_ONLY, freeUdpPort } from '../../fixtures/transports.ts'
import { onUpgrade } from '../../fixtures/upgrades.ts'
import { keyOf } from '../../libp2p/policy/marks.ts'
import { crypto } from '../options.ts'
import { TIMEOUT_MS, inTime } from '../wait.ts'
import type { Path, Tally } from './tally.ts'
import type { PostQuantumPolicy, PostQuantumPolicyInit } from '../../../src/index.ts'
import type { Connection, Libp2p, PeerId, PrivateKey, Stream } from '@libp2p/interface'
import type { Multiaddr } from '@multiformats/multiaddr'

export const PROTOCOL = '/soak/traffic/1.0.0'

export function pathOf (address: Multiaddr): Path {
  const names = address.getComponents().map(({ name }) => name)
  const paths = { webrtc: 'webrtc', 'p2p-circuit': 'relay', 'webrtc-direct': 'webrtc-direct', ws: 'websocket' } as const

  return Object.entries(paths).find(([name]) => names.includes(name))?.[1] ?? 'tcp'
}

export interface MemberInit {
  name: string
  privateKey: PrivateKey
  directory: string
  policy: PostQuantumPolicyInit
  /** The fingerprint of each peer that proves an ML-DSA key. */
  fingerprints: Record<string, string>
  /** A peer listens on every path but WebRTC Direct, and the hub on that alone. */
  role: 'relay' | 'hub' | 'peer'
  relay?: Member
  tally: Tally
}

/** A node that keeps its identity and its datastore through restarts, and checks each connection that it opens. */
export class Member {
  readonly name: string
  readonly peerId: PeerId
  node!: Libp2p<{ policy: PostQuantumPolicy }>
  isUp = false
  stops = 0
  /** Takes the next stream of each peer. */
  readonly awaited = new Map<string, (stream: Stream, connection: Connection) => void>()
  /** How many WebRTC connections with each peer have reached the upgrader. */
  readonly upgrades = new Map<string, number>()

  readonly #init: MemberInit
  #datastore!: LevelDatastore
  readonly #met = new Map<string, PeerId>()

  constructor (init: MemberInit) {
    this.#init = init
    this.name = init.name
    this.peerId = peerIdFromPrivateKey(init.privateKey)
  }

  async start (): Promise<void> {
    const { privateKey, directory, policy, fingerprints, role, tally } = this.#init

    this.#datastore = new LevelDatastore(directory)
    await this.#datastore.open()

    const node = this.node = await createLibp2p({
      start: false,
      privateKey,
      datastore: this.#datastore,
      addresses: { listen: await this.#listenAddresses() },
      transports: role === 'relay'
        ? [tcp()]
        : [tcp(), webSockets(), circuitRelayTransport({ reservationCompletionTimeout: TIMEOUT_MS }), webRTC({ rtcConfiguration: LOOPBACK_ONLY }), webRTCDirect({ rtcConfiguration: LOOPBACK_ONLY })],
      connectionEncrypters: [noiseHFS({ crypto, identity: String(this.peerId) in fingerprints ? mlDsaIdentity() : undefined }), noise({ crypto })],
      streamMuxers: [yamux()],
      // The defaults would turn away so many connections from one host, and drop some on a busy machine.
      connectionMonitor: { abortConnectionOnPingFailure: false },
      connectionManager: {
        inboundConnectionThreshold: 1e6,
        maxIncomingPendingConnections: 1e6,
        addressDialTimeout: TIMEOUT_MS,
        inboundUpgradeTimeout: TIMEOUT_MS,
        inboundStreamProtocolNegotiationTimeout: TIMEOUT_MS
      },
      services: {
        identify: identify(),
        policy: postQuantumPolicy({ ...policy, onWarning: warning => { tally.fault(this.name, `warned: ${warning}`) } }),
        ...(role === 'relay' ? { relay: circuitRelayServer({ reservations: { applyDefaultLimit: false } }) } : {})
      }
    })

    onUpgrade(node, (_outer, { remotePeer }) => this.upgrades.set(String(remotePeer), (this.upgrades.get(String(remotePeer)) ?? 0) + 1))
    node.addEventListener('connection:open', ({ detail }) => { this.#checkSecurity(detail) })

    for (const type of ['refusal', 'downgrade'] as const) {
      node.services.policy.addEventListener(type, ({ detail }) => { tally.fault(`${this.name} (${node.status})`, `${type} of an honest peer: ${JSON.stringify(detail)}`) })
    }

    await node.handle(PROTOCOL, (stream, connection) => {
      // A handler can run after its connection has closed, when the peer's next one is already waiting.
      if (connection.status === 'open') {
        this.awaited.get(String(connection.remotePeer))?.(stream, connection)
      }
    })

    if (!await this.#hasAllMarks()) {
      tally.fault(this.name, 'a restart lost a mark')
    }

    await inTime('a start', Promise.resolve(node.start()))
    this.isUp = true
  }

  async stop (): Promise<void> {
    const { policy } = this.node.services

    this.isUp = false
    this.stops++

    try {
      const { bytes, classicalPeers } = await policy.report()

      if (bytes.classical + bytes.unverified + classicalPeers.length > 0) {
        this.#init.tally.fault(this.name, `reports what is not post-quantum: ${JSON.stringify({ bytes, classicalPeers })}`)
      }
    } finally {
      await inTime('a stop', Promise.resolve(this.node.stop())).finally(async () => this.#datastore.close())
    }
  }

  addressOn (path: Path): Multiaddr {
    const address = this.node.getMultiaddrs().find(each => pathOf(each) === path)

    if (address == null) {
      throw new Error(`${this.name} has no address on ${path}`)
    }

    return address
  }

  async #listenAddresses (): Promise<string[]> {
    const { role, relay } = this.#init

    if (role === 'hub') {
      return [`/ip4/127.0.0.1/udp/${await freeUdpPort()}/webrtc-direct`]
    }

    return ['/ip4/127.0.0.1/tcp/0', ...relay == null ? [] : ['/ip4/127.0.0.1/tcp/0/ws', `${relay.addressOn('tcp')}/p2p-circuit`, '/webrtc']]
  }

  /** Whether every peer that has ever connected is marked on disk. It is asked before the node can meet one again. */
  async #hasAllMarks (): Promise<boolean> {
    return (await Promise.all([...this.#met.values()].map(async peerId => this.#datastore.has(keyOf(peerId))))).every(Boolean)
  }

  #checkSecurity (connection: Connection): void {
    const { fingerprints, tally } = this.#init
    const { postQuantum, fingerprint } = securityOf(connection)
    const expected = String(this.peerId) in fingerprints ? fingerprints[String(connection.remotePeer)] : undefined

    if (this.isUp) {
      this.#met.set(String(connection.remotePeer), connection.remotePeer)
    }

    if (!postQuantum || fingerprint !== expected) {
      tally.fault(this.name, `${connection.remoteAddr} is reported as ${JSON.stringify(securityOf(connection))}`)
    }
  }
}
