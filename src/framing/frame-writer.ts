import { EMPTY } from '../noise/bytes.ts'
import { TAG_LENGTH } from '../noise/primitives.ts'
import { atEndOfTurn, endTurn } from './end-of-turn.ts'
import { atExit, isExiting } from './event-loop.ts'
import { FULL_FRAME_LENGTH, FULL_PLAINTEXT_LENGTH, PREFIX_LENGTH, writePrefix } from './frame.ts'
import { socketMemory } from './socket-memory.ts'
import type { SocketMemory } from './socket-memory.ts'
import type { SplitKeys } from '../noise/transport-state.ts'
import type { Uint8ArrayList } from 'uint8arraylist'

/** Where a writer's frames go. */
export interface FrameSink {
  /**
   * Takes `count` frames. A transport makes a system call or a WebSocket message
   * of every chunk, so a socket gets several in each, and any other stream one in each.
   */
  sendFrames(chunks: Uint8Array[], count: number): void

  /** Hears why a flush failed, since one at the end of a turn has no caller. */
  onFlushError(err: Error): void
}

/**
 * Gathers the writes of one turn of the event loop into one frame, since a system call costs more than the
 * cipher for anything short. It holds less than one frame, and has done with a write's memory when `write` returns.
 */
export class FrameWriter {
  /** The bytes of plaintext that wait for `flush`. */
  gatheredBytes = 0
  readonly #sender: SplitKeys
  readonly #sink: FrameSink
  readonly #socketMemory: SocketMemory | undefined
  #gathered: Uint8Array = EMPTY
  /** Where the last frame was gathered. It is weak, so that the collector takes it from an idle connection. */
  #spare: WeakRef<Uint8Array> | undefined
  #writesInTurn = 0
  /** Whether the last turn that wrote had only one short write. The next is then likely to be alone too, and doesn't wait. */
  #wasAlone = false

  /** `stream` is what the sink writes its chunks to, unchanged. */
  constructor (sender: SplitKeys, sink: FrameSink, stream?: unknown) {
    this.#sender = sender
    this.#sink = sink
    this.#socketMemory = socketMemory(stream)
    atExit(endTurn)
  }

  /** Sends the frames that `data` fills, and may keep the rest until the end of the turn. */
  write (data: Uint8Array | Uint8ArrayList): void {
    const count = Math.floor((this.gatheredBytes + data.byteLength) / FULL_PLAINTEXT_LENGTH)
    const chunks = ArrayBuffer.isView(data) ? [data] : data

    if (this.#writesInTurn++ === 0) {
      atEndOfTurn(this.#onEndOfTurn)
    }

    if (count > 0) {
      // What fills a frame is part of a stream, and no lone message.
      this.#writesInTurn++
      this.#writeFrames(chunks, count)
    } else {
      for (const chunk of chunks) {
        this.#gather(chunk)
      }
    }

    if (this.gatheredBytes > 0 && ((this.#wasAlone && this.#writesInTurn === 1) || isExiting)) {
      this.sendFrame()
    }
  }

  /** Sends what has been gathered. It never throws. */
  flush (): void {
    try {
      if (this.gatheredBytes > 0) {
        this.sendFrame()
      }
    } catch (err) {
      this.#sink.onFlushError(err as Error)
    }
  }

  /** Sends what has been gathered as a frame, even if that is nothing. */
  sendFrame (): void {
    const memory = this.#socketMemory?.(PREFIX_LENGTH + this.gatheredBytes + TAG_LENGTH)

    this.#sink.sendFrames([this.#seal(EMPTY, memory?.frames[0])], 1)
  }

  readonly #onEndOfTurn = (): void => {
    this.#wasAlone = this.#writesInTurn === 1
    this.#writesInTurn = 0
    this.flush()
  }

  #writeFrames (chunks: Iterable<Uint8Array>, count: number): void {
    const memory = this.#socketMemory?.(count * FULL_FRAME_LENGTH)
    const frames: Uint8Array[] = []

    for (let rest of chunks) {
      while (this.gatheredBytes + rest.length >= FULL_PLAINTEXT_LENGTH) {
        const piece = rest.subarray(0, FULL_PLAINTEXT_LENGTH - this.gatheredBytes)

        frames.push(this.#seal(piece, memory?.frames[frames.length]))
        rest = rest.subarray(piece.length)
      }

      this.#gather(rest)
    }

    // This comes last, since the sink may cause another write.
    this.#sink.sendFrames(memory?.chunks ?? frames, count)
  }

  #gather (piece: Uint8Array): void {
    const length = this.gatheredBytes + piece.length

    if (length > this.#gathered.length) {
      let larger = this.#spare?.deref()

      if (larger == null || length > larger.length) {
        larger = new Uint8Array(Math.min(2 * length, FULL_PLAINTEXT_LENGTH))
        larger.set(this.#gathered)
        // workerd has no WeakRef at compatibility dates before mid-2025.
        this.#spare = globalThis.WeakRef && new WeakRef(larger)
      }

      this.#gathered = larger
    }

    this.#gathered.set(piece, this.gatheredBytes)
    this.gatheredBytes = length
  }

  /** Makes a frame of what has been gathered and then `last`. */
  #seal (last: Uint8Array, frame = newFrame(this.gatheredBytes + last.length)): Uint8Array {
    let plaintext = last

    if (this.gatheredBytes > 0) {
      this.#gather(last)
      plaintext = this.#gathered.subarray(0, this.gatheredBytes)
      this.#gathered = EMPTY
      this.gatheredBytes = 0
    }

    this.#sender.encryptInto(plaintext, frame.subarray(PREFIX_LENGTH))

    return writePrefix(frame)
  }
}

/**
 * A frame has memory of its own, since an in-memory transport hands it on. The ciphertext
 * starts at a multiple of 4, where noble works on whole words and is a third faster.
 */
function newFrame (plaintextLength: number): Uint8Array {
  return new Uint8Array(4 + plaintextLength + TAG_LENGTH).subarray(4 - PREFIX_LENGTH)
}
