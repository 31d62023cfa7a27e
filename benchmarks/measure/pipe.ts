import { defaultLogger } from '@libp2p/logger'
import { AbstractMultiaddrConnection } from '@libp2p/utils'
import { multiaddr } from '@multiformats/multiaddr'
import type { MessageStream, MessageStreamDirection } from '@libp2p/interface'
import type { SendResult } from '@libp2p/utils'
import type { Uint8ArrayList } from 'uint8arraylist'

/** The dialer's end, and the listener's. */
export type Ends = [MessageStream, MessageStream]

const log = defaultLogger().forComponent('benchmark:pipe')
const remoteAddr = multiaddr('/ip4/127.0.0.1/tcp/1')

/** An in-memory connection that has no timers, never fills up, and keeps nothing once it is delivered. */
export function pipe (): Ends {
  const outbound = new PipeEnd('outbound')
  const inbound = new PipeEnd('inbound')

  outbound.peer = inbound
  inbound.peer = outbound

  return [outbound, inbound]
}

class PipeEnd extends AbstractMultiaddrConnection {
  peer!: PipeEnd
  #outbox: Uint8ArrayList[] | undefined

  constructor (direction: MessageStreamDirection) {
    super({ direction, log, remoteAddr })
  }

  // A list stays whole. Delivering its pieces one by one would cost stock alone, whose frames have several.
  sendData (data: Uint8ArrayList): SendResult {
    if (this.#outbox == null) {
      this.#outbox = []
      queueMicrotask(() => { this.#deliver() })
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

    this.#outbox = undefined

    for (const data of writes) {
      this.peer.onData(data)
    }
  }
}
