import { sleep } from './rounds.ts'

/** `external` has the array buffers. Some are freed only after a second collection. */
export async function liveBytes (): Promise<number> {
  if (globalThis.gc == null) {
    throw new Error('measuring memory needs node --expose-gc')
  }

  for (let i = 0; i < 3; i++) {
    await sleep(1)
    globalThis.gc()
  }

  const { heapUsed, external } = process.memoryUsage()

  return heapUsed + external
}
