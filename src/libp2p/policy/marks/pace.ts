const SLICE_MS = 10

/** Runs `step` on each item, and yields to the event loop every few milliseconds. Awaiting a store in memory would never yield. */
export async function forEachPaced <T> (
  items: Iterable<T> | AsyncIterable<T>, step: (item: T) => unknown, signal?: AbortSignal
): Promise<void> {
  let sliceStart = performance.now()

  for await (const item of items) {
    signal?.throwIfAborted()
    await step(item)

    if (performance.now() - sliceStart > SLICE_MS) {
      await new Promise(resolve => setTimeout(resolve, 0))
      sliceStart = performance.now()
    }
  }
}

export function chunks <T> (items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) => items.slice(index * size, (index + 1) * size))
}
