// Native providers answer at once, and a promise for each of their answers would
// be a fiftieth of a handshake's time. These wait only for what is pending.
import type { Awaitable } from './primitives.ts'

/** As for `await`, anything with a `then` is a promise. */
export function isPending <T> (value: Awaitable<T>): value is Promise<T> {
  return typeof (value as Promise<T> | undefined)?.then === 'function'
}

/** Calls `next` with the value: now, or once it has arrived. */
export function andThen <T, U> (value: Awaitable<T>, next: (value: T) => Awaitable<U>): Awaitable<U> {
  return isPending(value) ? Promise.resolve(value).then(next) : next(value)
}
