// Stands in for socket-memory.ts, since browsers have no sockets.
export function socketMemory (): undefined {}

export function chunkDisposer (): undefined {}

export function isSocket (): boolean {
  return false
}
