import { fork } from 'node:child_process'
import { once } from 'node:events'
import type { ChildProcess } from 'node:child_process'

/** The handle of a node that runs in member-process.ts. It takes one call at a time. */
export class Member {
  id = ''
  address = ''
  stderr = ''
  readonly name: string
  readonly ready: Promise<unknown>
  readonly #child: ChildProcess

  constructor (name: string, folder: string) {
    this.name = name
    this.#child = fork(new URL('member-process.ts', import.meta.url), [folder], { stdio: ['ignore', 'ignore', 'pipe', 'ipc'] })
    this.#child.stderr?.on('data', text => { this.stderr += text })
    this.ready = this.#answer()
  }

  async call (...command: string[]): Promise<any> {
    this.#child.send(command)

    return this.#answer()
  }

  async restart (setUp: string): Promise<void> {
    Object.assign(this, await this.call('restart', setUp))
  }

  async dial (other: Member): Promise<string> {
    return this.call('dial', other.address)
  }

  async stop (): Promise<void> {
    if (this.#child.kill()) {
      await once(this.#child, 'exit')
    }
  }

  async #answer (): Promise<any> {
    const [{ value, error }] = await once(this.#child, 'message', { signal: AbortSignal.timeout(60_000) })
      .catch(() => [{ error: `${this.name} did not answer. Its stderr:\n${this.stderr}` }])

    if (error != null) {
      throw new Error(error)
    }

    return value
  }
}
