// Which connections of a transport with its own encryption try the tunnel.
import { findAttempt } from '../../attempt.ts'
import { TUNNEL_PROTOCOL } from '../../protocols.ts'
import { HYBRID, strengthOf } from '../dial-order.ts'
import { WEBRTC_MUXER, waitBeforeStop } from './closing.ts'
import { discard } from './native-streams.ts'
import { upgradeThroughTunnel } from './upgrade.ts'
import type { Encrypted } from './upgrade.ts'
import type { Attempt } from '../../attempt.ts'
import type { NodeSecurity } from '../../node-security.ts'
import type {
  Connection, ConnectionEncrypter, Libp2pEvents, MessageStream, MultiaddrConnection, PeerId, SecureConnectionOptions, Startable, StreamHandler,
  StreamMuxerFactory, TypedEventTarget, Upgrader
} from '@libp2p/interface'

const NATIVE = Symbol('native')

/** What a transport gives the upgrader. */
export interface UpgradeOptions extends SecureConnectionOptions {
  skipEncryption?: boolean
  initiator?: boolean
  muxerFactory?: StreamMuxerFactory

  /** The transport's own `muxerFactory`, while the upgrade is an ordinary one to libp2p. */
  [NATIVE]?: StreamMuxerFactory
}

type Encrypt = (this: Upgrader, stream: MessageStream, options: UpgradeOptions) => Promise<Encrypted>

/** The private parts of libp2p's upgrader. Its components are all there, even if a program gives an encrypter only some. */
interface PrivateUpgrader extends Upgrader {
  _encryptInbound: Encrypt
  _encryptOutbound: Encrypt
  components: {
    events: TypedEventTarget<Libp2pEvents>
    transportManager: Startable
    registrar: {
      getProtocols(): string[]
      handle(protocol: string, handler: StreamHandler): Promise<void>
    }
  }
}

const SIGNALING_PROTOCOL = '/webrtc-signaling/0.0.1'

export class Tunnels {
  readonly #node: NodeSecurity
  readonly #upgrader: PrivateUpgrader
  /** The connections on which identify has listed WebRTC, but not the tunnel. */
  readonly #lacking = new WeakSet<Connection>()
  /** One for each tunnel that is open, or still delivers. */
  readonly #endings = new Set<Promise<void>>()

  /** There are no tunnels where libp2p lacks the private parts, or doesn't let them be replaced. */
  static attach (node: NodeSecurity, upgrader: Upgrader & Partial<PrivateUpgrader>): Tunnels | undefined {
    const tunnels = new Tunnels(node, upgrader as PrivateUpgrader)

    if (upgrader.components == null || !tunnels.#wrap('_encryptInbound') || !tunnels.#wrap('_encryptOutbound')) {
      return undefined
    }

    const { events, transportManager } = upgrader.components

    events.addEventListener('peer:identify', ({ detail: { connection, protocols } }) => {
      if (hasWebRTCWithoutTunnel(protocols)) {
        tunnels.#lacking.add(connection)
      }
    })
    waitBeforeStop(node, transportManager, tunnels.#endings)
    node.tunnels = tunnels

    return tunnels
  }

  private constructor (node: NodeSecurity, upgrader: PrivateUpgrader) {
    this.#node = node
    this.#upgrader = upgrader
  }

  /** Makes identify list the tunnel on a node that has WebRTC. A peer that doesn't find it there won't try it. */
  advertise (): void {
    const { registrar } = this.#upgrader.components

    if (hasWebRTCWithoutTunnel(registrar.getProtocols()) && this.#hybrids().size > 0) {
      // The handler only puts the id in that list. It runs on a connection that is already open, where it is too late for a
      // tunnel.
      registrar.handle(TUNNEL_PROTOCOL, discard).catch(() => {})
    }
  }

  /** The options that make libp2p's upgrade try the tunnel, or `undefined` if the connection stays native. */
  async optionsFor (attempt: Attempt, options: UpgradeOptions): Promise<UpgradeOptions | undefined> {
    const { muxerFactory, remotePeer, signal } = options
    const node = this.#node
    const { prologue, binding } = node.protections

    if (muxerFactory == null || remotePeer == null || this.isRuledOut(attempt)) {
      return undefined
    }

    const alwaysTries = attempt.direction === 'inbound' || muxerFactory.protocol === WEBRTC_MUXER

    // A tunnel costs QUIC its independent streams. So a dialer asks for one only if the native connection could be refused.
    // That is always so for a node with an identity, since any peer may have pinned it.
    if (alwaysTries || prologue || binding || node.identity != null || await node.dialPlanner?.needsTunnel(node, attempt, signal)) {
      return { ...options, skipEncryption: false, muxerFactory: undefined, [NATIVE]: muxerFactory }
    }
  }

  /** Whether this node has no tunnel, or the peer has said that it has none. */
  isRuledOut ({ peerId, remoteAddr }: Attempt): boolean {
    // Only identify's list shows that a peer has no tunnel. A relayed connection on /noise doesn't show it, since the relay
    // may have stripped the offer of the hybrid.
    const signaledOver = String(remoteAddr).includes('/webrtc/')
      ? [...this.#node.connections.open].findLast(({ remotePeer }) => remotePeer.equals(peerId))
      : undefined

    return this.#hybrids().size === 0 || (signaledOver != null && this.#lacking.has(signaledOver))
  }

  /** The entries of libp2p's list that can run in a tunnel. */
  #hybrids (): Map<string, ConnectionEncrypter> {
    const encrypters = this.#node.encrypters(this.#upgrader)
    const isOn = this.#upgrader.getStreamMuxers().size > 0 && encrypters.every(({ own }) => own?.config.tunnel !== false)
    const entries = isOn ? [...this.#upgrader.getConnectionEncrypters()] : []

    return new Map(entries.filter((_, i) => strengthOf(encrypters[i]) === HYBRID))
  }

  #wrap (method: '_encryptInbound' | '_encryptOutbound'): boolean {
    const upgrader = this.#upgrader
    const original = upgrader[method]

    const encrypt: Encrypt = async (stream, { [NATIVE]: muxerFactory, ...options } = {}) => {
      if (muxerFactory == null) {
        return original.call(upgrader, stream, options)
      }

      const attempt = findAttempt(stream, options) as Attempt
      const hybrids = this.#hybrids()

      return upgradeThroughTunnel({
        node: this.#node,
        attempt,
        outer: stream as MultiaddrConnection,
        muxerFactory,
        encrypters: this.#node.encrypters(upgrader),
        hybrids,
        options: { ...options, remotePeer: attempt.peerId as PeerId },
        encryptInbound: original.bind(Object.create(upgrader, { connectionEncrypters: { value: hybrids } })),
        onOpen: ending => {
          this.#endings.add(ending)
          void ending.then(() => this.#endings.delete(ending))
        }
      })
    }

    return original != null && Reflect.set(upgrader, method, encrypt)
  }
}

function hasWebRTCWithoutTunnel (protocols: string[]): boolean {
  return protocols.includes(SIGNALING_PROTOCOL) && !protocols.includes(TUNNEL_PROTOCOL)
}
