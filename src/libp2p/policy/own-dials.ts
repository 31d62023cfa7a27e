import type { Connection } from '@libp2p/interface'

/** The part of libp2p's connection manager that every dial passes. */
export interface ConnectionOpener {
  openConnection(target: unknown, options?: { priority?: number }): Promise<Connection>
}

/** `node.dial` asks for more than this. Services don't, and they open streams to any stranger who has connected. */
const SERVICE_PRIORITY = 50

/** `node.dial` makes no connection to a peer that has dialed in. This tells of such a call, with the connection that it gave. */
export function watchReuse (opener: ConnectionOpener, onReuse: (connection: Connection) => void): void {
  const open = opener.openConnection.bind(opener)

  opener.openConnection = async (target, options) => {
    const connection = await open(target, options)

    if (connection.direction === 'inbound' && (options?.priority ?? 0) > SERVICE_PRIORITY) {
      onReuse(connection)
    }

    return connection
  }
}
