// libp2p tells the caller of `dial` why an address failed only if it was the only one, and only if time was left.
import { TimeoutError } from '@libp2p/interface'
import type { Attempt } from '../attempt.ts'

/** libp2p hands `onProgress` down from the caller of `dial` to the upgrader, so an attempt can travel back up through it. */
export interface DialOptions {
  onProgress?(event: Pick<CustomEvent, 'type' | 'detail'>): void
}

/** The part of libp2p's connection manager that every dial passes. */
export interface ConnectionOpener {
  openConnection(target: unknown, options?: DialOptions): Promise<unknown>
}

const ATTEMPT = 'attempt'

/** It is told as the attempt starts, since libp2p passes nothing on once the time is up. */
export function tellDialer (options: DialOptions | undefined, attempt: Attempt): void {
  options?.onProgress?.({ type: ATTEMPT, detail: attempt })
}

/** Adds the reasons why the dial's upgrades failed to "All multiaddr dials failed", and to a time-out. */
export function nameCauses (opener: ConnectionOpener): void {
  const open = opener.openConnection.bind(opener)

  opener.openConnection = async (target, options) => {
    const attempts: Attempt[] = []
    const onProgress: DialOptions['onProgress'] = event => event.type === ATTEMPT ? attempts.push(event.detail) : options?.onProgress?.(event)

    return open(target, { ...options, onProgress }).catch(async err => {
      if (err?.name !== 'AggregateError' && err?.name !== 'TimeoutError') {
        throw err
      }

      // libp2p gives up just before the upgrade that was running has failed.
      await new Promise(resolve => setTimeout(resolve, 0))

      const reasons = new Set(attempts.flatMap(({ failure }) => failure?.message ?? []))
      const message = `${err.message}: ${[...reasons].join('; ')}`

      if (reasons.size === 0) {
        throw err
      }

      throw err.errors == null ? new TimeoutError(message) : new AggregateError(err.errors, message)
    })
  }
}
