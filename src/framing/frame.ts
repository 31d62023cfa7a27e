import { concat } from '../noise/bytes.ts'

/** The bytes of the big-endian length before each message (13). */
export const PREFIX_LENGTH = 2

/** A copy of `message` behind its length. */
export function toFrame (message: Uint8Array): Uint8Array {
  return writePrefix(concat(new Uint8Array(PREFIX_LENGTH), message))
}

/** Writes the length of the message that fills the rest of `frame`. */
export function writePrefix (frame: Uint8Array): Uint8Array {
  const length = frame.length - PREFIX_LENGTH

  frame[0] = length >> 8
  frame[1] = length

  return frame
}
