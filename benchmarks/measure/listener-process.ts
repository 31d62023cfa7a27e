import { once } from 'node:events'
import path from 'node:path'
import { startChild } from './child.ts'
import type { Setup } from './setups.ts'

export interface ListenerProcess {
  address: string
  stop(): void
}

/** Starts a contender's listener in a process of its own, which ends no later than this one. */
export async function startListenerProcess ({ name }: Setup, listen: string, script = 'listener-child.ts'): Promise<ListenerProcess> {
  const child = startChild(path.join(import.meta.dirname, script), { name, listen }, process.execArgv)
  const ended = new AbortController()

  child.once('exit', () => { ended.abort(new Error('the listener ended')) })

  const [address] = await once(child, 'message', { signal: ended.signal })

  return { address, stop: () => { child.kill() } }
}
