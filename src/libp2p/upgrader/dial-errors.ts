// libp2p hides why an address failed if a dial tried several, or if it timed out. This file puts those causes in the error.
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

/** Hands the attempt to `nameCauses`. That happens as the attempt starts, because libp2p passes no event on after a time-out. */
export function tellDialer (options: DialOptions | undefined, attempt: Attempt): void {
  options?.onProgress?.({ type: ATTEMPT, detail: attempt })
}

/** Adds each address's reason to "All multiaddr dials failed", and each upgrade's to a time-out. */
export function nameCauses (opener: ConnectionOpener): void {
  const open = opener.openConnection.bind(opener)

  opener.openConnection = async (target, options) => {
    const attempts: Attempt[] = []
    const onProgress: DialOptions['onProgress'] = event => event.type === ATTEMPT ? attempts.push(event.detail) : options?.onProgress?.(event)

    return open(target, { ...options, onProgress }).catch(async err => {
      const explain = (causes: Error[]): string => `${err.message}: ${[...new Set(causes.map(({ message }) => message))].join('; ')}`

      if (err instanceof AggregateError) {
        throw new AggregateError(err.errors, explain(err.errors))
      }

      // Any other reason of the caller's signal stays as it is.
      if (err instanceof DOMException && err.name === 'TimeoutError') {
        // libp2p gives up just before the upgrade that was running has failed.
        await new Promise(resolve => setTimeout(resolve, 0))

        const failures = attempts.flatMap(({ failure }) => failure ?? [])

        throw failures.length > 0 ? new DOMException(explain(failures), err.name) : err
      }

      throw err
    })
  }
}
