import { TimeoutError } from '@libp2p/interface'
import { raceSignal } from 'race-signal'

/** Rejects if `task` takes longer than `ms`. Unlike `AbortSignal.timeout`, it leaves no timer behind. */
export async function withDeadline <T> (ms: number, task: (signal: AbortSignal) => T | Promise<T>): Promise<T> {
  const controller = new AbortController()
  const timer = setTimeout(() => { controller.abort(new TimeoutError(`no answer came in ${ms} ms`)) }, ms)

  try {
    return await raceSignal(Promise.resolve(task(controller.signal)), controller.signal)
  } finally {
    clearTimeout(timer)
  }
}
