// One end of the tunnel's tests, which drive it by its methods. The same class runs in a page and on Node.
import { circuitRelayTransport } from '@libp2p/circuit-relay-v2'
import { identify } from '@libp2p/identify'
import { noise as stockNoise } from '@libp2p/noise'
import { webRTC, webRTCDirect } from '@libp2p/webrtc'
import { webSockets } from '@libp2p/websockets'
import { yamux } from '@libp2p/yamux'
import { multiaddr } from '@multiformats/multiaddr'
import { createLibp2p } from 'libp2p'
import { noise, noiseHFS, postQuantumPolicy } from 'libp2p-noise-hfs'
import { readAll } from '../../fixtures/async.ts'
import { patterned } from '../../fixtures/bytes.ts'
import { redialIfLost } from '../../fixtures/upgrades.ts'
import type { Connection, Libp2p } from '@libp2p/interface'

export interface PeerInit {
  /** `strict` has a policy that always requires post-quantum, and `lenient` has none. */
  kind: 'strict' | 'lenient' | 'stock'
  listen: string[]
}

export interface Arrival {
  bytes: number
  intact: boolean
  error?: string
}

const ECHO = '/test/echo/1.0.0'
const SINK = '/test/sink/1.0.0'

// Browsers ignore `bindAddress`.
const rtcConfiguration = { iceServers: [], bindAddress: '127.0.0.1' }

export class Peer {
  #node?: Libp2p
  #arrival?: Arrival

  /** The open WebRTC connections, as the node's events tell them. */
  #connections: Connection[] = []

  async start ({ kind, listen }: PeerInit): Promise<string[]> {
    this.#node = await createLibp2p({
      addresses: { listen },
      transports: [webSockets(), circuitRelayTransport(), webRTC({ rtcConfiguration }), webRTCDirect({ rtcConfiguration })],
      connectionEncrypters: kind === 'stock' ? [stockNoise()] : [noiseHFS(), noise()],
      streamMuxers: [yamux()],
      connectionGater: { denyDialMultiaddr: () => false },
      connectionManager: { inboundConnectionThreshold: 1000 },
      // Its pings would end a connection that the other end's close had left open.
      connectionMonitor: { enabled: false },
      services: { identify: identify(), ...kind === 'strict' && { policy: postQuantumPolicy({ require: 'always' }) } }
    })

    this.#node.addEventListener('connection:open', ({ detail }) => {
      if (detail.remoteAddr.toString().includes('/webrtc')) {
        this.#connections.push(detail)
      }
    })

    this.#node.addEventListener('connection:close', ({ detail }) => {
      this.#connections = this.#connections.filter(connection => connection !== detail)
    })

    await this.#node.handle(SINK, async stream => { this.#arrival = judge(await readAll(stream)) })
    await this.#node.handle(ECHO, async stream => {
      for await (const chunk of stream) {
        stream.send(chunk)
      }

      await stream.close()
    })

    return this.#node.getMultiaddrs().map(String)
  }

  async stop (): Promise<void> {
    await this.#node?.stop()
  }

  async dial (address: string): Promise<void> {
    await redialIfLost(this.#node as Libp2p, async () => this.#node?.dial(multiaddr(address)))
  }

  async connections (): Promise<Array<Pick<Connection, 'direction' | 'encryption' | 'direct'> & { limited: boolean }>> {
    return this.#connections.map(({ direction, encryption, direct, limits }) => ({ direction, encryption, direct, limited: limits != null }))
  }

  async echo (length: number): Promise<Arrival> {
    const stream = await this.#latest.newStream(ECHO)
    const echoed = readAll(stream, length)

    stream.send(patterned(length))

    const arrival = judge(await echoed)

    await stream.close()

    return arrival
  }

  /** Closes the connection in the same turn as the write. */
  async sendAndClose (length: number): Promise<void> {
    const stream = await this.#latest.newStream(SINK)

    stream.send(patterned(length))
    await this.#latest.close()
  }

  async abort (): Promise<void> {
    this.#latest.abort(new Error('aborted by the test'))
  }

  /** What `sendAndClose` at the other end has delivered. */
  async arrival (): Promise<Arrival | undefined> {
    return this.#arrival
  }

  get #latest (): Connection {
    return this.#connections[this.#connections.length - 1]
  }
}

function judge ({ data, error }: { data: Uint8Array, error?: Error }): Arrival {
  const expected = patterned(data.length)

  return { bytes: data.length, intact: data.every((byte, i) => byte === expected[i]), ...error && { error: String(error) } }
}
