import type { SocketMemory } from './socket-memory.ts'

/** A browser has no sockets. */
export function socketMemory (): SocketMemory | undefined {
  return undefined
}

export function isSocket (): boolean {
  return false
}
