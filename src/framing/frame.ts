import { concat } from '../noise/bytes.ts'

/** The bytes of the big-endian length before each message (13). */
export const PREFIX_LENGTH = 2

export const MAX_FRAME_LENGTH = 65_537

/** The longest frame that we write. With a WebSocket's header of 14 bytes, it passes a hop that allows 64 KiB. */
export const FULL_FRAME_LENGTH = 65_522
export const FULL_PLAINTEXT_LENGTH = 65_504

/**
 * The most frames in one write to a socket. Longer writes gain little, and what
 * a socket holds doesn't show in the `writeBufferLength` of libp2p's connection.
 */
export const FRAMES_IN_A_SOCKET_WRITE = 4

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
