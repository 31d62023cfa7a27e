/** A browser has nothing between its microtasks and its next task, which may be a rendered frame away. So it waits for this many. */
const MICROTASKS = 64

/** Runs `task` after the microtasks, and before the event loop moves on. */
export async function afterMicrotasks (task: () => void): Promise<void> {
  for (let i = 0; i < MICROTASKS; i++) {
    await Promise.resolve()
  }

  task()
}

/** A page runs its microtasks even as it closes. */
export function atExit (_task: () => void): void {}

export const isExiting = false

/** A browser has no sockets. */
export async function nextTurn (): Promise<void> {}
