import { AbstractMultiaddrConnection } from '@libp2p/utils'
import { silentLogger } from './silent-logger.ts'
import type { SendResult } from '@libp2p/utils'
import type { Multiaddr } from '@multiformats/multiaddr'
import type { Uint8ArrayList } from 'uint8arraylist'

/** What carries the bytes: a WebSocket, or a stream through a relay. */
export interface Carrier {
  send(data: Uint8Array): void
  close(): void
  abort(err: Error): void
}

/** A carrier as libp2p's encrypters take it. The probe writes a few kilobytes, so it needs no backpressure. */
export class RawConnection extends AbstractMultiaddrConnection {
  readonly #carrier: Carrier

  constructor (remoteAddr: Multiaddr, carrier: Carrier) {
    super({ remoteAddr, direction: 'outbound', log: silentLogger.forComponent('probe') })
    this.#carrier = carrier
  }

  sendData (data: Uint8ArrayList): SendResult {
    this.#carrier.send(data.subarray())

    return { sentBytes: data.byteLength, canSendMore: true }
  }

  async sendClose (): Promise<void> {
    this.#carrier.close()
  }

  sendReset (err: Error): void {
    this.#carrier.abort(err)
  }

  sendPause (): void {}

  sendResume (): void {}
}
