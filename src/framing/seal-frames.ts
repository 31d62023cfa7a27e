import { Uint8ArrayList } from 'uint8arraylist'
import { isBytes } from '../noise/bytes.ts'
import { MAX_PLAINTEXT_LENGTH } from '../noise/cipher-state.ts'
import { TAG_LENGTH } from '../noise/primitives.ts'
import { PREFIX_LENGTH, writePrefix } from './frame.ts'
import type { SplitKeys } from '../noise/transport-state.ts'

interface Counter {
  increment(): void
}

/**
 * Encrypts one write. Each frame is one buffer, since a transport makes a socket
 * write or a WebSocket message of every chunk that it is given.
 */
export function sealFrames (sender: SplitKeys, data: Uint8Array | Uint8ArrayList, counter?: Counter): Uint8Array | Uint8ArrayList {
  if (isBytes(data) && data.length <= MAX_PLAINTEXT_LENGTH) {
    return seal(sender, data, newFrame(data.length), counter)
  }

  const frames = new Uint8ArrayList()
  let remaining = data.byteLength
  let frame: Uint8Array | undefined
  let filled = 0

  for (const chunk of isBytes(data) ? [data] : data) {
    for (let offset = 0; offset < chunk.length;) {
      const length = Math.min(remaining, MAX_PLAINTEXT_LENGTH)
      const piece = chunk.subarray(offset, offset + length - filled)

      frame ??= newFrame(length)
      offset += piece.length
      filled += piece.length

      // A frame that spans chunks is gathered where its ciphertext will be.
      if (piece.length < length) {
        frame.set(piece, PREFIX_LENGTH + filled - piece.length)
      }

      if (filled === length) {
        frames.append(seal(sender, piece.length === length ? piece : frame.subarray(PREFIX_LENGTH, -TAG_LENGTH), frame, counter))
        frame = undefined
        filled = 0
        remaining -= length
      }
    }
  }

  return frames
}

/**
 * A frame has memory of its own, since plaintext is gathered in it and an in-memory transport hands it on.
 * The ciphertext starts at a multiple of 4, where noble works on whole words and is a third faster.
 */
function newFrame (plaintextLength: number): Uint8Array {
  return writePrefix(new Uint8Array(4 + plaintextLength + TAG_LENGTH).subarray(4 - PREFIX_LENGTH))
}

function seal (sender: SplitKeys, plaintext: Uint8Array, frame: Uint8Array, counter?: Counter): Uint8Array {
  sender.encryptInto(plaintext, frame.subarray(PREFIX_LENGTH))
  counter?.increment()

  return frame
}
