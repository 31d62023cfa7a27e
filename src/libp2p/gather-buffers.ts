// In a bulk transfer nearly every frame spans two of the socket's chunks. Gathering
// each in new memory is slow, so the process keeps one buffer to use again.
import { allocUnsafe } from 'uint8arrays/alloc'
import { MAX_MESSAGE_LENGTH } from '../noise/cipher-state.ts'

const LONG_FRAME = 16_384

const lent = new WeakSet<ArrayBufferLike>()
let spare: ArrayBufferLike | undefined

/** Memory for a frame that arrives in pieces. It may hold an earlier frame, and the caller fills all of it. */
export function takeGatherBuffer (length: number): Uint8Array {
  if (length < LONG_FRAME) {
    return allocUnsafe(length)
  }

  const buffer = spare ?? new ArrayBuffer(MAX_MESSAGE_LENGTH)
  spare = undefined
  lent.add(buffer)

  return new Uint8Array(buffer, 0, length)
}

/** For a frame that has been decrypted. It is left alone if it is the transport's, or if a cipher put the plaintext there. */
export function releaseGatherBuffer (frame: Uint8Array, plaintext: Uint8Array): void {
  if (frame.length >= LONG_FRAME && lent.delete(frame.buffer) && frame.buffer !== plaintext.buffer) {
    spare = frame.buffer
  }
}
