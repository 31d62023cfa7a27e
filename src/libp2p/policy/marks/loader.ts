import { raceSignal } from 'race-signal'

/**
 * If the datastore is silent for this long while the marks load, the load fails so that it can be tried again.
 * The limit doubles each time, since some stores scan all their keys to find those with a prefix.
 */
const FIRST_STALL_MS = 10_000

/** A store that can't be read says so well within this time. */
const FIRST_KEY_MS = 2000

/** Lists the store, and calls `onProgress` whenever that has answered. */
type List = (signal: AbortSignal, onProgress: () => void) => Promise<void>

interface Load {
  controller: AbortController
  done: Promise<void>
  readable: Promise<void>
}

/** Runs one listing of the store at a time, and gives up on one that stalls. */
export class Loader {
  /** Whether a listing has ended well since the start. */
  isLoaded = false
  readonly #list: List
  readonly #onFailure: (err: unknown) => void
  #running: Load | undefined
  #stallMs = FIRST_STALL_MS

  constructor (list: List, onFailure: (err: unknown) => void) {
    this.#list = list
    this.#onFailure = onFailure
  }

  /** Lists the store, or waits for the listing that is running. */
  async reload (signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted()
    await raceSignal(this.#begin().done, signal)
  }

  async load (signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted()

    if (!this.isLoaded) {
      await this.reload(signal)
    }
  }

  /**
   * Rejects if the store can't be read. Some stores answer `has` with false when they fail, and only
   * a listing shows that. Its first key is proof enough, so this doesn't wait for the rest.
   */
  async checkReadable (signal?: AbortSignal): Promise<void> {
    if (!this.isLoaded) {
      await raceSignal(this.#begin().readable, signal)
    }
  }

  /** Cancels the listing, and has the next `load` make a new one. */
  async reset (): Promise<void> {
    const load = this.#running

    this.#running = undefined
    load?.controller.abort(new Error('the node stopped or started meanwhile'))
    await load?.done.catch(() => {})
    this.isLoaded = false
  }

  #begin (): Load {
    if (this.#running == null) {
      const controller = new AbortController()
      const firstKey = Promise.withResolvers<void>()
      const done = this.#run(controller, firstKey.resolve)
      const readable = Promise.race([done, firstKey.promise])

      readable.catch(() => {})
      this.#running = { controller, done, readable }
    }

    return this.#running
  }

  async #run (controller: AbortController, onReadable: () => void): Promise<void> {
    let progressed = false
    const patience = setTimeout(onReadable, FIRST_KEY_MS)
    const watchdog = setInterval(() => {
      if (!progressed) {
        controller.abort(new Error(`the datastore listed no key for ${this.#stallMs} ms`))
        this.#stallMs *= 2
      }

      progressed = false
    }, this.#stallMs)

    function onProgress (): void {
      progressed = true
      onReadable()
    }

    try {
      await raceSignal(this.#list(controller.signal, onProgress), controller.signal)
      this.isLoaded = true
    } catch (err) {
      // A load that `reset` has cancelled is no failure of the store.
      if (this.#running?.controller === controller) {
        this.#onFailure(err)
      }

      throw err
    } finally {
      clearTimeout(patience)
      clearInterval(watchdog)
      this.#running = this.#running?.controller === controller ? undefined : this.#running
    }
  }
}
