import { setTimeout } from 'node:timers/promises'

export interface Memory {
  /** The JavaScript heap and the buffers outside it, in MB. */
  live: number
  /** The resident set, in MB. It includes what the allocators keep for reuse. */
  resident: number
}

/** The memory in use after collection. Buffers are freed a little after their owners, so it takes a few rounds. */
export async function measureMemory (): Promise<Memory> {
  if (globalThis.gc == null) {
    throw new Error('the soak needs node --expose-gc, which npm run soak passes')
  }

  for (let round = 0; round < 3; round++) {
    globalThis.gc()
    await setTimeout(20)
  }

  const { heapUsed, external, rss } = process.memoryUsage()

  return { live: (heapUsed + external) / 1e6, resident: rss / 1e6 }
}

/**
 * The memory once it is at most `limit` MB, or after a minute. With any encrypter,
 * libp2p's time-outs keep a stopped node and its connections in memory for some seconds.
 */
export async function settledMemory (limit: number): Promise<Memory> {
  let memory = await measureMemory()

  for (let seconds = 0; memory.live > limit && seconds < 60; seconds++) {
    await setTimeout(1000)
    memory = await measureMemory()
  }

  return memory
}
