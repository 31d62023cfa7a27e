// A `net.Socket` copies its chunks to and from the kernel, where any other stream may hand them on. So only its chunks
// can be reused or freed early. Left to the collector, they bring on a full collection for every few dozen megabytes.
import { freeNow } from '../noise/bytes.ts'
import { FRAMES_IN_A_SOCKET_WRITE, FULL_FRAME_LENGTH } from './frame.ts'

/** What we use of a `net.Socket`. */
interface Socket {
  readonly bytesWritten: number
  readonly writableLength: number
  listenerCount(event: string): number
}

/**
 * Gives the memory for the next `length` bytes to one socket, cut in two ways. Every one
 * of the `frames` has to be filled, and then every one of the `chunks` has to be written.
 */
export type SocketMemory = (length: number) => { frames: Uint8Array[], chunks: Uint8Array[] }

/** Is given chunks that were read from one socket, once the caller has done with them. */
export type ChunkDisposer = (chunks: Iterable<Uint8Array>) => void

/** It is `undefined` for any other stream. */
export function socketMemory (stream: unknown): SocketMemory | undefined {
  if (!isSocket(stream)) {
    return undefined
  }

  let bytesGiven = stream.bytesWritten
  // It is weak, so that the collector takes it from an idle connection.
  let last: WeakRef<Uint8Array> | undefined

  return length => {
    // The count shows that no layer between us and the socket is still holding a chunk.
    const isWritten = stream.writableLength === 0 && stream.bytesWritten === bytesGiven
    let memory = isWritten ? last?.deref() : undefined

    if (memory == null || memory.length < length) {
      memory = new Uint8Array(length)
      last = globalThis.WeakRef && new WeakRef(memory)
    }

    bytesGiven += length

    return { frames: views(memory, length, FULL_FRAME_LENGTH), chunks: views(memory, length, FRAMES_IN_A_SOCKET_WRITE * FULL_FRAME_LENGTH) }
  }
}

/** It frees nothing while the socket has more `data` listeners than the caller's own, since those may keep a chunk. */
export function chunkDisposer (stream: unknown, ownListeners: number): ChunkDisposer | undefined {
  if (!isSocket(stream)) {
    return undefined
  }

  return chunks => {
    if (stream.listenerCount('data') === ownListeners) {
      for (const chunk of chunks) {
        freeNow(chunk)
      }
    }
  }
}

function views (memory: Uint8Array, length: number, most: number): Uint8Array[] {
  const pieces = []

  for (let offset = 0; offset < length; offset += most) {
    pieces.push(memory.subarray(offset, Math.min(offset + most, length)))
  }

  return pieces
}

export function isSocket (stream: unknown): stream is Socket {
  const net = stream == null ? undefined : globalThis.process?.getBuiltinModule?.('node:net')

  return net != null && stream instanceof net.Socket
}
