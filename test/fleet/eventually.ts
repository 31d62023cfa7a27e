import { setTimeout as sleep } from 'node:timers/promises'

/** Repeats `check` until it stops throwing, and throws its last error after 30 s. */
export async function eventually <T> (check: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + 30_000

  while (true) {
    try {
      return await check()
    } catch (err) {
      if (Date.now() > deadline) {
        throw err
      }

      await sleep(100)
    }
  }
}
