import { defaultLogger } from '@libp2p/logger'
import { AbstractStream } from '@libp2p/utils'
import { pipe } from '../fixtures/pipe.ts'
import type { PipeEnd } from '../fixtures/pipe.ts'
import type { SendResult } from '@libp2p/utils'
import type { Uint8ArrayList } from 'uint8arraylist'

export type RawEnd = PipeEnd | MuxedEnd

/** A connection that hands each write to `onWrite`, and gets only what its caller puts in. */
export function connectionEnd (onWrite: (chunk: Uint8Array) => void): PipeEnd {
  const [end, unused] = pipe()

  end.held = unused.held = true
  end.tamper = chunk => {
    onWrite(chunk)

    return chunk
  }

  return end
}

/** The same for a relayed connection, which is a muxer's stream and so has a half-close. */
export class MuxedEnd extends AbstractStream {
  full = false
  transportPaused = false
  readonly #onWrite: (chunk: Uint8Array) => void

  constructor (onWrite: (chunk: Uint8Array) => void) {
    super({ id: '1', log: defaultLogger().forComponent('test:muxed') })
    this.#onWrite = onWrite
  }

  /** A full window lets part of a frame through. */
  sendData (data: Uint8ArrayList): SendResult {
    const sentBytes = this.full ? Math.ceil(data.byteLength / 2) : data.byteLength
    this.#onWrite(data.subarray(0, sentBytes))

    return { sentBytes, canSendMore: !this.full }
  }

  drain (): void {
    this.full = false
    this.onMuxerDrain()
  }

  sendPause (): void {
    this.transportPaused = true
  }

  sendResume (): void {
    this.transportPaused = false
  }

  sendReset (): void {}
  async sendCloseWrite (): Promise<void> {}
  async sendCloseRead (): Promise<void> {}
}
