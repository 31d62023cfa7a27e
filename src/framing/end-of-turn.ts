import { afterMicrotasks, atExit } from './event-loop.ts'

const due = new Set<() => void>()

/** Runs `flush` once when this turn of the event loop ends, however often it is given. It must not throw. */
export function atEndOfTurn (flush: () => void): void {
  if (due.size === 0) {
    atExit(endTurn)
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
