import { afterMicrotasks as withoutTicks } from './event-loop.browser.ts'

// A bundler's stand-in for `process` has no `getBuiltinModule`, and its ticks are timers.
const node = globalThis.process?.getBuiltinModule == null ? undefined : globalThis.process

// These are taken once, so that a test's fake clock can't hold back a connection.
const nextTick = node?.nextTick
const setImmediate = node?.getBuiltinModule('node:timers')?.setImmediate

const exitTasks = new Set<() => void>()

/** Whether the process is running its last listeners, after which no turn ends. */
export let isExiting = false

/** Runs `task` after the microtasks, and before the event loop moves on. */
export async function afterMicrotasks (task: () => void): Promise<void> {
  if (nextTick == null) {
    return withoutTicks(task)
  }

  // Node runs a tick that a microtask has queued only when no microtask is left.
  await Promise.resolve()
  nextTick(task)
}

/** Lets the event loop go round once. Only a writer to a `net.Socket` needs that, since it calls back without one. */
export async function nextTurn (): Promise<void> {
  await new Promise(resolve => setImmediate?.(resolve))
}

/** Runs `task` once if the process exits, however often it is given. `process.exit()` skips the ticks. */
export function atExit (task: () => void): void {
  if (!exitTasks.has(task)) {
    exitTasks.add(task)
    node?.on('exit', () => {
      isExiting = true
      task()
    })
  }
}
