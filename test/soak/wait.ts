import { setTimeout as sleep } from 'node:timers/promises'

/** Longer than WebRTC takes to notice that its peer is gone. Whatever takes longer than this hangs. */
export const PATIENCE_MS = 120_000

/** For libp2p's time-outs in the traffic. Their timers keep a stopped node in memory, so it is no longer than it has to be. */
export const TIMEOUT_MS = 30_000

export class HangError extends Error {
  override name = 'HangError'
}

export async function inTime <T> (what: string, promise: Promise<T>): Promise<T> {
  const late = Promise.withResolvers<never>()
  const timer = setTimeout(() => { late.reject(new HangError(`waited in vain for ${what}`)) }, PATIENCE_MS)

  return Promise.race([promise, late.promise]).finally(() => { clearTimeout(timer) })
}

export async function waitFor (what: string, condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS

  while (!await condition()) {
    if (performance.now() > deadline) {
      throw new HangError(`waited in vain for ${what}`)
    }

    await sleep(20)
  }
}
