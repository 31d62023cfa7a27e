import { attemptOfConnection } from './attempt.ts'
import { protectionOf } from './key-exchange.ts'
import type { ConnectionMetrics } from './metrics.ts'
import type { Connection, Libp2pEvents, TypedEventTarget } from '@libp2p/interface'

export interface ConnectionWatcher {
  onOpen(connection: Connection): void
  onClose(connection: Connection): void
}

/** Counts a node's connections by their encryption and their protection. That includes connections that our encrypters never see. */
export class OpenConnections {
  readonly open = new Set<Connection>()
  readonly #watchers: readonly ConnectionWatcher[]
  readonly #metrics: ConnectionMetrics | undefined

  constructor (events: TypedEventTarget<Libp2pEvents> | undefined, metrics: ConnectionMetrics | undefined, watchers: readonly ConnectionWatcher[]) {
    this.#watchers = watchers
    this.#metrics = metrics

    events?.addEventListener('connection:open', event => { this.#onOpen(event.detail) })
    events?.addEventListener('connection:close', event => { this.#onClose(event.detail) })
  }

  /** Starts the series at 0, so that a share of post-quantum connections reads as 0 and not as missing. */
  expect (encryption: string): void {
    this.#metrics?.open.increment({ [encryption]: 0 })
    this.#metrics?.opened.increment({ [encryption]: 0 })
  }

  #onOpen (connection: Connection): void {
    this.open.add(connection)
    this.#metrics?.open.increment(byEncryption(connection))
    this.#metrics?.opened.increment(byEncryption(connection))
    this.#metrics?.openByProtection.increment(byProtection(connection))
    this.#watchers.forEach(watcher => { watcher.onOpen(connection) })

    // libp2p announces a connection that closed during its upgrade, and then never announces its close.
    if (['closed', 'aborted', 'reset'].includes(connection.status)) {
      this.#onClose(connection)
    }
  }

  #onClose (connection: Connection): void {
    if (this.open.delete(connection)) {
      this.#metrics?.open.decrement(byEncryption(connection))
      this.#metrics?.openByProtection.decrement(byProtection(connection))
      this.#watchers.forEach(watcher => { watcher.onClose(connection) })
    }
  }
}

function byEncryption ({ encryption }: Connection): Record<string, number> {
  return { [String(encryption)]: 1 }
}

function byProtection (connection: Connection): Record<string, number> {
  return { [protectionOf(attemptOfConnection(connection).keyExchange)]: 1 }
}
