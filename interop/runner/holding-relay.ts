import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import type { AddressInfo, Server, Socket } from 'node:net'

/** After this long, the dialer is taken to be waiting for the echo */
const PATIENCE_MS = 4_000

/**
 * A loopback relay that keeps the dialer's proposal of one protocol from the listener until Noise message 1 follows
 * it, and then delivers the two in one write. The listener can't have echoed a proposal that it hasn't seen, so a
 * dialer that sends message 1 by then has pipelined.
 */
export class HoldingRelay {
  outcome: 'never proposed' | 'waited for the echo' | 'pipelined' = 'never proposed'

  readonly #proposal: string
  readonly #server: Server = createServer()

  constructor (protocol: string) {
    this.#proposal = `${protocol}\n`
  }

  /**
   * Starts relaying to `listenerPort`, and returns the port to dial
   */
  async start (listenerPort: number): Promise<number> {
    this.#server.once('connection', dialer => { this.#relay(dialer, connect(listenerPort, '127.0.0.1')) })
    await once(this.#server.listen(0, '127.0.0.1'), 'listening')

    return (this.#server.address() as AddressInfo).port
  }

  stop (): void {
    this.#server.close()
  }

  #relay (dialer: Socket, listener: Socket): void {
    let held = Buffer.alloc(0)
    let timer: NodeJS.Timeout | undefined

    const release = (outcome: HoldingRelay['outcome']): void => {
      this.outcome = outcome
      clearTimeout(timer)
      listener.write(held)
      dialer.off('data', hold).pipe(listener)
    }

    const hold = (chunk: Buffer): void => {
      held = Buffer.concat([held, chunk])

      if (!held.includes(this.#proposal)) {
        listener.write(held)
        held = Buffer.alloc(0)
        return
      }

      const after = held.subarray(held.indexOf(this.#proposal) + this.#proposal.length)

      if (after.length >= 2 && after.length >= 2 + after.readUInt16BE()) {
        release('pipelined')
      } else {
        timer ??= setTimeout(release, PATIENCE_MS, 'waited for the echo')
      }
    }

    dialer.on('data', hold).on('error', () => {}).on('close', () => listener.end())
    listener.on('error', () => dialer.destroy()).pipe(dialer)
  }
}
