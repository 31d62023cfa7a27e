import { afterMicrotasks } from './event-loop.ts'

const due = new Set<() => void>()
let isScheduled = false

/** Runs `flush` once when this turn of the event loop ends, however often it is given. It must not throw. */
export function atEndOfTurn (flush: () => void): void {
  if (!isScheduled) {
    isScheduled = true
    void afterMicrotasks(() => {
      isScheduled = false
      endTurn()
    })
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
