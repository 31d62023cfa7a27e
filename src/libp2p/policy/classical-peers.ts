import type { ClassicalPeer } from './interface.ts'
import type { Connection } from '@libp2p/interface'

const MAX_DEPARTED = 4096

interface ConnectedPeer {
  /** The peer's open connections that aren't post-quantum, with the newest last. */
  connections: Connection[]

  /** Whether a post-quantum connection has opened since the newest of them. */
  upgraded: boolean
}

/**
 * Tracks the peers that have an open classical connection, or whose last connection was classical. Unverified connections count
 * too. Departed peers have their own list, so that a flood of them can't push out a connected peer.
 */
export class ClassicalPeers {
  readonly #connected = new Map<string, ConnectedPeer>()
  /** The oldest is first. An entry holds no `Connection`, since that would keep its buffers alive. */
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
