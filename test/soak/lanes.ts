/** Runs `job` for each number below `count`, with at most `atOnce` of them under way. */
export async function inLanes (count: number, atOnce: number, job: (i: number) => Promise<unknown>): Promise<void> {
  let next = 0

  await Promise.all(Array.from({ length: atOnce }, async () => {
    while (next < count) {
      await job(next++)
    }
  }))
}
