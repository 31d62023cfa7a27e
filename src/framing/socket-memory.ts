// A `net.Socket` copies its chunks to and from the kernel, where any other stream may hand them on. So only its chunks
// can be reused or freed early. Left to the collector, they bring on a full collection for every few dozen megabytes.
import { freeNow } from '../noise/bytes.ts'

/** What we use of a `net.Socket`. */
interface Socket {
  readonly bytesWritten: number
  readonly writableLength: number
  listenerCount(event: string): number
}

/** Gives the memory for the next chunk that is written to one socket. All of it has to be overwritten, and written. */
export type SocketMemory = (length: number) => Uint8Array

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

    return memory.subarray(0, length)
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

function isSocket (stream: unknown): stream is Socket {
  const net = stream == null ? undefined : globalThis.process?.getBuiltinModule?.('node:net')

  return net != null && stream instanceof net.Socket
}
