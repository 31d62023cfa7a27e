import { fork } from 'node:child_process'
import path from 'node:path'
import type { ChildProcess } from 'node:child_process'

export const TIME_LIMIT_MS = 10 * 60_000

/** The script that runs one benchmark. */
export const WORKER = path.join(import.meta.dirname, '..', 'worker.ts')

/** Starts a script, with `argument` as JSON. It is ended if it overruns, or if this process exits. */
export function startChild (script: string, argument: unknown, flags: string[]): ChildProcess {
  const child = fork(script, [JSON.stringify(argument)], { execArgv: flags, timeout: TIME_LIMIT_MS })
  const end = (): void => { child.kill() }

  process.once('exit', end)
  child.once('exit', () => process.off('exit', end))

  return child
}

/** Runs a script to its end, and returns what it gave to `answerParent`. */
export async function askChild <T> (script: string, argument: unknown, flags: string[]): Promise<T> {
  const child = startChild(script, argument, flags)
  let answer: T | undefined

  return new Promise((resolve, reject) => {
    child.once('message', message => { answer = message as T })
    child.once('error', reject)
    child.once('close', (code, signal) => {
      if (code === 0 && answer != null) {
        resolve(answer)
      } else {
        reject(new Error(`${path.basename(script)} gave no result, and ended with ${signal ?? `exit code ${code}`}`))
      }
    })
  })
}

export function answerParent <T> (answer: T): void {
  if (process.send == null) {
    throw new Error('this script is a part of `npm run bench`, and does not run alone')
  }

  process.send(answer, () => process.exit())
}
