import { defaultLogger } from '@libp2p/logger'
import { AbstractMultiaddrConnection } from '@libp2p/utils'
import { multiaddr } from '@multiformats/multiaddr'
import { Uint8ArrayList } from 'uint8arraylist'
import type { MessageStream, MessageStreamDirection } from '@libp2p/interface'
import type { SendResult } from '@libp2p/utils'

export interface PipeInit {
  /**
   * Runs a delivery later.
   *
   * @default in a microtask
   */
  defer?(deliver: () => void): void

  /**
   * Copies the waiting writes together and delivers them in chunks of this size, as a busy socket does.
   *
   * @default each write is one delivery, by reference
   */
  chunkSize?: number
}

/** The dialer's end, and the listener's. */
export type Ends = [MessageStream, MessageStream]

const log = defaultLogger().forComponent('benchmark:pipe')
const remoteAddr = multiaddr('/ip4/127.0.0.1/tcp/1')

/** An in-memory connection that has no timers, never fills up, and keeps nothing once it is delivered. */
export function pipe (init: PipeInit = {}): Ends {
  const outbound = new PipeEnd('outbound', init)
  const inbound = new PipeEnd('inbound', init)

  outbound.peer = inbound
  inbound.peer = outbound

  return [outbound, inbound]
}

class PipeEnd extends AbstractMultiaddrConnection {
  peer!: PipeEnd
  readonly #init: PipeInit
  #outbox: Uint8ArrayList[] | undefined

  constructor (direction: MessageStreamDirection, init: PipeInit) {
    super({ direction, log, remoteAddr })
    this.#init = init
  }

  // A list stays whole. Delivering its pieces one by one would cost stock alone, whose frames have several.
  sendData (data: Uint8ArrayList): SendResult {
    if (this.#outbox == null) {
      const defer = this.#init.defer ?? queueMicrotask

      this.#outbox = []
      defer(() => { this.#deliver() })
    }

    this.#outbox.push(data)

    return { sentBytes: data.byteLength, canSendMore: true }
  }

  async sendClose (): Promise<void> {
    this.#deliver()
    this.peer.onTransportClosed()
  }

  sendReset (): void {
    queueMicrotask(() => { this.peer.onRemoteReset() })
  }

  // The base class holds what arrives during a pause.
  sendPause (): void {}

  sendResume (): void {}

  #deliver (): void {
    const writes = this.#outbox ?? []
    const { chunkSize } = this.#init

    this.#outbox = undefined

    for (const data of chunkSize == null ? writes : rechunk(writes, chunkSize)) {
      this.peer.onData(data)
    }
  }
}

function rechunk (writes: Uint8ArrayList[], size: number): Uint8Array[] {
  const bytes = new Uint8ArrayList(...writes).slice()

  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size))
}
