import type { Connection } from '@libp2p/interface'

/** The part of libp2p's connection manager that every dial passes. */
export interface ConnectionOpener {
  openConnection(target: unknown, options?: { priority?: number }): Promise<Connection>
}

/** `node.dial` has a higher priority than this. Services don't, and their dials must not count, since they open streams to any stranger. */
const SERVICE_PRIORITY = 50

/** If a peer has dialed in, `node.dial` returns that connection and makes no new one. This calls `onReuse` when that happens. */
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
