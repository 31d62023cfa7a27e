/** A browser has nothing between its microtasks and its next task, which may be a rendered frame away. So it waits for this many. */
const MICROTASKS = 64

// A bundler's stand-in for `process` has no `getBuiltinModule`, and its ticks are timers.
const node = globalThis.process?.getBuiltinModule == null ? undefined : globalThis.process

// It is taken once, so that a test's fake clock can't hold back every connection.
const nextTick = node?.nextTick

const due = new Set<() => void>()
let exitHook: unknown

/** Runs `task` after the microtasks, and before the event loop moves on. */
export async function afterMicrotasks (task: () => void): Promise<void> {
  if (nextTick != null) {
    // Node runs a tick that a microtask has queued only when no microtask is left.
    await Promise.resolve()
    nextTick(task)

    return
  }

  for (let i = 0; i < MICROTASKS; i++) {
    await Promise.resolve()
  }

  task()
}

/** Runs `flush` once when this turn of the event loop ends, however often it is given. It must not throw. */
export function atEndOfTurn (flush: () => void): void {
  if (due.size === 0) {
    exitHook ??= node?.on('exit', endTurn)
    void afterMicrotasks(endTurn)
  }

  due.add(flush)
}

/** Runs the flushes now, with those that they add: a relayed connection's frame is a write to the connection beneath. */
export function endTurn (): void {
  for (const flush of due) {
    due.delete(flush)
    flush()
  }
}
