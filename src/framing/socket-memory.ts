/** What we read of a `net.Socket`. */
interface Socket {
  readonly bytesWritten: number
  readonly writableLength: number
  listenerCount(event: string): number
}

/** Gives the memory for the next chunk that is written to one socket. All of it has to be overwritten, and written. */
export type SocketMemory = (length: number) => Uint8Array

/**
 * A socket copies what it is given into the kernel, so its chunks can be made in the same memory again.
 * Fresh memory would bring on a full collection for every few dozen megabytes. It is `undefined` for any other stream.
 */
export function socketMemory (stream: unknown): SocketMemory | undefined {
  return isSocket(stream) ? reuseWhenWritten(stream) : undefined
}

/** Whether this is a `net.Socket`, whose chunks come from the kernel and go to it. Another stream may hand them on. */
export function isSocket (stream: unknown): stream is Socket {
  const net = globalThis.process?.getBuiltinModule?.('node:net')

  return net != null && stream instanceof net.Socket
}

function reuseWhenWritten (socket: Socket): SocketMemory {
  let bytesGiven = socket.bytesWritten
  // Weak, so that the collector takes it from an idle connection.
  let last: WeakRef<Uint8Array> | undefined

  return length => {
    // The count shows that no layer between us and the socket is still holding a chunk.
    const isWritten = socket.writableLength === 0 && socket.bytesWritten === bytesGiven
    let memory = isWritten ? last?.deref() : undefined

    if (memory == null || memory.length < length) {
      memory = new Uint8Array(length)
      last = new WeakRef(memory)
    }

    bytesGiven += length

    return memory.subarray(0, length)
  }
}
