import { registerConnectionMetrics } from './metrics.ts'
import type { ConnectionMetrics } from './metrics.ts'
import type { Connection, Libp2pEvents, Metrics, TypedEventTarget } from '@libp2p/interface'

export interface ConnectionWatcher {
  onOpen(connection: Connection): void
  onClose(connection: Connection): void
}

/** Counts a node's connections by their encryption, those that never reach our encrypters too. */
export class OpenConnections {
  readonly open = new Set<Connection>()
  readonly #watchers: readonly ConnectionWatcher[]
  readonly #metrics: ConnectionMetrics | undefined

  constructor (events: TypedEventTarget<Libp2pEvents> | undefined, metrics: Metrics | undefined, watchers: readonly ConnectionWatcher[]) {
    this.#watchers = watchers

    // An encrypter that is used without a node has no events.
    this.#metrics = events && registerConnectionMetrics(metrics)

    events?.addEventListener('connection:open', event => { this.#onOpen(event.detail) })
    events?.addEventListener('connection:close', event => { this.#onClose(event.detail) })
  }

  /** Starts the series at 0, so that a share of post-quantum connections reads as 0 and not as missing. */
  expect (encryption: string): void {
    this.#metrics?.open.increment({ [encryption]: 0 })
    this.#metrics?.opened.increment({ [encryption]: 0 })
  }

  #onOpen (connection: Connection): void {
    const one = { [String(connection.encryption)]: 1 }

    this.open.add(connection)
    this.#metrics?.open.increment(one)
    this.#metrics?.opened.increment(one)
    this.#watchers.forEach(watcher => { watcher.onOpen(connection) })

    // libp2p announces a connection that closed during its upgrade, and then never announces its close.
    if (['closed', 'aborted', 'reset'].includes(connection.status)) {
      this.#onClose(connection)
    }
  }

  #onClose (connection: Connection): void {
    if (this.open.delete(connection)) {
      this.#metrics?.open.decrement({ [String(connection.encryption)]: 1 })
      this.#watchers.forEach(watcher => { watcher.onClose(connection) })
    }
  }
}
