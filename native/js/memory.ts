/** V8 keeps an array of up to this many bytes in its heap. */
const HEAP_ARRAY_LIMIT = 64

/** For a secret: a collection would move an array in V8's heap, and leave a copy that can't be wiped. */
export function outsideHeap (length: number): Uint8Array {
  return new Uint8Array(new ArrayBuffer(length))
}

/** An array with a buffer of its own, which the caller must overwrite whole. */
export function uninitialized (length: number): Uint8Array {
  return new Uint8Array(Buffer.allocUnsafeSlow(length).buffer, 0, length)
}

/**
 * Memory for one short argument or result of the addon, for the length of a call. When an addon first sees
 * a short array, V8 moves it out of its heap, which takes longer than hashing it. A copy is cheaper.
 */
export class Stage {
  readonly #memory = outsideHeap(HEAP_ARRAY_LIMIT)
  readonly #views = Array.from({ length: HEAP_ARRAY_LIMIT + 1 }, (_, length) => this.#memory.subarray(0, length))

  /** Room for `length` bytes, unless they are too many. */
  room (length: number): Uint8Array | undefined {
    return length > HEAP_ARRAY_LIMIT ? undefined : this.#views[length]
  }

  /** A copy of `bytes` if they are few, and otherwise `bytes`. */
  hold (bytes: Uint8Array): Uint8Array {
    const room = bytes.length === 0 ? undefined : this.room(bytes.length)
    room?.set(bytes)

    return room ?? bytes
  }

  wipe (): void {
    this.#memory.fill(0)
  }
}
