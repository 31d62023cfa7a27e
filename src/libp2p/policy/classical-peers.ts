import type { ClassicalPeer } from './interface.ts'
import type { Connection } from '@libp2p/interface'

const MAX_DEPARTED = 4096

/** The peers whose latest connection was classical. Those that left are kept apart, so that a flood of them hides no other. */
export class ClassicalPeers {
  readonly #connected = new Map<string, Connection>()
  /** The oldest is first. It holds no connection, which would keep its buffers alive. */
  readonly #departed = new Map<string, ClassicalPeer>()

  get size (): number {
    return this.#connected.size + this.#departed.size
  }

  onOpen (connection: Connection, postQuantum: boolean): void {
    const id = connection.remotePeer.toString()

    this.#departed.delete(id)
    this.#connected.delete(id)

    if (!postQuantum) {
      this.#connected.set(id, connection)
    }
  }

  onClose (connection: Connection): void {
    const id = connection.remotePeer.toString()

    if (this.#connected.get(id) === connection) {
      this.#connected.delete(id)
      this.#departed.set(id, seenNow(connection))
    }

    if (this.#departed.size > MAX_DEPARTED) {
      this.#departed.delete(this.#departed.keys().next().value as string)
    }
  }

  /** The most recently seen is first. */
  list (): ClassicalPeer[] {
    return [...[...this.#departed.values()].map(peer => ({ ...peer })), ...[...this.#connected.values()].map(seenNow)].reverse()
  }
}

function seenNow ({ remotePeer, encryption, remoteAddr }: Connection): ClassicalPeer {
  return { peerId: remotePeer, protocol: String(encryption), remoteAddr, lastSeen: Date.now() }
}
