import { raceSignal } from 'race-signal'

/**
 * If the datastore is silent for this long while the marks load, the load fails so that it can be tried again.
 * The limit doubles each time, since some stores scan all their keys to find those with a prefix.
 */
const FIRST_STALL_MS = 10_000

/** If a listing gives no key in this time, `check` tests the store, so that connections need not wait for the listing. */
const FIRST_KEY_MS = 1000

export interface LoaderInit {
  /** Lists the store, and calls `onProgress` each time that the store answers. */
  list(signal: AbortSignal, onProgress: () => void): Promise<void>

  /** Resolves if the store is seen to work. */
  check(): Promise<void>
  onFailure(err: unknown): void
}

interface Load {
  controller: AbortController
  done: Promise<void>
  readable: Promise<void>
}

/** Runs one listing of the store at a time, and gives up on one that stalls. */
export class Loader {
  /** Whether a listing has ended well since the start. */
  isLoaded = false
  readonly #init: LoaderInit
  #running: Load | undefined
  #stallMs = FIRST_STALL_MS

  constructor (init: LoaderInit) {
    this.#init = init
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
   * Rejects if the store can't be read. A failing store may answer `has` with false, but its listing throws. So this waits for
   * the first key of a listing.
   */
  async checkReadable (signal?: AbortSignal): Promise<void> {
    await raceSignal(this.#begin().readable, signal)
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
    const patience = setTimeout(() => { this.#init.check().then(onReadable, () => {}) }, FIRST_KEY_MS)
    const watchdog = setInterval(() => {
      if (!progressed) {
        controller.abort(new Error(`the datastore listed no key for ${this.#stallMs} ms`))
        this.#stallMs *= 2
      }

      progressed = false
    }, this.#stallMs)

    function onProgress (): void {
      progressed = true
      clearTimeout(patience)
      onReadable()
    }

    try {
      await raceSignal(this.#init.list(controller.signal, onProgress), controller.signal)
      this.isLoaded = true
    } catch (err) {
      // A load that `reset` has cancelled is no failure of the store.
      if (this.#running?.controller === controller) {
        this.#init.onFailure(err)
      }

      throw err
    } finally {
      clearTimeout(patience)
      clearInterval(watchdog)
      this.#running = this.#running?.controller === controller ? undefined : this.#running
    }
  }
}
