const SLICE_MS = 10

/** Runs `step` on each item, and lets I/O run in between, which awaiting a store in memory never does. */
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
