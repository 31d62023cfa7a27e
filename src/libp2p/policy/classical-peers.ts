import type { ClassicalPeer } from './interface.ts'
import type { Connection } from '@libp2p/interface'

const MAX_DEPARTED = 4096

interface ConnectedPeer {
  /** Those that aren't post-quantum, with the newest last. */
  connections: Connection[]

  /** Whether a post-quantum connection has opened since the newest of them. */
  upgraded: boolean
}

/**
 * The peers that have a connection which isn't post-quantum, or whose latest wasn't.
 * Those that left are kept apart, so that a flood of them hides no other.
 */
export class ClassicalPeers {
  readonly #connected = new Map<string, ConnectedPeer>()
  /** The oldest is first. It holds no connection, which would keep its buffers alive. */
  readonly #departed = new Map<string, ClassicalPeer>()

  get size (): number {
    return this.#connected.size + this.#departed.size
  }

  onOpen (connection: Connection, postQuantum: boolean): void {
    const id = connection.remotePeer.toString()
    const peer = this.#connected.get(id)

    this.#departed.delete(id)

    if (!postQuantum) {
      this.#connected.delete(id)
      this.#connected.set(id, { connections: [...peer?.connections ?? [], connection], upgraded: false })
    } else if (peer != null) {
      peer.upgraded = true
    }
  }

  onClose (connection: Connection): void {
    const id = connection.remotePeer.toString()
    const peer = this.#connected.get(id)

    if (peer == null) {
      return
    }

    peer.connections = peer.connections.filter(other => other !== connection)

    if (peer.connections.length === 0) {
      this.#connected.delete(id)

      if (!peer.upgraded) {
        this.#departed.set(id, seenNow(connection))
      }
    }

    if (this.#departed.size > MAX_DEPARTED) {
      this.#departed.delete(this.#departed.keys().next().value as string)
    }
  }

  /** The most recently seen is first. */
  list (): ClassicalPeer[] {
    const departed = [...this.#departed.values()].map(peer => ({ ...peer }))
    const connected = [...this.#connected.values()].map(({ connections }) => seenNow(connections[connections.length - 1]))

    return [...departed, ...connected].reverse()
  }
}

function seenNow ({ remotePeer, encryption, remoteAddr }: Connection): ClassicalPeer {
  return { peerId: remotePeer, protocol: String(encryption), remoteAddr, lastSeen: Date.now() }
}
