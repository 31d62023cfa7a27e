import { InvalidConfigError } from '../errors.ts'
import { printWarning } from '../options/warn.ts'
import type { Logger } from '@libp2p/interface'

/** A node's warnings. Each is given once, and kept for the policy's report. */
export class Warnings {
  readonly #log: Logger
  readonly #given = new Map<string, string>()
  readonly #listeners = new Set<(message: string) => void>()

  constructor (log: Logger) {
    this.#log = log
  }

  /** Takes an `onWarning` option. Without any, warnings go to the console. */
  redirect (listener: ((message: string) => void) | undefined): void {
    if (listener != null && typeof listener !== 'function') {
      throw new InvalidConfigError('onWarning must be a function')
    }

    if (listener != null) {
      this.#listeners.add(listener)
    }
  }

  /** Only the first of each `kind` is given, so that a fault which repeats can't flood a log. */
  readonly add = (message: string, kind = message): void => {
    if (this.#given.has(kind)) {
      return
    }

    this.#given.set(kind, message)
    this.#log.error('warning: %s', message)

    // The warning waits a moment, since a component that libp2p constructs later may have an `onWarning` option.
    queueMicrotask(() => {
      for (const listener of this.#listeners.size > 0 ? this.#listeners : [printWarning]) {
        listener(message)
      }
    })
  }

  list (): string[] {
    return [...this.#given.values()]
  }
}
