import type { Connection } from '@libp2p/interface'

/** The part of libp2p's transport manager that makes one connection to one address. */
export interface Dialer {
  dial(...args: unknown[]): Promise<Connection>
}

const lostBets = new WeakSet<Error>()

/** Says that a dial failed only because it was pipelined, and that the next one won't be. */
export function askForRedial (err: Error): Error {
  lostBets.add(err)

  return err
}

/** Dials such an address once more, within the same time limit, so that the caller sees no failure. */
export function redialWhenAsked (dialer: Dialer): void {
  const dial = dialer.dial.bind(dialer)

  dialer.dial = async (...args) => {
    try {
      return await dial(...args)
    } catch (err) {
      if (!lostBets.delete(err as Error)) {
        throw err
      }

      return dial(...args)
    }
  }
}
